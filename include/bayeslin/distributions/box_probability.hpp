/// @file
/// The probability that a multivariate normal falls in a box, and its distribution function.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayeslin/detail/box/truncated_normal.hpp"
#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/box/box_sampler.hpp"
#endif

namespace bayeslin {

/// A computed probability. It is a `double` for every scalar type.
struct Probability {
  double value;    ///< Between 0 and 1.
  double error;    ///< An estimate of the absolute error, meant to exceed it 999 times in 1000.
  bool converged;  ///< Whether `error` is within one of the tolerances.
};

/// When to stop sampling, which is needed only for three or more correlated variables. Either tolerance suffices.
struct ProbabilityOptions {
  double relative_tolerance = 1e-4;  ///< The error to reach, as a fraction of the probability.
  double absolute_tolerance = 0;     ///< The error to reach.
  Index max_points = 1 << 18;        ///< The most points for a group of variables; at least 256.
};

/// The most variables that may be both bounded and correlated with each other in `box_probability` and `cdf`.
inline constexpr Index max_box_dimension = 256;

namespace detail {

/// Bounds on correlated variables, with normals of unit length.
using SlabGroup = List<Slab<Real>>;

inline constexpr Index least_box_points = 256;

inline void check_options(const char* where, const ProbabilityOptions& options) {
  const auto check_tolerance = [&](const char* name, double value) {
    if (!is_finite(value) || value < 0)
      refuse_value(where, {name, " is ", value, " but must be finite and at least 0"});
  };
  check_tolerance("options.relative_tolerance", options.relative_tolerance);
  check_tolerance("options.absolute_tolerance", options.absolute_tolerance);
  check_at_least(where, "options.max_points", options.max_points, least_box_points);
}

/// [lower, upper] in standard deviations from the mean, cut at the horizon.
inline Span<Real> standard_span(Real lower, Real upper, Real mean, Real std_dev) {
  const auto standard = [&](Real x) {
    return is_finite(x) ? difference(x, mean) / std_dev : std::copysign(whole_line.width, x);
  };
  Span<Real> span{standard(lower), standard(upper), 0};
  span.width = is_finite(lower) && is_finite(upper) ? difference(upper, lower) / std_dev : span.upper - span.lower;
  return span.within(whole_line);
}

BAYESLIN_DECL Probability slab_probability(const char* where, SlabGroup slabs, Real rounding,
                                           const ProbabilityOptions& options);

template <class Derived>
Reals read_bounds(const char* where, const char* name, const Eigen::MatrixBase<Derived>& bounds, Index size) {
  Reals ends = entries_of(where, name, bounds, size);
  for (Index i = 0; i < size; ++i) {
    if (is_nan(ends[i])) refuse_value(where, {name, "(", i, ") is NaN"});
  }
  return ends;
}

template <class Scalar, int Dim>
Probability gaussian_box(const char* where, const MultivariateNormal<Scalar, Dim>& gaussian, const List<Real>& lower,
                         const List<Real>& upper, const ProbabilityOptions& options) {
  check_options(where, options);
  check_dimension(where, "the dimension", gaussian.dimension());
  constexpr Probability impossible{0, 0, true};
  const Matrix<Scalar, Dim> factor = gaussian.cholesky();
  SlabGroup slabs;
  for (Index i = 0; i < lower.size(); ++i) {
    const Real mean = gaussian.mean()[i];
    List<Real> normal(lower.size());
    for (Index j = 0; j < normal.size(); ++j) normal[j] = factor(i, j);
    const Real std_dev = std::sqrt(inner(normal, normal));
    if (std_dev == 0) {
      if (mean < lower[i] || mean > upper[i]) return impossible;
      continue;
    }
    const Span<Real> span = standard_span(lower[i], upper[i], mean, std_dev);
    if (span.is_empty()) return impossible;
    if (span.width >= whole_line.width) continue;
    for (Real& entry : normal) entry /= std_dev;
    slabs.push_back({std::move(normal), span});
  }
  return slab_probability(where, std::move(slabs), std::max<Real>(epsilon<Scalar>, epsilon<double>), options);
}

#if BAYESLIN_BODIES

inline bool is_converged(const Approximation& p, const ProbabilityOptions& options) {
  return p.error <= std::max<Real>(options.absolute_tolerance, options.relative_tolerance * p.value);
}

/// Splits the slabs into groups that involve no Z_j in common, and so are independent.
inline List<SlabGroup> independent_groups(SlabGroup slabs) {
  List<SlabGroup> groups;
  while (!slabs.empty()) {
    SlabGroup group;
    group.push_back(std::move(slabs.back()));
    slabs.pop_back();
    List<char> involved(group[0].normal.size());
    for (Index member = 0; member < group.size(); ++member) {
      for (Index j = 0; j < involved.size(); ++j) {
        if (involved[j] != 0 || group[member].normal[j] == 0) continue;
        involved[j] = 1;
        const auto joining = std::partition(slabs.begin(), slabs.end(), [&](auto& s) { return s.normal[j] == 0; });
        for (auto slab = joining; slab != slabs.end(); ++slab) group.push_back(std::move(*slab));
        slabs.erase(joining, slabs.end());
      }
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

inline Approximation sampled_mass(Stages stages, const ProbabilityOptions& options) {
  static_assert(least_box_points == 16 * BoxSampler::replicates);
  BoxSampler sampler(std::move(stages));
  const Index most = options.max_points / BoxSampler::replicates;
  for (Index count = most < 64 ? least_box_points / BoxSampler::replicates : 64;; count *= 2) {
    const Approximation p = sampler.extend_to(count);
    if (is_converged(p, options) || 2 * count > most) return p;
  }
}

/// `rounding` is the relative error of the normals.
inline Approximation group_mass(const SlabGroup& group, Real rounding, const ProbabilityOptions& options) {
  const Slab<Real>& first = group[0];
  const Real negligible = 8 * rounding;
  Span<Real> common = first.span;
  for (Index i = 1; i < group.size(); ++i) {
    List<Real> rest = group[i].normal;
    const Real r = project_out(rest, first.normal);
    const Real s = std::sqrt(inner(rest, rest));
    const Span<Real> span = group[i].span.over(r < 0 ? -1 : 1);
    if (s <= negligible) {
      common = common.within(span);
    } else if (group.size() == 2) {
      const Approximation p = rectangle_mass(first.span, span, std::abs(r), s);
      const Real slope = rectangle_slope(first.span, span, std::abs(r), (std::max)(s, std::sqrt(rounding)));
      return {p.value, p.error + 2 * rounding * std::abs(r * slope)};
    } else {
      return sampled_mass(separate(group, negligible), options);
    }
  }
  // All are one variable. Ends that come from different slabs are rounded apart.
  const auto end_error = [&](Real z) { return rounding * std::abs(z) * std::exp(normal_log_pdf(z)); };
  const bool may_cancel = group.size() > 1 && common.width > -negligible * std::abs(common.lower);
  return {normal_mass(common), may_cancel ? end_error(common.lower) + end_error(common.upper) : 0};
}

BAYESLIN_DECL Probability slab_probability(const char* where, SlabGroup slabs, Real rounding,
                                           const ProbabilityOptions& options) {
  const List<SlabGroup> groups = independent_groups(std::move(slabs));
  double sampled = 0;
  for (const SlabGroup& group : groups) {
    if (group.size() > max_box_dimension) {
      refuse_shape(where, {Because::too_large, "the box bounds ", group.size(),
                           " correlated variables but the limit is ", max_box_dimension});
    }
    if (group.size() > 2) ++sampled;
  }
  // The groups that are sampled share the tolerances, less a tenth for rounding.
  const double share = 0.9 / (std::max)(sampled, 1.0);
  const ProbabilityOptions each{share * options.relative_tolerance, share * options.absolute_tolerance,
                                options.max_points};
  Approximation total{1, 0};
  for (const SlabGroup& group : groups) {
    Approximation p = group_mass(group, rounding, each);
    // A tail magnifies the rounding of a standard deviation by z^2, which is about -2 log p.
    if (p.value > 0) p.error += 2 * rounding * p.value * (1 + 2 * std::abs(std::log(p.value)));
    total = {total.value * p.value, total.error * (p.value + p.error) + total.value * p.error};
  }
  const auto value = static_cast<double>(std::min<Real>(total.value, 1));
  const bool underflows = total.value > 0 && value < (std::numeric_limits<double>::min)();
  const double error = static_cast<double>(total.error) + (underflows ? std::numeric_limits<double>::denorm_min() : 0);
  return {value, error, is_converged({value, error}, options)};
}

#endif

}  // namespace detail

/// P(lower <= X <= upper) for X drawn from `gaussian`. Bounds may be infinite, and an empty box has probability 0.
///
/// Variables without bounds drop out, and independent groups of the rest are taken one by one. A group of one or two is
/// integrated to rounding, also relative to a tiny probability. A larger one is sampled by a quasi-Monte Carlo rule,
/// which gives the same result on every call: see `converged` for whether it met the tolerance.
/// @throws std::invalid_argument for a wrong size, a dimension above `max_features`, or a group of more than
/// `max_box_dimension` variables.
/// @throws std::domain_error if a bound is NaN or a tolerance is negative.
template <class Scalar, int Dim, class Lower, class Upper, detail::IfData<Lower, Upper> = 0>
[[nodiscard]] Probability box_probability(const MultivariateNormal<Scalar, Dim>& gaussian, const Lower& lower,
                                          const Upper& upper, const ProbabilityOptions& options = {}) {
  const char* where = "box_probability";
  const detail::Reals from = detail::read_bounds(where, "lower", detail::as_matrix(lower), gaussian.dimension());
  const detail::Reals to = detail::read_bounds(where, "upper", detail::as_matrix(upper), gaussian.dimension());
  return detail::gaussian_box(where, gaussian, from, to, options);
}

/// P(X <= upper): `box_probability` with no lower bounds.
template <class Scalar, int Dim, class Upper, detail::IfData<Upper> = 0>
[[nodiscard]] Probability cdf(const MultivariateNormal<Scalar, Dim>& gaussian, const Upper& upper,
                              const ProbabilityOptions& options = {}) {
  const detail::Reals to = detail::read_bounds("cdf", "upper", detail::as_matrix(upper), gaussian.dimension());
  const detail::Reals from(to.size(), -detail::infinity<detail::Real>());
  return detail::gaussian_box("cdf", gaussian, from, to, options);
}

}  // namespace bayeslin
