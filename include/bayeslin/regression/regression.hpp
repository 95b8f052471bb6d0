/// @file
/// The model to try first: it takes neither the noise nor the prior's scale as known.
#pragma once

#include <utility>

#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/fit/model.hpp"

namespace bayeslin {
namespace detail {

/// The fit of one target's sums, averaged over the scales of this shape and over the noise, which is white if null.
BAYESLIN_DECL Estimate average(Where where, const Moments& data, const PriorShape& shape, const Whitening* noise);

/// The same for a flat shape and white noise, which leave nothing to average.
BAYESLIN_DECL Estimate least_squares(Where where, const Moments& data, const PriorShape& shape, const Whitening* noise);

/// The same for wide rows. Nothing unless the shape is one diagonal block, beside flat ones.
BAYESLIN_DECL std::optional<Estimate> average_wide(Where where, const std::shared_ptr<const WideRows>& rows,
                                                   const PriorShape& outline);

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate average(Where where, const Moments& data, const PriorShape& shape, const Whitening* noise) {
  return ScaleAverage(where, data, *shape.blocks(where, data), noise).estimate();
}

BAYESLIN_DECL Estimate least_squares(Where where, const Moments& data, const PriorShape& shape,
                                     const Whitening* /*noise*/) {
  const Assumptions assumed{std::make_shared<const Penalties>(shape.outline())};
  Moments own = data;
  own.unshift();
  Estimate result(Posterior(solve(where, std::move(own), assumed.weighted_prior())), assumed);
  result.learned.effective_parameters = static_cast<Real>(data.features());
  for (const Penalty& block : assumed.prior->blocks()) result.learned.by_block.push_back(static_cast<Real>(block.size));
  return result;
}

BAYESLIN_DECL std::optional<Estimate> average_wide(Where where, const std::shared_ptr<const WideRows>& rows,
                                                   const PriorShape& outline) {
  const PriorShape::Blocks shape = outline.diagonal_blocks(where, *rows->layout, rows->variances);
  const Index only = shape ? only_proper_block(*shape) : -1;
  std::optional<Reals> diagonal = only >= 0 ? Reduction::diagonal_of(shape.get(), *rows) : std::nullopt;
  if (!diagonal) return std::nullopt;
  Reduction reduction(rows, std::move(*diagonal));
  const Reals reference(1, reduction.reference_weight(shape->blocks()[only]));
  Estimate reduced = ScaleAverage(where, reduction.sums(where), *reduction.prior(where), nullptr, reference).estimate();
  return WideFit::attach(where, std::move(reduction), std::move(reduced), [shape](Where asker, Moments sums) {
    return ScaleAverage(asker, std::move(sums), *shape).estimate();
  });
}

#endif

}  // namespace detail

/// The posterior, averaged over the noise and the scales of the prior, as one Student-t of the same mean and spread.
/// Its degrees of freedom are the number of rows less the directions in which the prior is flat.
template <class Basis>
class RegressionFit : public detail::UncertainFit<Basis> {
 public:
  using typename detail::UncertainFit<Basis>::Scalar;

  /// The estimate of s2. With a flat prior it is RSS / (N - D).
  [[nodiscard]] Scalar noise_variance() const {
    return detail::narrow<Scalar>(this->needing_noise("noise_variance"), "the variance",
                                  this->brief().reported_variance());
  }

  /// What was learned of the noise, in the units of the data. Each kind of noise lists its names; without
  /// `with_noise` there is just "white sd".
  [[nodiscard]] std::map<std::string, Scalar> noise_parameters() const { return this->named_noise(); }

  /// How many coefficients the data determine rather than the prior, flat ones included.
  [[nodiscard]] Scalar effective_parameters() const {
    return static_cast<Scalar>(this->brief().learned.effective_parameters);
  }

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
  template <class X, class Y, class... W, detail::IfRows<X, Y, W...> = 0>
  [[nodiscard]] RegressionFit updated(const X& x, const Y& y, const W&... weights) const {
    const detail::Where caller = this->where("updated");
    const detail::Moments all = this->sums_with(x, y, weights...);
    const detail::PriorShape shape(this->estimate().assumptions.prior);
    return {caller, this->state_->basis, detail::average(caller, all, shape, nullptr)};
  }

