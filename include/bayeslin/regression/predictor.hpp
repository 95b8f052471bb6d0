// The one predictor: a basis, and the numbers that turn its features into a predictive distribution.
#pragma once

#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/fit/predictive_form.hpp"
#include "bayeslin/detail/fit/predictor_array.hpp"
#include "bayeslin/regression/prediction.hpp"

namespace bayeslin {
namespace detail {

template <class Basis>
struct PredictorState {
  using Scalar = typename Basis::Scalar;
  static constexpr int size = Basis::SizeAtCompileTime;

  Basis basis;
  PredictiveForm<Scalar, size> form;

  /// Writes the means and, unless `epistemic` is null, the variances of the curve.
  template <class Derived>
  void predict_rows(Where where, const Eigen::MatrixBase<Derived>& x, Scalar* mean, Scalar* epistemic,
                    Threads threads) const {
    const auto write = [&](Index first, auto& features) {
      if (!form.at(features, mean + first, epistemic != nullptr ? epistemic + first : nullptr))
        refuse(where, sliceable(x));
    };
    for_each_block(where, basis, x, form.origins.data(), write, threads, Reader::by_strips);
  }

  template <class Derived>
  void check_rows(Where where, const Eigen::MatrixBase<Derived>& x) const {
    check_inputs(where, x, basis.input_size(), "; for a single input use predict_one");
  }

  template <class Derived>
  [[nodiscard]] Vector<Scalar> predict_mean(Where where, const Eigen::MatrixBase<Derived>& x,
                                            Threads threads = {}) const {
    check_rows(where, x);
    Vector<Scalar> mean(x.rows());
    predict_rows(where, x, mean.data(), nullptr, threads);
    return mean;
  }

  template <class Derived>
  void predict(Where where, const Eigen::MatrixBase<Derived>& x, Prediction<Scalar>& prediction,
               Threads threads) const {
    check_rows(where, x);
    // Its storage is used again, unless x is made of it. A refusal half way so leaves no mixture of old and new.
    const bool needed = may_read(x, prediction.mean());
    PredictionState<Scalar> out;
    if (!needed) {
      Prediction<Scalar> old = std::exchange(prediction, {});
      out = Access::take(old);
    }
    out.mean.resize(x.rows());
    out.epistemic.resize(x.rows());
    predict_rows(where, x, out.mean.data(), out.epistemic.data(), threads);
    prediction = Access::make<Prediction<Scalar>>(PredictionState<Scalar>{
        std::move(out.mean), std::move(out.epistemic), form.noise_variance * form.noise_share, form.dof});
  }

  template <class Input>
  [[nodiscard]] BAYESLIN_INLINE PointPrediction<Scalar> predict_one(Where where, const Input& x) const {
    using T = FeatureType<Scalar, typename EntryOf<Input>::Type>;
    PointFeatures<Basis, T> features(basis);
    const bool clean = expand_point(where, basis, x, form.origins.data(), features.data());
    const auto [norm, dot] = form.at(static_cast<const T*>(features.data()));
    const Scalar mean = form.level + dot;
    const Scalar epistemic = norm * form.noise_variance;
    if (!clean || !is_finite(mean) || !is_finite(epistemic)) refuse(where, x);
    return Access::make<PointPrediction<Scalar>>(mean, epistemic, form.noise_variance * form.noise_share, form.dof);
  }

  /// Says why a prediction came out not finite.
  template <class Input>
  [[noreturn]] BAYESLIN_COLD void refuse(Where where, const Input& x) const {
    check_finite(where, "x", x);
    refuse_value(where, {Because::out_of_range,
                         is_finite(form.noise_variance) ? "a feature, a mean or a variance is not finite at this x"
                                                        : "the noise variance is outside the range of the scalar type",
                         "; rescale the data"});
  }
};

}  // namespace detail

/// The part of a fit that predicts. With a fixed-size basis, `predict_one` does not use the heap.
template <class Basis>
class Predictor {
 public:
  /// The basis's scalar type.
  using Scalar = typename Basis::Scalar;

