// Bayes' rule over a finite set: of hypotheses, or of fitted models.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <vector>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/fit/comparable.hpp"

namespace bayeslin {
namespace detail {

/// prior times likelihood, normalised. Logarithms are taken from the largest first, so their size costs no digits.
template <class Scalar>
Vector<Scalar> bayes_rule(Where where, const List<Real>& log_likelihoods, List<Real> priors) {
  if (priors.empty()) refuse_shape(where, {"there is nothing to choose between"});
  Index best = -1;
  for (Index k = 0; k < priors.size(); ++k) {
    const Real value = log_likelihoods[k];
    if (is_nan(value) || (!is_finite(value) && value > 0))
      refuse_value(where, {"log_likelihoods(", k, ") is ", value, " but must be finite or minus infinity"});
    if (!is_finite(priors[k]) || priors[k] < 0)
      refuse_value(where, {"priors(", k, ") is ", priors[k], " but must be finite and not negative"});
    if (!is_finite(value)) priors[k] = 0;
    if (priors[k] > 0 && (best < 0 || value > log_likelihoods[best])) best = k;
  }
  if (best < 0) refuse_value(where, {"every alternative has prior 0 or likelihood 0"});
  Real total = 0;
  for (Index k = 0; k < priors.size(); ++k) {
    if (priors[k] > 0) priors[k] *= std::exp(log_likelihoods[k] - log_likelihoods[best]);
    total += priors[k];
  }
  Vector<Scalar> posterior(priors.size());
  for (Index k = 0; k < priors.size(); ++k) posterior(k) = static_cast<Scalar>(priors[k] / total);
  return posterior;
}

/// @param fits a range of fits, or of candidates.
template <class Scalar, class Fits>
Vector<Scalar> compare(const Fits& fits, const List<Real>& priors) {
  const List<Candidate> candidates(fits.begin(), fits.end());
  bool alike = true;
  bool seasonal = true;
  Index training_rows = 0;  // The fewest that would determine the noise and the flat coefficients of any of them.
  for (Index k = 0; k < candidates.size(); ++k) {
    candidates[k].check_against(candidates[0], k);
    alike = alike && candidates[k].is_flat_like(candidates[0]);
    seasonal = seasonal && candidates[k].evidence_by_departures();
    training_rows = (std::max)(training_rows, candidates[k].flat() + 1);
  }
  if (!alike && candidates[0].count() <= static_cast<Real>(training_rows)) {
    refuse_value(
        Candidate::where,
        {Because::too_few_rows, "comparing a fit that has ", training_rows - 1, " flat coefficients needs at least ",
         training_rows + 1, " observations, but there are ", candidates[0].count(), "; leave it out, or add data"});
  }
  List<Real> log_evidences;
  for (const Candidate& candidate : candidates)
    log_evidences.push_back(alike ? candidate.log_evidence()
                                  : candidate.fractional_log_evidence(static_cast<Real>(training_rows)));
  // Where all have a season, that an input has the same pattern is no sign of an effect.
  for (Index k = 0; seasonal && k < candidates.size(); ++k) log_evidences[k] += *candidates[k].evidence_by_departures();
  return bayes_rule<Scalar>(Candidate::where, log_evidences, priors);
}

}  // namespace detail

/// p(k | data), proportional to `priors(k)` exp(`log_likelihoods(k)`). The priors need not sum to 1.
/// @throws std::domain_error for a NaN, a negative prior, or if every alternative is impossible.
template <class Values, class Priors, detail::IfData<Values, Priors> = 0>
[[nodiscard]] Vector<detail::Floating<detail::EntryType<Values>>> posterior_probabilities(const Values& log_likelihoods,
                                                                                          const Priors& priors) {
  const char* where = "posterior_probabilities";
  const Index size = detail::as_matrix(log_likelihoods).size();
  return detail::bayes_rule<detail::Floating<detail::EntryType<Values>>>(
      where, detail::entries_of(where, "log_likelihoods", detail::as_matrix(log_likelihoods), size),
      detail::entries_of(where, "priors", detail::as_matrix(priors), size));
}

/// The same with equal priors.
template <class Values, detail::IfData<Values> = 0>
[[nodiscard]] Vector<detail::Floating<detail::EntryType<Values>>> posterior_probabilities(
    const Values& log_likelihoods) {
  return posterior_probabilities(log_likelihoods, Vector<double>::Ones(detail::as_matrix(log_likelihoods).size()));
}

/// The posterior probability of each model, by its evidence. No unit or origin changes it. Where the priors are flat in
/// different functions, as for polynomials of several degrees, it is by fractional Bayes factors.
/// @throws std::domain_error unless the fits are of the same data.
template <class Fit, class Priors, detail::IfData<Priors> = 0>
[[nodiscard]] Vector<typename Fit::Scalar> model_probabilities(const std::vector<Fit>& fits, const Priors& priors) {
  return detail::compare<typename Fit::Scalar>(
      fits, detail::entries_of(detail::Candidate::where, "priors", detail::as_matrix(priors),
                               static_cast<Index>(fits.size())));
}

/// The same with equal priors.
template <class Fit>
[[nodiscard]] Vector<typename Fit::Scalar> model_probabilities(const std::vector<Fit>& fits) {
  return model_probabilities(fits, Vector<double>::Ones(static_cast<Index>(fits.size())));
}

/// The same for fits of any types, in braces: `model_probabilities({line, seasonal}, priors)`.
template <class Scalar = double, class Priors, detail::IfData<Priors> = 0>
[[nodiscard]] Vector<Scalar> model_probabilities(std::initializer_list<detail::Candidate> fits, const Priors& priors) {
  return detail::compare<Scalar>(fits, detail::entries_of(detail::Candidate::where, "priors", detail::as_matrix(priors),
                                                          static_cast<Index>(fits.size())));
}

/// The same with equal priors.
template <class Scalar = double>
[[nodiscard]] Vector<Scalar> model_probabilities(std::initializer_list<detail::Candidate> fits) {
  return model_probabilities<Scalar>(fits, Vector<Scalar>::Ones(static_cast<Index>(fits.size())));
}

}  // namespace bayeslin
