// What is believed about the coefficients before the data are seen.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/core/access.hpp"
#include "bayeslin/core/spread.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/regression/prior_recipe.hpp"

namespace bayeslin {

/// A Gaussian prior on the coefficients, which may be flat in some directions. A flat direction has density 1.
template <class Scalar = double>
class Prior {
 public:
  /// N(m0, S0). The posterior of one fit can so be the prior of the next.
  template <int Dim>
  Prior(const MultivariateNormal<Scalar, Dim>& gaussian)  // NOLINT(google-explicit-constructor)
      : state_(detail::PriorRecipe::given(detail::gaussian_penalty(gaussian.mean(), gaussian.cholesky()))) {}

  /// N(0, I / alpha), for any number of features.
  [[nodiscard]] static Prior isotropic(Spread spread) {
    return Prior(detail::PriorRecipe::isotropic(spread.precision<detail::Real>()));
  }

  /// Independent coefficients of mean 0, each with its own spread.
  [[nodiscard]] static Prior diagonal(const std::vector<Spread>& spreads) {
    detail::Row precisions;
    for (const Spread& spread : spreads) precisions.push_back(spread.precision<detail::Real>());
    detail::check_dimension("Prior::diagonal", "the number of spreads", precisions.size());
    return Prior(detail::PriorRecipe::given(detail::Penalty::diagonal(std::move(precisions))));
  }

  /// Density proportional to exp(-w' Q w / 2), for a precision or penalty matrix Q. It is flat where Q is singular.
  /// @throws std::domain_error if Q is not symmetric and positive semidefinite.
  template <class Derived>
  [[nodiscard]] static Prior from_precision(const Eigen::MatrixBase<Derived>& precision) {
    return Prior(detail::PriorRecipe::given(detail::precision_penalty<Scalar>("Prior::from_precision", precision)));
  }

  /// The same about `mean`.
  template <class Derived, class Mean>
  [[nodiscard]] static Prior from_precision(const Eigen::MatrixBase<Derived>& precision,
                                            const Eigen::MatrixBase<Mean>& mean) {
    Prior prior = from_precision(precision);
    detail::check_vector("Prior::from_precision", "mean", mean, precision.rows());
    const Vector<Scalar> values = mean.template cast<Scalar>().reshaped();
    detail::check_finite("Prior::from_precision", "mean", values);
    prior.state_.penalty.mean.assign(values.begin(), values.end());
    return prior;
  }

  /// For smooth splines: the differences of this order between neighbouring coefficients are N(0, `spread`).
  /// Order 2 leaves straight runs of coefficients free. They wrap round for a periodic spline, and skip an intercept.
  [[nodiscard]] static Prior differences(Index order, Spread spread = Variance{1}) {
    if (order < 1 || order > 8) detail::refuse_shape("Prior::differences", {"order is ", order, " but must be 1 to 8"});
    Prior prior = isotropic(spread);
    prior.state_.kind = detail::PriorRecipe::Kind::differences;
    prior.state_.order = order;
    return prior;
  }

  /// Independent priors, one for each part of a `concat`, in order; a `concat` within it counts as its own parts.
  /// The intercept of `with_intercept(concat(...))` is in no part, and is flat.
  [[nodiscard]] static Prior blocks(const std::vector<Prior>& parts) {
    detail::PriorRecipe recipe;
    recipe.kind = detail::PriorRecipe::Kind::blocks;
    for (const Prior& part : parts) recipe.blocks.push_back(part.state_);
    return Prior(std::move(recipe));
  }

  /// No preference at all, for any number of features.
  [[nodiscard]] static Prior flat() { return Prior(detail::PriorRecipe::isotropic(0)); }

  /// A copy that leaves the basis's constant unpenalised, so that shifting y shifts the fit and nothing else.
  /// The other coefficients keep their marginal prior. A model refuses it if its basis has no constant.
  [[nodiscard]] Prior with_flat_intercept() const {
    Prior copy = *this;
    copy.state_.flat_intercept = true;
    return copy;
  }

  /// A copy that is flat in these coefficients. The others keep their marginal prior.
  [[nodiscard]] Prior with_flat(const std::vector<Index>& coefficients) const {
    Prior copy = *this;
    copy.state_.flat.insert(copy.state_.flat.end(), coefficients.begin(), coefficients.end());
    return copy;
  }

 private:
  friend detail::Access;
  explicit Prior(detail::PriorRecipe recipe) : state_(std::move(recipe)) {}

  detail::PriorRecipe state_;
};

/// The scalar type is the Gaussian's.
template <class Scalar, int Dim>
Prior(const MultivariateNormal<Scalar, Dim>&) -> Prior<Scalar>;

}  // namespace bayeslin
