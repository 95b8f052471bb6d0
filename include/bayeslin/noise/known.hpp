/// @file
/// Noise whose covariance is given.
#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/known_process.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"
#endif

namespace bayeslin {

/// Noise of a given covariance between the rows, in the units of y squared. Nothing about it is learned, so intervals
/// are Gaussian. Weights w divide entry (i, j) by the root of w_i w_j.
///
/// A prediction is of the curve alone: its aleatoric variance is 0. `noise_parameters()` has "typical sd", the root of
/// the mean variance. A fit takes O(N^3) time and O(N^2) memory.
class KnownNoise {
 public:
  /// For as many rows as `covariance` has, at most `max_features`.
  /// @throws std::domain_error unless it is finite and symmetric with a positive diagonal. A fit throws if it is not
  /// positive definite.
  template <class Derived>
  explicit KnownNoise(const Eigen::MatrixBase<Derived>& covariance) {
    const char* where = "KnownNoise";
    detail::Triangle lower{covariance.rows(), {}};
    detail::check_dimension(where, "the size of covariance", lower.size);
    detail::check_shape(where, "covariance", covariance, lower.size, lower.size);
    const auto& given = detail::sliceable(covariance);
    detail::check_finite(where, "covariance", given);
    const auto at = [&](Index i, Index j) { return static_cast<detail::Real>(given.coeff(i, j)); };
    const detail::Real tolerance = std::sqrt(detail::epsilon<detail::Floating<typename Derived::Scalar>>);
    for (Index i = 0; i < lower.size; ++i) {
      if (at(i, i) <= 0)
        detail::refuse_value(where, {"covariance(", i, ", ", i, ") is ", at(i, i), " but must be positive"});
      for (Index j = 0; j <= i; ++j) {
        if (std::abs(at(i, j) - at(j, i)) > tolerance * std::sqrt(at(i, i)) * std::sqrt(at(j, j)))
          detail::refuse_value(where, {"covariance is not symmetric: (", i, ", ", j, ") is ", at(i, j), " but (", j,
                                       ", ", i, ") is ", at(j, i)});
        lower.entries.emplace_back(static_cast<double>((at(i, j) + at(j, i)) / 2));
      }
    }
    covariance_ = detail::share_unseen<const detail::Triangle>(std::move(lower));
  }

  /// Independent noise, of this standard uncertainty in each row, in O(N) time and memory. Beside a `GroupedNoise` or a
  /// `SerialNoise` it adds to what those learn.
  /// @throws std::domain_error unless each is finite and positive.
  template <class Values = detail::Braces, detail::IfData<Values> = 0>
  [[nodiscard]] static KnownNoise independent(const Values& uncertainties) {
    const char* where = "KnownNoise::independent";
    const auto& given = detail::as_matrix(uncertainties);
    KnownNoise noise;
    noise.spreads_ = detail::share_unseen<const detail::List<double>>(
        detail::finite_entries_of<double>(where, "uncertainties", given, given.size()));
    for (Index i = 0; i < given.size(); ++i) {
      if (const double u = (*noise.spreads_)[i]; u <= 0)
        detail::refuse_value(where, {"uncertainties(", detail::Place{i}, ") is ", u, " but must be positive"});
    }
    return noise;
  }

  /// A copy that adds a white noise of learned size, "excess sd", for scatter that the uncertainties do not explain. A
  /// prediction's aleatoric variance is that excess.
  /// @throws std::invalid_argument unless this is `independent`.
  [[nodiscard]] KnownNoise with_excess() const {
    if (covariance_) detail::refuse_shape("KnownNoise::with_excess", {"this needs KnownNoise::independent"});
    KnownNoise copy = *this;
    copy.learn_ = detail::learn_shared;
    return copy;
  }

 private:
  friend detail::Access;

  KnownNoise() = default;

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    using Rank = detail::NoiseTerms::Rank;
    if (covariance_ == nullptr && spreads_ == nullptr) detail::refuse_moved_from();
    const auto terms = detail::copy_of(others);
    detail::NoiseTerms::require_first("KnownNoise", terms->known || terms->covariance);
    terms->covariance = covariance_;
    terms->known = spreads_;
    terms->excess = learn_ != detail::learn_known;
    terms->add("KnownNoise", learn_ == detail::learn_known ? Rank::known : Rank::shared, learn_, {});
    return terms;
  }

  std::shared_ptr<const detail::Triangle> covariance_;
  std::shared_ptr<const detail::List<double>> spreads_;
  detail::NoiseTerms::Method learn_ = detail::learn_known;
};

}  // namespace bayeslin
