// A predictive form as a plain array. `Predictor::to_array` documents the layout, which users store: it cannot change
// but under a new version.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/fit/predictive_form.hpp"

namespace bayeslin::detail {

struct PredictorArray {
  enum Entry : Index { version, features, inputs, float_error, noise_variance, dof, level, header_size };

  // An array is of the first version that can hold it.
  static constexpr double current_version = 4;
  static constexpr double most_float_error = 1e-3;

  static constexpr Index size_for(Index size) { return header_size + 4 * size + size * (size + 1) / 2; }

  /// `basis_inputs` and `layout` are those of the form's basis.
  template <class Scalar, int Size>
  static std::vector<double> write(Where where, const PredictiveForm<Scalar, Size>& form, Index basis_inputs,
                                   const Layout& layout) {
    std::vector<double> numbers;
    const auto put = [&](Real value) { numbers.push_back(round_to<double>(where, "a number of the fit", value)); };
    const bool white = form.noise_share == 1 && !form.has_known_part;
    put(!white                                                       ? 4
        : layout.version_1_origins == index_range(0, layout.origins) ? 1
        : layout.own_origins().size() == layout.origins              ? 2
                                                                     : 3);
    put(static_cast<Real>(layout.size));
    put(static_cast<Real>(basis_inputs));
    put(std::is_same_v<Scalar, float> ? 0 : error_in_float(form, layout));
    put(narrow<double>(where, "the noise variance", form.noise_variance));
    put(is_finite(form.dof) ? form.dof : 0);
    put(form.level);
    for (Index j = 0; j < layout.size; ++j) put(form.origins(j));
    for (const auto* vector : {&form.centre, &form.weights, &form.offset}) {
      for (Index j = 0; j < layout.size; ++j) put((*vector)(j));
    }
    for (Index j = 0; j < layout.size; ++j) {
      for (Index i = 0; i <= j; ++i) put(form.upper(i, j));
    }
    if (!white) numbers.insert(numbers.end(), {static_cast<double>(form.noise_share), form.has_known_part ? 1.0 : 0.0});
    return numbers;
  }

  /// Uses no heap if `Size` is fixed.
  template <class Basis, class Scalar = typename Basis::Scalar, int Size = Basis::SizeAtCompileTime>
  static PredictiveForm<Scalar, Size> read(Where where, const double* numbers, Index count, const Basis& basis) {
    const Index size = basis.size();
    check(where, numbers, count, size, basis.input_size());
    if (std::is_same_v<Scalar, float> && numbers[float_error] > most_float_error) {
      refuse_value(where, {"this fit would keep under 3 digits in float; use double, or centre the inputs and refit"});
    }
    const auto rounded_at = [&](const double* at) { return round_to<Scalar>(where, "a number of the fit", *at); };
    PredictiveForm<Scalar, Size> form(size);
    form.noise_variance = narrow<Scalar>(where, "the noise variance", numbers[noise_variance]);
    form.dof = numbers[dof] == 0 ? infinity<Scalar>() : narrow<Scalar>(where, "the degrees of freedom", numbers[dof]);
    form.level = rounded_at(numbers + level);
    form.centred = form.level != 0;
    const double* upper = numbers + header_size + 4 * size;
    for (Index j = 0; j < size; ++j) {
      const double* at = numbers + header_size + j;
      form.origins(j) = *at;
      form.centre(j) = rounded_at(at + size);
      form.offset(j) = rounded_at(at + 3 * size);
      form.centred = form.centred || form.centre(j) != 0 || form.offset(j) != 0;
      for (Index i = 0; i < j; ++i) form.upper(i, j) = rounded_at(upper++);
      form.upper(j, j) = narrow<Scalar>(where, "a number of the fit", *upper++);
      // A weight may underflow only if it is lost in its own standard error.
      const bool negligible =
          std::abs(at[2 * size]) <= std::sqrt(numbers[noise_variance]) * std::abs(upper[-1]) * double{epsilon<float>};
      form.weights(j) = negligible ? rounded_at(at + 2 * size) : narrow<Scalar>(where, "a coefficient", at[2 * size]);
    }
    if (numbers[version] == 4) {
      form.noise_share = rounded_at(upper);
      form.has_known_part = upper[1] != 0;
    }
    if constexpr (Size == Eigen::Dynamic) {  // The origins differ only for a product or a selection.
      if (numbers[version] >= 3) return form;
      const Layout layout = layout_of(basis);
      const List<double> origins = numbers[version] == 1 ? layout.from_version_1(numbers + header_size)
                                                         : layout.from_own_origins(numbers + header_size);
      std::copy(origins.begin(), origins.end(), form.origins.data());
    }
    return form;
  }

