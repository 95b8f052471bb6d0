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

  /// No preference at all, for any number of features.
  [[nodiscard]] static Prior flat() { return Prior(detail::PriorRecipe::isotropic(0)); }

  /// A copy that leaves the basis's constant unpenalised, so that shifting y shifts the fit and nothing else.
  /// The other coefficients keep their marginal prior. A model refuses it if its basis has no constant.
  [[nodiscard]] Prior with_flat_intercept() const {
    Prior copy = *this;
    copy.state_.flat_intercept = true;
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