  /// From the `count` numbers that `to_array` gave, which are copied. With a fixed size they need no heap, though
  /// copying a basis that holds knots or centres may.
  ///
  /// `basis` must be the one that was fitted, with the same parameters: only its sizes can be checked. It may differ
  /// in having a fixed size or another scalar type.
  /// @throws std::invalid_argument for a wrong size, std::domain_error for an unknown version, a number that is not
  /// finite or that `Scalar` cannot hold, or a fit made in double that would keep under 3 digits in float.
  Predictor(const Basis& basis, const double* numbers, Index count)
      : state_(detail::PredictorState<Basis>{basis, detail::PredictorArray::read("Predictor", numbers, count, basis)}) {
  }

  /// The same from a built-in array, `std::array` or `std::vector` of double.
  template <class Array>
  Predictor(const Basis& basis, const Array& numbers)
      : Predictor(basis, std::data(numbers), static_cast<Index>(std::size(numbers))) {}

  /// All but the basis, as finite numbers to keep in a program's source or flash. Print them with "%.17g".
  ///
  /// This is a stored format: later releases will read it. For D features it is, in order:
  ///
  /// | numbers       | meaning                                                                          |
  /// |---------------|----------------------------------------------------------------------------------|
  /// | 3             | the version, D, and the number of inputs                                         |
  /// | 1             | the relative error to expect from rounding to float; 0 for a fit made in float   |
  /// | 3             | the noise variance s2, its degrees of freedom or 0 if it is known, and a level m |
  /// | D             | the origin x0 of each input of a polynomial in the basis, then zeros             |
  /// | 3 D           | vectors c, w and b                                                               |
  /// | D (D + 1) / 2 | the upper triangle U, column by column                                           |
  ///
  /// The version is 1, or up to 3 for a `product` or `select_features` whose origins the earlier ones list otherwise.
  /// It is 4 under `KnownNoise` or `InputNoise`, with two more numbers: the share of s2 that a new observation has, and
  /// 1 if it also has a known noise of its own, or else 0.
  /// With d the features less c, polynomials being in powers of x - x0, the mean is m + w'd and the variance of the
  /// curve is s2 |U'd + b|^2. Making the array takes O(D^3) time.
  [[nodiscard]] std::vector<double> to_array() const {
    return detail::PredictorArray::write("Predictor::to_array", state_->form, state_->basis.input_size(),
                                         detail::layout_of(state_->basis));
  }

  /// The predictive distribution at each row of `x`.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Prediction<Scalar> predict(const X& x, Threads threads = {}) const {
    Prediction<Scalar> prediction;
    state_->predict("Predictor::predict", detail::as_matrix(x), prediction, threads);
    return prediction;
  }

  /// The predictive distribution at one input: a number, or a vector of `input_size()` entries.
  template <class Input = detail::Braces>
  [[nodiscard]] PointPrediction<Scalar> predict_one(const Input& x) const {
    return state_->predict_one("Predictor::predict_one", detail::as_point(x));
  }

  /// `predict_one`, for a basis of one input.
  template <class Number, detail::IfNumber<Number> = 0>
  [[nodiscard]] PointPrediction<Scalar> predict(Number x) const {
    return predict_one(x);
  }

  /// The means alone, at O(D) a row.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Vector<Scalar> predict_mean(const X& x, Threads threads = {}) const {
    return state_->predict_mean("Predictor::predict_mean", detail::as_matrix(x), threads);
  }

 private:
  friend detail::Access;
  explicit Predictor(detail::PredictorState<Basis> state) : state_(std::move(state)) {}

  // With a fixed size and a basis that holds nothing on the heap, a move is a copy.
  detail::Owned<detail::PredictorState<Basis>,
                Basis::SizeAtCompileTime == Eigen::Dynamic || !std::is_trivially_copyable_v<Basis>>
      state_;
};

}  // namespace bayeslin
