// What a fit holds. Its coefficients are ready; its predictor and its estimate may be made on first use, since a small
// fit would spend most of its time on them and a wide one may have no room.
#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/lazy.hpp"
#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/fit/small_fit.hpp"
#include "bayeslin/detail/wide/rows.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

template <class Scalar, int Size>
Vector<Scalar, Size> rounded_column(Where where, const WideMatrix& column) {
  Vector<Scalar, Size> result;
  result.resize(column.rows());
  for (Index j = 0; j < result.size(); ++j) result(j) = round_to<Scalar>(where, "a coefficient", rounded(column(j)));
  return result;
}

/// Whether the code for wide fits is compiled for this basis.
template <class Basis>
inline constexpr bool may_be_wide = Basis::SizeAtCompileTime == Eigen::Dynamic && !is_polynomial<Basis> &&
                                    !std::is_same_v<typename Basis::Scalar, long double>;

BAYESLIN_INSTANCE(class SmallFit<dynamic_capacity>);
BAYESLIN_INSTANCE(void PredictiveForm<double, Eigen::Dynamic>::fill(Where, const SmallPosterior<dynamic_capacity>&,
                                                                    Noise));

template <class Basis>
class FitState {
 public:
  using Scalar = typename Basis::Scalar;
  static constexpr int size = Basis::SizeAtCompileTime;
  static constexpr int capacity = small_capacity<Basis>;
  using Small = SmallFit<(std::max)(capacity, 1)>;

  FitState(const char* fit_name, Where where, const Basis& given, Estimate&& estimate)
      : name(fit_name),
        basis(given),
        noise(estimate.noise),
        count(estimate.posterior.count()),
        learned_noise(estimate.learned_noise.get()),
        wide(estimate.wide.get()) {
    coefficients = rounded_column<Scalar, size>(where, wide != nullptr ? wide->mean() : estimate.posterior.mean());
    const bool can_wait = size == Eigen::Dynamic && std::is_same_v<Scalar, double> &&
                          estimate.posterior.sums().refined;  // It is in range.
    if (wide == nullptr && !can_wait) keep({basis, {where, estimate.posterior, noise}});
    brief_.set(std::move(estimate));
  }

  FitState(const char* fit_name, Where where, const Basis& given, const Small& fit)
      : name(fit_name),
        basis(given),
        noise(fit.noise),
        count(fit.counts.count),
        on_stack(fit),
        unpack_(&FitState::unpacked) {
    if constexpr (size == Eigen::Dynamic) make_predictor_ = &FitState::predictor_on_stack;
    std::array<double, WideMatrix::space_for(capacity, 1)> space;
    WideMatrix mean(fit.size(), 1, space.data());
    fit.unpack_mean(mean);
    fit.model->layout->convert(mean, fit.origins());
    coefficients = rounded_column<Scalar, size>(where, mean);
    // Rounding to float may be refused, and a fixed size must not use the heap later.
    if (size != Eigen::Dynamic || std::is_same_v<Scalar, float>) keep({basis, {where, SmallPosterior(fit), noise}});
  }

  /// Its noise, its evidence and what it learned are the fit's. So are its coefficients, unless the fit is wide.
  [[nodiscard]] const Estimate& brief() const {
    return brief_.get([this] { return (this->*unpack_)(); });
  }

  [[nodiscard]] const Estimate& estimate() const {
    if constexpr (may_be_wide<Basis>) {
      if (wide != nullptr) return dense_.get([this] { return call_unseen(&DualForm::dense, *wide, name); });
    }
    return brief();
  }

  [[nodiscard]] BAYESLIN_INLINE const PredictorState<Basis>& predictor() const {
    if constexpr (size != Eigen::Dynamic) {
      return *predictor_;
    } else {
      return predictor_.get([this] { return (this->*make_predictor_)(); });
    }
  }

  const char* name;
  Basis basis;
  Vector<Scalar, size> coefficients;
  Noise noise;
  Real count;
  const LearnedNoise* learned_noise = nullptr;  // These two are kept alive by `brief()`.
  const DualForm* wide = nullptr;
  Small on_stack;

 private:
  [[nodiscard]] Estimate unpacked() const { return on_stack.estimate(name, std::is_same_v<Scalar, float>); }
  [[nodiscard]] PredictorState<Basis> predictor_on_stack() const {
    return {basis, {name, SmallPosterior(on_stack), noise}};
  }
  [[nodiscard]] PredictorState<Basis> predictor_of_estimate() const {
    return {basis, {name, estimate().posterior, noise}};
  }

  void keep(PredictorState<Basis>&& predictor) {
    if constexpr (size != Eigen::Dynamic) {
      predictor_ = std::move(predictor);
    } else {
      predictor_.set(std::move(predictor));
    }
  }

  std::conditional_t<size != Eigen::Dynamic, std::optional<PredictorState<Basis>>, Lazy<PredictorState<Basis>>>
      predictor_;
  Lazy<Estimate> brief_;
  Lazy<Estimate> dense_;
  // These are pointers so that only a program with fits on the stack compiles their code.
  Estimate (FitState::*unpack_)() const = nullptr;
  PredictorState<Basis> (FitState::*make_predictor_)() const = &FitState::predictor_of_estimate;
};

}  // namespace bayeslin::detail
