// The numbers that prediction needs, rounded from a solution in the coordinates where rounding costs least.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/kernels/triangular.hpp"

namespace bayeslin::detail {

/// Rounds to `Scalar` a result that may be as small as it likes, but must not overflow.
template <class Scalar>
Scalar round_to(Where where, const char* name, Real value) {
  return is_finite(value) && std::abs(value) < 1 ? static_cast<Scalar>(value) : narrow<Scalar>(where, name, value);
}

/// With d = (features about `origins`) - centre, the mean is level + weights . d and the variance of the curve is
/// s2 |upper' d + offset|^2. The large terms that would cancel are summed into `level` and `offset` in double-double.
template <class Scalar, int Size>
struct PredictiveForm {
  Vector<double, Size> origins;
  Vector<Scalar, Size> centre;
  Vector<Scalar, Size> weights;
  Vector<Scalar, Size> offset;
  ColumnMajor<Scalar, Size> upper;
  Scalar level = 0;
  Scalar noise_variance = 0;    // Infinite if `Scalar` cannot hold it; the means are still good.
  Scalar noise_share = 1;       // How much of that a new observation has,
  bool has_known_part = false;  // beside a noise of its own, as the rows had.
  Scalar dof = 0;
  bool centred = false;

  explicit PredictiveForm(Index size) {
    origins.resize(size);  // Not setZero(size): GCC makes that a calloc, which is slow for so few bytes.
    centre.resize(size);
    weights.resize(size);
    offset.resize(size);
    upper.resize(size, size);
    for (Index j = 0; j < size; ++j) origins(j) = centre(j) = weights(j) = offset(j) = 0;
    upper.setZero();
  }

  /// From a `Posterior`, or a `SmallPosterior`.
  template <class AnyPosterior>
  PredictiveForm(Where where, const AnyPosterior& posterior, Noise noise) : PredictiveForm(posterior.size()) {
    fill(where, posterior, noise);
  }

  template <class AnyPosterior>
  void fill(Where where, const AnyPosterior& posterior, Noise noise);

  [[nodiscard]] BAYESLIN_INLINE MappedPoint<Scalar> at(const Scalar* features) const {
    return map_point<Size>({weights.size(), upper.data(), centre.data(), offset.data(), weights.data()}, features);
  }

  /// Features of a wider type are centred before they are rounded.
  template <class T>
  [[nodiscard]] MappedPoint<Scalar> at(const T* features) const {
    const Index size = weights.size();
    Workspace<Scalar, 2 * (Size == Eigen::Dynamic ? 64 : Size)> space(2 * size);
    Scalar* zeros = space.data() + size;
    std::fill_n(zeros, size, Scalar{0});
    for (Index j = 0; j < size; ++j) space.data()[j] = static_cast<Scalar>(features[j] - centre(j));
    return map_point<Size>({size, upper.data(), zeros, offset.data(), weights.data()}, space.data());
  }

  /// Writes the means and, unless `epistemic` is null, the variances of the curve. False if one is not finite.
  template <class T>
  bool at(Block<T>& features, Scalar* mean, Scalar* epistemic) const {
    TriangularMap<Scalar> map{weights.size(), epistemic != nullptr ? upper.data() : nullptr,
                              centred ? centre.data() : nullptr, centred ? offset.data() : nullptr, weights.data()};
    if constexpr (std::is_same_v<T, Scalar>) {
      return squared_norms(map, features, {epistemic, 0, noise_variance}, {mean, level});
    } else {
      settle(features);
      Block<Scalar> narrow;
      narrow.reset(features.rows());
      Scalar* column = narrow.append(map.size);
      for (Index j = 0; j < map.size; ++j, column += column_stride<Scalar>) {
        for (Index i = 0; i < narrow.padded_rows(); ++i) column[i] = static_cast<Scalar>(features[j].hi[i] - centre(j));
      }
      const List<Scalar> zeros(map.size);
      if (centred) map.centre = zeros.data();
      return squared_norms(map, narrow, {epistemic, 0, noise_variance}, {mean, level});
    }
  }

 private:
  /// Whether the mean of a feature is over 4 standard deviations from 0. An intercept alone is no reason to centre.
  template <class AnyPosterior>
  static bool far_from_zero(const AnyPosterior& posterior, Index j) {
    const Real sum = posterior.product(j, posterior.ones());
    const Real weight = posterior.product(posterior.ones(), posterior.ones());
    return sum != weight && 17 * square(sum) > 16 * posterior.product(j, j) * weight;
  }
};

template <class Scalar, int Size>
template <class AnyPosterior>
void PredictiveForm<Scalar, Size>::fill(Where where, const AnyPosterior& posterior, Noise noise) {
  const Index size = posterior.size();
  for (Index k = 0; k < posterior.layout().origins; ++k) origins(k) = posterior.origins()[k];
  for (Index j = 0; j < size; ++j) {
    const Real weight = rounded((posterior.working_mean() + j).load());
    const bool negligible =
        square(weight) * posterior.norm(j) < square(Real{epsilon<Scalar>}) * posterior.norm(posterior.y());
    weights(j) =
        negligible ? round_to<Scalar>(where, "a coefficient", weight) : narrow<Scalar>(where, "a coefficient", weight);
    const auto column = posterior.working_root(j);
    for (Index i = 0; i <= j; ++i) upper(i, j) = rounded<Scalar>((column + i).load());
    centred = centred || far_from_zero(posterior, j);
  }
  if (centred) {
    constexpr auto room = static_cast<int>(WideMatrix::space_for(Size == Eigen::Dynamic ? 1 : Size, 1));
    Workspace<double, room> space(static_cast<Index>(WideMatrix::space_for(size, 1)));
    WideMatrix exact(size, 1, space.data());
    for (Index j = 0; j < size; ++j) {
      centre(j) = static_cast<Scalar>(posterior.product(j, posterior.ones()) /
                                      posterior.product(posterior.ones(), posterior.ones()));
      exact.set(j, 0, widen(centre(j)));
    }
    for (Index j = 0; j < size; ++j) offset(j) = rounded<Scalar>(dot(posterior.working_root(j), exact.col(0), j + 1));
    level = rounded<Scalar>(dot(posterior.working_mean(), exact.col(0), size));
  }
  const bool fits = noise.variance == 0 || (noise.variance >= (std::numeric_limits<Scalar>::min)() &&
                                            noise.variance <= (std::numeric_limits<Scalar>::max)());
  noise_variance = fits ? static_cast<Scalar>(noise.variance) : infinity<Scalar>();
  dof = static_cast<Scalar>(noise.dof);
}

BAYESLIN_INSTANCE(void PredictiveForm<double, Eigen::Dynamic>::fill(Where, const Posterior&, Noise));

}  // namespace bayeslin::detail
