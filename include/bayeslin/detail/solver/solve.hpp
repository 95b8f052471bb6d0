// The one solver. With G = Phi'Phi and a prior of precision Q, it factors A = G + s2 Q = L L', in double-double.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/pass/rounding.hpp"
#include "bayeslin/detail/prior/penalty.hpp"

namespace bayeslin::detail {

/// A prior, and the factor that its pseudo-observations are added with.
struct Weighted {
  const PriorMoments* prior;
  Real weight;
};

/// The minimiser of RSS + penalty for each target, with the factor that gives its uncertainty.
/// It is in the working coordinates of `data`, which are unshifted.
struct Solution {
  Moments data;
  TallMatrix tall;       // Holds U = L^-T, so that A^-1 = U U'.
  WideMatrix working;    // The coefficients, one column a target.
  List<Real> objective;  // RSS + penalty at the minimum.
  List<Real> target_norms;
  List<Real> feature_norms;
  Real determinant_mantissa = 1;
  long determinant_exponent = 0;
  bool spans_constant;
  bool exact = true;  // It was factored in double-double.

  /// With room for the solution, but none yet.
  explicit Solution(Moments&& moments)
      : data(std::move(moments)),
        tall(data.gram.size(), data.features()),
        working(size(), data.targets()),
        objective(data.targets()),
        target_norms(data.targets()),
        feature_norms(size()),
        spans_constant(!data.layout->constant.empty()) {}
  BAYESLIN_NOINLINE_COPIES(Solution);

  [[nodiscard]] Index size() const { return tall.size; }
  /// log det A
  [[nodiscard]] Real log_det() const {
    return std::log(determinant_mantissa) + static_cast<Real>(determinant_exponent) * log_two<Real>;
  }

  /// Turns columns of coefficients of the features about `from` into those of the features about `to`.
  void convert(WideMatrix& coefficients, const List<double>& from, const List<double>& to) const {
    const List<Layout::Step> steps = data.layout->steps(to, from);
    for (Index k = 0; k < coefficients.cols(); ++k) {
      for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        coefficients.set(step->source, k,
                         mul_add(step->factor, coefficients(step->target, k), coefficients(step->source, k)));
      }
    }
  }

  /// Working coefficients as those of the basis itself.
  [[nodiscard]] WideMatrix plain(WideMatrix coefficients) const {
    convert(coefficients, data.origins, List<double>(data.origins.size()));
    return coefficients;
  }

  [[nodiscard]] WideMatrix coefficients(Index target) const {
    WideMatrix result(size(), 1);
    add_scaled(result.col(0), widen(1.0), working.col(target), size());
    return result;
  }

  /// R, with R R' the inverse of A in the basis's own coordinates.
  [[nodiscard]] WideMatrix plain_root() const {
    WideMatrix root(size(), size());
    for (Index k = 0; k < size(); ++k) add_scaled(root.col(k), widen(1.0), tall.inverse_col(k), k + 1);
    return plain(std::move(root));
  }

  /// The residual sum of squares of the data alone, at these working coefficients.
  [[nodiscard]] Real residual_sum(Index target, const WideMatrix& at) const {
    return residual_sum(data.gram, size() + target, at);
  }

  /// |Z_y - Z at|^2
  static Real residual_sum(Gram gram, Index y, const WideMatrix& at) {
    for (Index j = 0; j < at.rows(); ++j) gram.add_multiple(y, -at(j), j);
    return above_rounding(gram(y, y), gram.scales[y].magnitude);
  }

  /// A sum of squares that is no more than its own rounding error is 0.
  static Real above_rounding(Real sum, Real magnitude) { return sum <= 1e-30L * magnitude ? 0 : sum; }
};

