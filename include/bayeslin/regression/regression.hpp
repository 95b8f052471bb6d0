/// @file
/// The model to try first: it takes neither the noise nor the prior's scale as known.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/model.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/fit/averaged.hpp"
#endif

namespace bayeslin {

/// The posterior, averaged over the noise and the scales of the prior, as one Student-t of the same mean and spread.
/// Its degrees of freedom are the number of rows less the directions in which the prior is flat.
template <class Basis>
class RegressionFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;

  /// log p(y), where a flat direction has density 1 and the noise has density 1 / s2. Those heights are arbitrary, so
  /// compare fits by `model_probabilities`.
  [[nodiscard]] Scalar log_evidence() const {
    const detail::Where caller = this->needing_noise("log_evidence");
    if (this->brief().noise.variance == 0)
      detail::refuse_value(caller, {"the fit is exact, so the evidence is infinite"});
    return static_cast<Scalar>(this->brief().log_evidence());
  }

  /// Whether the search for the most probable scales ended at a maximum, about which the average is taken.
  [[nodiscard]] bool converged() const { return this->brief().learned.converged; }

  /// The fit of the rows so far and these too, which may have `weights`. The noise and the scales are learned again.
  /// It equals one fit of them all.
  template <class X = detail::Braces, class Y = detail::Braces, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] RegressionFit updated(const X& x, const Y& y, const W&... weights) const {
    const detail::Where caller = this->where("updated");
    if (this->state_->learned_noise != nullptr)
      return {caller, this->state_->basis, this->fitted_again(x, y, weights...)};
    detail::Sample all{nullptr, {}, this->sums_with(x, y, weights...)};
    const detail::Problem same{all.given.layout, {this->estimate().assumptions.prior}};
    return {caller, this->state_->basis, std::move(detail::average(caller, same, all)[0])};
  }

 private:
  friend detail::Access;

  template <class Result>
  RegressionFit(detail::Where caller, const Basis& basis, Result&& result)
      : detail::UncertainFit<Basis>("RegressionFit", caller, basis, std::forward<Result>(result)) {}
};

/// Regression that needs nothing but a basis, and whose intervals allow for all that it had to learn.
///
/// The noise is integrated out. Each block of the prior has a scale, whose ratio to the noise has a half-Cauchy prior
/// and is averaged over.
template <class Basis>
class Regression : public detail::Model<Basis, RegressionFit<Basis>> {
 public:
  using typename Regression::Model::Scalar;

  /// Each part of the basis brings its own prior. A spline's is on how it bends; radial, sigmoid and random
  /// features share a scale; all else is flat, and with only that the fit is least squares.
  explicit Regression(Basis basis) : Regression::Model("Regression", std::move(basis)) {
    if constexpr (detail::is_unshrunk<Basis>()) {
      this->template assume<true>({detail::flat_parts(*this->layout())});
    } else {
      average_over(detail::PriorRecipe::of(detail::NaturalPriors{}).on(this->where(), {*this->layout(), true}));
    }
  }

  /// With a prior of this shape, such as `Prior::standardized()`. Its own spread does not matter.
  Regression(Basis basis, const Prior<Scalar>& prior)
      : Regression::Model("Regression", detail::whole_where_shrunk(std::move(basis), prior)) {
    average_over(this->penalties(prior, true));
  }

  /// The features that a fit of these sums would be refused for: each is, to rounding, a combination of those before
  /// it in a direction where the prior is flat. `select_features` can leave them out.
  [[nodiscard]] std::vector<Index> dependent_features(const Statistics<Scalar>& statistics) const {
    const detail::Where caller = this->where("dependent_features");
    detail::Moments penalised = detail::penalised_sums(caller, this->problem_, this->sums_of(caller, statistics));
    return detail::to_vector(detail::undetermined(penalised));
  }

  /// A copy whose noise also has a `SerialNoise`, `GroupedNoise`, `StudentNoise`, `VaryingNoise` or `KnownNoise`.
  /// @throws std::invalid_argument if that means nothing beside what it has.
  template <class Noise>
  [[nodiscard]] Regression with_noise(const Noise& noise) const {
    Regression copy = *this;
    copy.problem_.noise = detail::Access::noise_with(this->problem_.noise.get(), noise);
    copy.average_over(this->problem_.assumed.prior);
    return copy;
  }

 private:
  /// The searches are reached only from here, so a program that never has anything to average compiles none.
  void average_over(std::shared_ptr<const detail::Penalties> shape) {
    static_cast<void>(this->layout());
    if (shape->rank() == 0 && !this->problem_.noise) return this->template assume<true>({std::move(shape)});
    this->template learn<detail::average, detail::average_wide>(std::move(shape));
  }
};

/// The basis decides the type.
template <class Basis>
Regression(Basis) -> Regression<Basis>;

/// The basis decides the type.
template <class Basis, class PriorType>
Regression(Basis, PriorType) -> Regression<Basis>;

/// A copy is of the same type.
template <class Basis>
Regression(Regression<Basis>) -> Regression<Basis>;

}  // namespace bayeslin
