// The basis of a spread that follows the fitted value.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/noise/ties.hpp"

namespace bayeslin::detail {

/// The features 1 and asinh((m - centre) / spread), where m is a fitted curve. The noise is then nearly exponential in
/// m among the middle rows, and a power of m far from them.
struct FittedValue {
  WideMatrix curve;  // About the origins of the plain sums.
  double centre = 0;
  double spread = 0;  // 0 if m is as good as constant.
  /// m by the caller's indices, if it includes shared noise and so is not `curve`.
  std::shared_ptr<const List<double>> given{};

  [[nodiscard]] Real at(RowReader& reader, Index i) const {
    return given ? (*given)[reader.row(i)] : curve_at(reader.block(), i, curve);
  }

  static FittedValue of(const NoiseProblem& problem, const InnerFit& inner) {
    const Estimate& fit = *inner.fit;
    FittedValue value{fit.posterior.mean(problem.plain.origins), 0, 0, inner.fitted_values()};
    List<double> all;
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) all.emplace_back(static_cast<double>(value.at(reader, i)));
    });
    value.centre = quantile_of(all, 0.5);
    const double range = quantile_of(all, 1) - quantile_of(all, 0);
    const Real least = 1e-6L * std::sqrt(fit.noise.variance * problem.plain.count / problem.plain.weight_sum());
    const auto within = [&](double tail) { return quantile_of(all, 1 - tail) - quantile_of(all, tail); };
    // Values that span decades are skewed, and in units of their shorter side the asinh is nearly their logarithm.
    const double side = (std::min)(quantile_of(all, 0.8) - value.centre, value.centre - quantile_of(all, 0.2));
    // Most of the values may tie; but a few that are far out must not make all the rest look alike.
    if (range > least + 16 * epsilon<double> * std::abs(value.centre))
      value.spread = (std::max)({2 * side, within(0.2) / 4, within(0.03) / 100, range / 1e5}) / 1.7;
    return value;
  }

  [[nodiscard]] SpreadBasis basis() const {
    Layout layout = Layout::unstructured(2, Feature::exact());
    layout.constant = layout.parts[0].constant = index_range(0, 1);
    const auto expand = [](const void* any, Where /*where*/, RowReader& reader, Origins /*origins*/,
                           Block<double>& out) {
      const auto& own = *static_cast<const FittedValue*>(any);
      double* column = out.scratch();
      for (Index i = 0; i < out.rows(); ++i)
        column[i] = own.spread > 0 ? std::asinh(static_cast<double>((own.at(reader, i) - own.centre) / own.spread)) : 0;
      out.pad(column);
      out.columns.assign({{Block<double>::ones()}, {column}});
    };
    return {share_unseen<const FittedValue>(*this), nullptr, std::make_shared<const Layout>(std::move(layout)), 0,
            expand};
  }
};

}  // namespace bayeslin::detail