/// "0", "0 and 2", "0 to 5", "1, 3, 4 and 7"
inline std::string enumerate(const List<Index>& indices) {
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
inline List<Index> features_that_span(const Solution& s, const Gram& a, Index j) {
  WideMatrix combination(s.size(), 1);
  for (Index i = 0; i <= j; ++i)
    combination.set(i, 0, ldexp((s.tall.inverse_col(j) + i).load(), a.exponent(j) - a.exponent(i)));
  const Real own = std::abs(rounded(combination(j))) * std::sqrt(a.scales[j].magnitude);
  combination = s.plain(std::move(combination));
  Moments raw = s.data;
  raw.move_origins(List<double>(raw.origins.size()));
  const auto share = [&](Index i) {
    return std::abs(rounded(combination(i))) * std::sqrt(std::max(raw.gram(i, i), a.scales[i].magnitude));
  };
  const Real least = std::max(1e-6L * own, 30 * std::max<Real>(s.data.resolution, epsilon<double>) * share(j));
  List<Index> others;
  for (Index i = 0; i < j; ++i) {
    if (share(i) > std::min(least, share(j) / 100)) others.push_back(i);
  }
  return others;
}

/// Says why coefficient j is not determined.
[[noreturn]] BAYESLIN_COLD inline void refuse_rank(Where where, const Solution& s, const Gram& a, Index j,
                                                   bool has_prior) {
  const Moments& data = s.data;
  const char* remedy =
      has_prior ? "drop it, add data, or give it a narrower prior" : "drop it, or give a prior (MapRegression)";
  if (!has_prior && data.count < static_cast<Real>(s.size())) {
    refuse_value(where, {s.size(), " coefficients need at least as many observations, but there are ", data.count,
                         "; add data, or give a prior (MapRegression)"});
  }
  if (data.count == 0)
    refuse_value(where, {"there are no data, and the prior is flat in coefficient ", j, "; give it a proper prior"});
  const List<Index> others = features_that_span(s, a, j);
  const char* more =
      data.layout->features[j].is_wave() ? "; for a level at each step of a period, use Fourier::season" : "";
  if (others.empty() && a(j, j) == 0 && !data.subtracted)
    refuse_value(where, {"feature ", j, " is 0 in every row; ", remedy, more});
  const bool constant = !others.empty() && others == data.layout->constant;
  const bool nearly = constant && data.scatter(j, j) > 1e-30L * data.gram.scales[j].magnitude;
  if (nearly) more = "; or centre it, with standardize";
  refuse_value(where, {"feature ", j,
                       nearly     ? " is nearly constant, and so"
                       : constant ? " is constant, and so"
                                  : "",
                       others.size() == 1 ? " is a multiple of feature " : " is a linear combination of features ",
                       others.empty() ? "before it" : enumerate(others),
                       data.subtracted ? ", or removing rows has cost its digits" : "", "; ", remedy, more});
}

/// G + sum of weight Q, in the coordinates of `data`.
inline Gram with_priors(const Moments& data, const List<Weighted>& priors) {
  Gram a = data.gram;
  for (const auto& [prior, weight] : priors) {
    if (data.targets() == 1 && prior->moments.origins == data.origins) {
      a.add(prior->moments.gram, weight, prior->nonzero);
    } else {
      Moments moved = prior->moments.with_targets(List<Index>(data.targets(), 0));
      moved.move_origins(data.origins);
      a.add(moved.gram, weight);
    }
  }
  return a;
}

/// Refuses a coefficient that stands above rounding in the scaled problem, but would underflow on leaving it.
/// A polynomial needs the low word too, to move its origin. `history` is the scaled size of the terms of the fit.
inline void check_underflow(Where where, const Gram& a, const Solution& s, Index y, double history) {
  const Real least = s.data.origins.empty() ? std::numeric_limits<double>::min() : 0x1p-960;
  for (Index j = 0; j < s.size(); ++j) {
    const double scaled = s.working(j, y - s.size()).hi.v;
    const Real value = times_two_to(Real{scaled}, a.exponent(y) - a.exponent(j));
    if (std::abs(value) < least && square(scaled) * a.scaled(j, j).hi.v > 1e-58 * history)
      refuse_value(where, {"a coefficient is ", value, ", too small to keep its digits; rescale the data"});
  }
}

/// With c = L^-1 b, a row of the tall matrix: the coefficients are U c and the minimum is y'y - c'c.
/// @return whether each minimum is at least 1 / `limit` of the terms that it is the difference of.
inline bool back_substitute(Where where, const Gram& a, Solution& s, double limit, bool must) {
  const Index size = s.size();
  bool clear = true;
  for (Index y = size; y <= s.data.ones(); ++y) {
    const bool target = y < s.data.ones();
    if (!target && !s.data.layout->constant.empty()) break;
    const DoubleDouble minimum = dispatch<SubstituteBack>(&std::as_const(s.tall), y, a.scaled.col(y) + y,
                                                          target ? s.working.col(y - size) : WidePointer<double>{});
    if (!target) {
      s.spans_constant = minimum.hi.v * s.data.rank_limit() <= a.scaled_magnitude(y);
      clear = clear && a.scaled_magnitude(y) <= limit * minimum.hi.v;
      break;
    }
    double history = a.scaled_magnitude(y);
    double present = a.scaled(y, y).hi.v;
    for (Index j = 0; j < size; ++j) {
      const DoubleDouble v = s.working(j, y - size);
      history += square(v.hi.v) * a.scaled_magnitude(j);
      present += square(v.hi.v) * a.scaled(j, j).hi.v;
    }
    if (must) check_underflow(where, a, s, y, history);
    for (Index j = 0; j < size; ++j)
      s.working.set(j, y - size, ldexp(s.working(j, y - size), a.exponent(y) - a.exponent(j)));
    if (s.data.subtracted && minimum.hi.v < 1e-26 * history && history > 1e4 * present) {
      refuse_value(where, {"removing rows has cost the residuals their digits; sum the remaining rows afresh"});
    }
    s.objective[y - size] = times_two_to(Solution::above_rounding(rounded(minimum), history), 2 * a.exponent(y));
    s.target_norms[y - size] = a(y, y);
    clear = clear && history <= limit * minimum.hi.v;
  }
  return clear;
}

/// Takes the powers of two out of U, and the determinant from L.
inline void unscale(const Gram& a, Solution& s) {
  TallMatrix& tall = s.tall;
  for (Index i = 0; i < tall.size; ++i) {
    s.feature_norms[i] = a(i, i);
    s.determinant_mantissa *= square(rounded(tall.m(i, i)));
    s.determinant_exponent += 2 * a.exponent(i);
    if (s.determinant_mantissa > Gram::range || s.determinant_mantissa < 1 / Gram::range) {
      int exponent = 0;
      s.determinant_mantissa = std::frexp(s.determinant_mantissa, &exponent);
      s.determinant_exponent += exponent;
    }
    for (Index k = i; a.exponent(i) != 0 && k < tall.size; ++k) {
      tall.m.set(tall.inverse_row + i, k, ldexp(tall.m(tall.inverse_row + i, k), -a.exponent(i)));
    }
  }
}

enum class Attempt {
  exact,  // In double-double.
  quick,  // In plain double, if that proves enough.
  must,   // The same, and failure throws.
};

/// Gives nothing if the data and the priors together leave a coefficient undetermined.
///
/// A large problem of plain sums may first be factored in plain double too. That is kept if it passes the test that the
/// sums passed, and so adds an error no larger than theirs.
BAYESLIN_NOINLINE inline std::optional<Solution> try_solve(Where where, Moments data, const List<Weighted>& priors,
                                                           Attempt attempt = Attempt::exact) {
  constexpr Index large_solve = 128;
  data.unshift();
  const Index size = data.features();
  const bool must = attempt == Attempt::must;
  const bool plain = attempt != Attempt::exact && data.plain_sums && size >= large_solve;
  const Gram penalised = priors.empty() ? Gram() : with_priors(data, priors);
  Solution s(std::move(data));
  const Gram& a = priors.empty() ? s.data.gram : penalised;

  Index dependent = plain ? a.factor<false>(s.tall, Gram::plain_limit) : a.factor(s.tall, s.data.rank_limit());
  if (dependent == size) dependent = first_lost_in_rounding(s.data, a, s.tall);
  if (dependent == size && (back_substitute(where, a, s, Gram::plain_limit, must) || !plain)) {
    unscale(a, s);
    s.exact = !plain;
    return s;
  }
  const List<double> zeros(s.data.origins.size());
  if (plain) {
    s.data.plain_sums = false;
  } else if (!priors.empty() && s.data.origins != zeros) {
    // A prior on plain powers is itself ill conditioned about a far origin, and may outweigh the data.
    s.data.move_origins(zeros);
  } else {
    if (must) refuse_rank(where, s, a, dependent, !priors.empty());
    return std::nullopt;
  }
  return try_solve(where, std::move(s.data), priors, attempt);
}

inline Solution solve(Where where, Moments data, const List<Weighted>& priors) {
  return *try_solve(where, std::move(data), priors, Attempt::must);
}

}  // namespace bayeslin::detail