 private:
  static void check(Where where, const double* numbers, Index count, Index size, Index basis_inputs) {
    if (numbers == nullptr || count < header_size) refuse_shape(where, {"the array is too short to hold a predictor"});
    if (is_nan(numbers[version]) ||
        numbers[version] != std::clamp(std::floor(numbers[version]), 1.0, current_version)) {
      refuse_value(where,
                   {"the array is of format ", numbers[version], " but this release reads 1 to ", current_version});
    }
    if (numbers[features] != static_cast<double>(size) || numbers[inputs] != static_cast<double>(basis_inputs)) {
      refuse_shape(where, {"the array is for ", numbers[features], " features of ", numbers[inputs],
                           " inputs but the basis has ", size, " of ", basis_inputs});
    }
    const Index needed = size_for(size) + (numbers[version] == 4 ? 2 : 0);
    if (count != needed) refuse_shape(where, {"the array has ", count, " numbers but must have ", needed});
    for (Index i = 0; i < count; ++i) {
      if (!is_finite(numbers[i]))
        refuse_value(where, {Because::not_finite, "numbers[", i, "] is ", numbers[i], ", which is not finite"});
      if ((i < level || i >= size_for(size)) && numbers[i] < 0)
        refuse_value(where, {"numbers[", i, "] is ", numbers[i], " but must not be negative"});
    }
  }

  /// The relative error to expect in float, at most 1. With A^-1 = U U', rounding the features is magnified by the root
  /// of kappa = sum A_jj (A^-1)_jj, and rounding an input by its origin over its spread.
  template <class Scalar, int Size>
  static Real error_in_float(const PredictiveForm<Scalar, Size>& form, const Layout& layout) {
    // The squared norm over the data of a sum of features v: v'A v = |U^-1 v|^2.
    const auto squared_norm = [&](const SparseRow& summed) {
      List<Real> v(summed.back().first + 1);
      for (const auto& [j, factor] : summed) v[j] = factor;
      Real sum = 0;
      for (Index j = v.size() - 1; j >= 0; --j) {
        const Real solved = form.upper(j, j) != 0 ? v[j] / form.upper(j, j) : 0;  // 0 if it is held.
        for (Index i = 0; i < j; ++i) v[i] -= solved * form.upper(i, j);
        sum += square(solved);
      }
      return sum;
    };
    const auto of_feature = [&](Index j) { return squared_norm(sum_of(index_range(j, 1))); };
    Real growth = 0;
    for (Index i = 0; i < layout.size; ++i) {
      const Real norm = of_feature(i);
      for (Index j = i; j < layout.size; ++j) growth += norm * square(Real{form.upper(i, j)});
    }
    List<Real> by_origin(layout.origins);
    for (const Chain& chain : layout.chains) {
      if (chain.features.size() < 2 || form.origins(chain.origin) == 0) continue;
      const Real spread = of_feature(chain.features[1]) / squared_norm(chain.lowest(layout.constant));
      by_origin[chain.origin] = (std::max)(by_origin[chain.origin], square(Real{form.origins(chain.origin)}) / spread);
    }
    for (const Real term : by_origin) growth += term;
    return is_finite(growth) ? std::min<Real>(1, epsilon<float> * std::sqrt(growth)) : 1;
  }
};

}  // namespace bayeslin::detail
