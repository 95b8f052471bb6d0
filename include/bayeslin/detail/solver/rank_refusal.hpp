// The message for a coefficient that nothing determines.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "bayeslin/detail/solver/solution.hpp"

namespace bayeslin::detail {

/// "0", "0 and 2", "0 to 5", "1, 3, 4 and 7"
BAYESLIN_COLD inline std::string enumerate(const List<Index>& indices) {
  const Index count = indices.size();
  if (count > 2 && indices.back() - indices.front() == count - 1)
    return join({indices.front(), " to ", indices.back()});
  std::string text;
  for (Index k = 0; k < std::min<Index>(count, 8); ++k)
    text += join({k == 0 ? "" : k == count - 1 ? " and " : ", ", indices[k]});
  return count > 8 ? text + " and others" : text;
}

/// The features before j of which it is a combination, in the basis's own coordinates. Column j of the failed factor
/// holds that combination.
BAYESLIN_COLD inline List<Index> features_that_span(const Solution& s, const Gram& a, Index j) {
  WideMatrix combination(s.size(), 1);
  for (Index i = 0; i <= j; ++i)
    combination.set(i, 0, ldexp((s.tall.inverse_col(j) + i).load(), a.exponent(j) - a.exponent(i)));
  const Real own = std::abs(rounded(combination(j))) * std::sqrt(a.scales[j].magnitude);
  combination = s.about(s.data.no_origins(), std::move(combination));
  Moments raw = s.data;
  raw.move_origins(raw.no_origins());
  const auto share = [&](Index i) {
    return std::abs(rounded(combination(i))) * std::sqrt((std::max)(raw.gram(i, i), a.scales[i].magnitude));
  };
  const Real least = (std::max)(1e-6L * own, 30 * std::max<Real>(s.data.resolution, epsilon<double>) * share(j));
  List<Index> others;
  for (Index i = 0; i < j; ++i) {
    if (share(i) > (std::min)(least, share(j) / 100)) others.push_back(i);
  }
  return others;
}

/// Says why coefficient j is not determined.
[[noreturn]] BAYESLIN_COLD inline void refuse_rank(Where where, const Solution& s, const Gram& a, Index j,
                                                   bool has_prior) {
  const Moments& data = s.data;
  const char* remedy =
      has_prior ? "drop it, add data, or give it a narrower prior, such as Prior::standardized() in Regression"
                : "drop it, or give a prior (MapRegression), or learn one (Regression with Prior::standardized())";
  if (!has_prior && data.count < static_cast<Real>(s.size())) {
    refuse_value(where,
                 {Because::too_few_rows, s.size(), " coefficients need at least as many observations, but there are ",
                  data.count,
                  "; add data, or give a prior (MapRegression), or learn one (Regression with Prior::standardized())"});
  }
  if (data.count == 0)
    refuse_value(where, {Because::too_few_rows, "there are no data, and the prior is flat in coefficient ", j,
                         "; give it a proper prior"});
  const List<Index> others = features_that_span(s, a, j);
  const Because kind = data.layout->features[j].is_wave() ? Because::dependent_wave : Because::dependent_feature;
  const char* more =
      kind == Because::dependent_wave ? "; for a level at each step of a period, use Fourier::season" : "";
  if (others.empty() && a(j, j) == 0 && !data.subtracted)
    refuse_value(where, {kind, "feature ", Place{j}, " is 0 in every row; ", remedy, more});
  const bool constant = !others.empty() && others == data.layout->constant;
  const bool nearly = constant && data.scatter(j, j) > 1e-30L * data.gram.scales[j].magnitude;
  if (nearly) more = "; or centre it, with standardize";
  refuse_value(where, {kind, "feature ", Place{j},
                       nearly     ? " is nearly constant, and so"
                       : constant ? " is constant, and so"
                                  : "",
                       others.size() == 1 ? " is a multiple of feature " : " is a linear combination of features ",
                       others.empty() ? "before it" : enumerate(others),
                       data.subtracted ? ", or removing rows has cost its digits" : "", "; ", remedy, more});
}

}  // namespace bayeslin::detail
