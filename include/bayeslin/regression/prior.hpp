// What is believed about the coefficients before the data are seen.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/prior/recipe.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"

namespace bayeslin {

/// A Gaussian prior on the coefficients, which may be flat in some directions. A flat direction has density 1.
template <class Scalar = double>
class Prior {
 public:
  /// N(m0, S0). The posterior of one fit can so be the prior of the next.
  template <int Dim>
  Prior(const MultivariateNormal<Scalar, Dim>& gaussian)  // NOLINT(google-explicit-constructor)
      : Prior(of(detail::GivenPrior{detail::gaussian_penalty(gaussian.mean(), gaussian.cholesky())})) {}

  /// One of another scalar type.
  template <class Other, class Remedy = detail::give_the_prior_the_scalar_type_of_the_basis>
  Prior(const Prior<Other>&)  // NOLINT(google-explicit-constructor)
      BAYESLIN_MISTAKE("give the prior the scalar type of the basis");

  /// N(0, I / alpha), for any number of features.
  [[nodiscard]] static Prior isotropic(Spread spread) {
    return of(detail::IsotropicPrior{spread.precision<detail::Real>()});
  }

  /// Independent coefficients of mean 0, each with its own spread.
  [[nodiscard]] static Prior diagonal(const std::vector<Spread>& spreads) {
    detail::Reals precisions;
    for (const Spread& spread : spreads) precisions.push_back(spread.precision<detail::Real>());
    detail::check_dimension("Prior::diagonal", "the number of spreads", precisions.size(), Eigen::Dynamic,
                            max_wide_features);
    return of(detail::GivenPrior{detail::Penalty::diagonal(std::move(precisions))});
  }

  /// The same from a vector of `StdDev`, `Variance` or `Precision`.
  template <class Named, std::enable_if_t<std::is_class_v<Named>, int> = 0>
  [[nodiscard]] static Prior diagonal(const std::vector<Named>& spreads) {
    return diagonal(std::vector<Spread>(spreads.begin(), spreads.end()));
  }

  /// Density proportional to exp(-w' Q w / 2), for a precision or penalty matrix Q. It is flat where Q is singular.
  /// @throws std::domain_error if Q is not symmetric and positive semidefinite.
  template <class Derived>
  [[nodiscard]] static Prior from_precision(const Eigen::MatrixBase<Derived>& precision) {
    return of(detail::GivenPrior{detail::precision_penalty<Scalar>("Prior::from_precision", precision)});
  }

  /// The same about `mean`.
  template <class Derived, class Mean, detail::IfData<Mean> = 0>
  [[nodiscard]] static Prior from_precision(const Eigen::MatrixBase<Derived>& precision, const Mean& mean) {
    detail::Penalty penalty = detail::precision_penalty<Scalar>("Prior::from_precision", precision);
    const auto values =
        detail::finite_entries_of<Scalar>("Prior::from_precision", "mean", detail::as_matrix(mean), precision.rows());
    penalty.mean.assign(values.begin(), values.end());
    return of(detail::GivenPrior{std::move(penalty)});
  }

  /// For smooth splines: the differences of this order between neighbouring coefficients are N(0, `spread`).
  /// Order 2 leaves straight runs of coefficients free. They wrap round for a periodic spline, and skip an intercept.
  [[nodiscard]] static Prior differences(Index order, Spread spread = Variance{1}) {
    if (order < 1 || order > 8) detail::refuse_shape("Prior::differences", {"order is ", order, " but must be 1 to 8"});
    return of(detail::DifferencePrior{{}, spread.precision<detail::Real>(), order});
  }

  /// A shape for a prior whose scale is learned. It shrinks each feature in units of its own standard deviation over
  /// the data, and a polynomial about their centre, and leaves the constant flat. So no unit or origin changes the fit.
  [[nodiscard]] static Prior standardized() { return of(detail::StandardizedPrior{}); }

  /// Independent priors, one for each part of a `concat`, in order; a `concat` within it counts as its own parts.
  /// The intercept of `with_intercept(concat(...))` is in no part, and is flat.
  [[nodiscard]] static Prior blocks(const std::vector<Prior>& parts) {
    detail::BlockPrior kind;
    for (const Prior& part : parts) kind.blocks.push_back(part.state_);
    return of(std::move(kind));
  }

  /// No preference at all, for any number of features.
  [[nodiscard]] static Prior flat() { return of(detail::IsotropicPrior{0}); }

  /// A copy that leaves the basis's constant unpenalised, so that shifting y shifts the fit and nothing else.
  /// The other coefficients keep their marginal prior. A model refuses it if its basis has no constant.
  [[nodiscard]] Prior with_flat_intercept() const {
    Prior copy = *this;
    copy.state_.make_flat({}, true);
    return copy;
  }

  /// A copy that is flat in these coefficients. The others keep their marginal prior.
  [[nodiscard]] Prior with_flat(const std::vector<Index>& coefficients) const {
    Prior copy = *this;
    copy.state_.make_flat(coefficients, false);
    return copy;
  }

 private:
  friend detail::Access;
  explicit Prior(detail::PriorRecipe recipe) : state_(std::move(recipe)) {}

  template <class Kind>
  static Prior of(Kind kind) {
    return Prior(detail::PriorRecipe::of(std::move(kind)));
  }

  detail::PriorRecipe state_;
};

/// The scalar type is the Gaussian's.
template <class Scalar, int Dim>
Prior(const MultivariateNormal<Scalar, Dim>&) -> Prior<Scalar>;

}  // namespace bayeslin
