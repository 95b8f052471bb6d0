// What the radial and sigmoid bases share: centres, a width, and tails that fall off exponentially.
#pragma once

#include "bayeslin/basis/basis.hpp"
#include "bayeslin/kernels/elementary.hpp"

namespace bayeslin::detail {

/// e^-a for a >= 0, but 0 where that is below 1e-100: products of smaller tails would be subnormal, and slow to sum.
template <class P>
BAYESLIN_INLINE P decay(const P& a) {
  const P limit = P::all(230.25);
  const P room = limit - a;
  return if_negative(room, P{}, exp(-if_negative(room, limit, a)));
}

/// `centres` as `Scalar`, once they and their width have passed the checks. One centre a row.
template <class Scalar, class Derived, class T>
ColumnMajor<Scalar> checked_centres(Where where, const Eigen::MatrixBase<Derived>& centres, T width, int fixed_size) {
  check_dimension(where, "the number of centres", centres.rows(), fixed_size);
  check_dimension(where, "the number of inputs", centres.cols());
  check_positive(where, "width", width);
  check_finite(where, "1 / width", 1 / width);
  ColumnMajor<Scalar> result = centres.template cast<Scalar>();
  check_finite(where, "centres", result);
  return result;
}

/// `count` evenly spaced centres, the first at `lower` and the last at `upper`.
template <class Scalar, class T>
Vector<Scalar> grid_of_centres(Where where, T lower, T upper, Index count) {
  check_domain(where, lower, upper);
  check_at_least(where, "count", count, 2);
  check_dimension(where, "count", count);
  Vector<Scalar> centres(count);
  for (Index j = 0; j < count; ++j) {
    const Real share = static_cast<Real>(j) / static_cast<Real>(count - 1);
    centres[j] = static_cast<Scalar>(j == count - 1 ? upper : lower + share * (Real{upper} - lower));
    if (j > 0 && centres[j] <= centres[j - 1]) {
      refuse_value(where, {"the scalar type cannot hold ", count, " distinct centres from ", lower, " to ", upper});
    }
  }
  return centres;
}

}  // namespace bayeslin::detail