 private:
  friend detail::Access;

  RegressionFit(detail::Where caller, const Basis& basis, detail::Estimate&& estimate)
      : detail::UncertainFit<Basis>("RegressionFit", caller, basis, std::move(estimate)) {}
};

/// Regression that needs nothing but a basis, and whose intervals allow for all that it had to learn.
///
/// The noise is integrated out. Each block of the prior has a scale, whose ratio to the noise has a half-Cauchy prior
/// and is averaged over.
template <class Basis>
class Regression : public detail::Model<Regression<Basis>, Basis, RegressionFit<Basis>> {
 public:
  using typename Regression::Model::Scalar;

  /// Each part of the basis brings its own prior. A spline's is on how it bends; radial, sigmoid and random
  /// features share a scale; all else is flat, and with only that the fit is least squares.
  explicit Regression(Basis basis)
      : Regression::Model("Regression", std::move(basis)), shape_(natural_shape(this->where(), *this->layout_)) {
    if constexpr (!detail::is_unshrunk<Basis>()) start_averaging();
  }

  /// With a prior of this shape, such as `Prior::standardized()`. Its own spread does not matter.
  Regression(Basis basis, const Prior<Scalar>& prior)
      : Regression::Model("Regression", detail::whole_where_shrunk(std::move(basis), prior)),
        shape_(this->where(), detail::Access::state(prior), *this->layout_) {
    start_averaging();
  }

  /// The features that a fit of these sums would be refused for: each is, to rounding, a combination of those before
  /// it in a direction where the prior is flat. `select_features` can leave them out.
  [[nodiscard]] std::vector<Index> dependent_features(const Statistics<Scalar>& statistics) const {
    const detail::Where caller = this->where("dependent_features");
    detail::Moments data = this->sums_of(caller, statistics);
    detail::remove_rounding(data);
    data.unshift();
    const detail::PriorShape::Blocks shape = shape_.blocks(caller, data);
    return detail::undetermined(data, {shape.get(), data.count > 0 ? detail::reference_weights(caller, data, *shape)
                                                                   : detail::Reals(shape->blocks().size(), 1)});
  }

  /// A copy whose noise is a `SerialNoise`, `GroupedNoise`, `StudentNoise`, `VaryingNoise` or `KnownNoise`, in place of
  /// the one that it had.
  template <class Noise>
  [[nodiscard]] Regression with_noise(const Noise& noise) const {
    Regression copy = *this;
    copy.noise_ = detail::Access::noise_model(noise);
    copy.start_averaging();
    return copy;
  }

 private:
  friend detail::Access;

  static detail::PriorShape natural_shape(detail::Where caller, const detail::Layout& layout) {
    if constexpr (detail::is_unshrunk<Basis>()) {
      detail::List<detail::Penalty> flat;
      for (const detail::Part& part : layout.parts)
        flat.emplace_back(detail::Penalty::diagonal(detail::Reals(part.size))).first = part.first;
      return detail::PriorShape(std::make_shared<const detail::Penalties>(caller, std::move(flat)));
    } else {
      return {caller, detail::PriorRecipe::of(detail::NaturalPriors{}), layout};
    }
  }

  /// The searches are reached only from here, so a program that never has anything to average compiles none.
  void start_averaging() {
    learn_ = detail::average;
    if constexpr (detail::may_be_wide<Basis>) learn_wide_ = detail::average_wide;
  }

  [[nodiscard]] detail::List<detail::Estimate> estimate(detail::Where caller, detail::Sample& sample) const {
    const auto learn = [&](const detail::Moments& data, const detail::Whitening* noise) {
      return learn_(caller, data, shape_, noise);
    };
    return detail::learn_each(sample, this->noise_.get(), learn, true);
  }

  [[nodiscard]] std::optional<detail::Estimate> estimate(detail::Where caller,
                                                         const std::shared_ptr<const detail::WideRows>& rows) const {
    return learn_wide_ != nullptr ? learn_wide_(caller, rows, shape_) : std::nullopt;
  }

  detail::PriorShape shape_;
  decltype(&detail::average) learn_ = detail::least_squares;
  decltype(&detail::average_wide) learn_wide_ = nullptr;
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
