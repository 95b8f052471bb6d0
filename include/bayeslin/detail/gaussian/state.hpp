// The numbers that define a Gaussian, and its distance from one point.
#pragma once

#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/views.hpp"
#include "bayeslin/detail/gaussian/covariance_root.hpp"

namespace bayeslin::detail {

/// A copy of a row or column, evaluated once.
template <class Scalar, int Dim, class Derived>
BAYESLIN_INLINE Vector<Scalar, Dim> read_point(const char* where, const char* name, const Eigen::MatrixBase<Derived>& x,
                                               Index size) {
  check_vector(where, name, x, size);
  if constexpr (Derived::IsVectorAtCompileTime) {
    return sliceable(x).template cast<Scalar>();
  } else {
    const auto& entries = sliceable(x);
    Vector<Scalar, Dim> point;
    point.resize(size);
    for (Index j = 0; j < size; ++j) point[j] = static_cast<Scalar>(entry(entries, j));
    return point;
  }
}

template <class Scalar, int Dim, class Derived>
Vector<Scalar, Dim> read_finite_point(const char* where, const char* name, const Eigen::MatrixBase<Derived>& x,
                                      Index size) {
  Vector<Scalar, Dim> point = read_point<Scalar, Dim>(where, name, x, size);
  check_finite(where, name, point);
  return point;
}

/// offset + slope d^2, for the Mahalanobis distance d: the log-density, or by default d^2 itself.
template <class Scalar>
struct OfDistance {
  Scalar offset = 0;
  Scalar slope = 1;
};

inline constexpr Index no_row = -1;

template <class Scalar, int Dim>
struct GaussianState {
  using Point = Vector<Scalar, Dim>;
  using Root = CovarianceRoot<Scalar, Dim>;

  Point mean;
  Root root;
  Scalar log_normalizer;  // -(rank log 2 pi + log det S) / 2

  GaussianState(Point centre, Root shape)
      : mean(std::move(centre)),
        root(std::move(shape)),
        log_normalizer(
            static_cast<Scalar>(-(static_cast<Real>(root.rank) * log_two_pi<Real> + root.log_determinant) / 2)) {}

  [[nodiscard]] OfDistance<Scalar> log_density() const { return {log_normalizer, Scalar{-0.5}}; }

  [[nodiscard]] BAYESLIN_INLINE Scalar at(const char* where, OfDistance<Scalar> f, const Point& x) const {
    const Scalar distance = root.squared_distance(x, mean);
    return is_finite(distance) ? f.offset + f.slope * distance : carefully_at(where, f, x, no_row);
  }

  /// For a point with no quick answer: it holds a NaN, it is infinite, a step overflowed, or S is singular.
  [[nodiscard]] BAYESLIN_COLD Scalar carefully_at(const char* where, OfDistance<Scalar> f, const Point& x,
                                                  Index row) const {
    for (Index j = 0; j < root.size; ++j) {
      if (!is_nan(x[j])) continue;
      if (row == no_row) refuse_value(where, {Because::not_finite, "x(", j, ") is NaN"});
      refuse_value(where, {Because::not_finite, "x(", Place{row}, ", ", j, ") is NaN"});
    }
    typename Root::WidePoint z;
    return static_cast<Scalar>(f.offset + f.slope * (root.whiten(x, mean, z) ? z.squaredNorm() : infinity<Real>()));
  }
};

}  // namespace bayeslin::detail
