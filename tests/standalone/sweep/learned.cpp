#include "learned.hpp"

#include <algorithm>

namespace sweep {
namespace {

/// The variance under which the prior on feature j weighs as much as all the rows.
Real balanced_variance(const Problem& p, const Answers& answers, Index j) {
  Real sum = 0;
  for (Index i = 0; i < p.x.rows(); ++i) sum += std::pow(features_of(p, p.x.row(i), 0).sizes(j), 2);
  return answers.noise_variance / sum;
}

/// `variances` has one entry, or with ARD one for each feature.
RealMatrix precision_at(const Problem& p, const Reals& variances) {
  // Rounded to double, so that its products with the whole numbers of a difference penalty are exact.
  const Reals scales = variances.cwiseInverse().cast<double>().cast<Real>();
  return p.family == Family::ard ? RealMatrix(scales.asDiagonal()) : RealMatrix(scales(0) * p.precision);
}

/// The learned variances, with `share` of the balanced one in place of each that is 0.
Reals variances_of(const Problem& p, const Answers& answers, Real share) {
  Reals variances = answers.prior_variances.cast<Real>();
  for (Index k = 0; k < variances.size(); ++k) {
    if (variances(k) == 0) variances(k) = share * balanced_variance(p, answers, p.family == Family::ard ? k : 1);
  }
  return variances;
}

/// Stands for a variance of 0. Along directions that are not axes, a narrower prior would pass the rank limit.
Real negligible(const Problem& p) { return p.prior == Prior::differences ? 1e-18L : 1e-40L; }

}  // namespace

Problem at_learned_scales(const Problem& problem, const Answers& answers) {
  Problem given = problem;
  given.noise_variance = answers.noise_variance;
  given.precision = precision_at(problem, variances_of(problem, answers, negligible(problem)));
  return given;
}

Real best_gain_nearby(const Problem& p, const Answers& answers) {
  const Real noise = answers.noise_variance;
  const Reals learned = variances_of(p, answers, negligible(p));
  const RealMatrix precision = precision_at(p, learned);
  constexpr Real step = 1.02L;
  std::vector<Scales> scales{{noise, precision}, {noise * step, precision}, {noise / step, precision}};

  const Reals revived = variances_of(p, answers, 0.1L);
  for (Index k = 0; k < learned.size(); ++k) {
    const auto try_variance = [&](Real variance) {
      Reals moved = learned;
      moved(k) = variance;
      scales.push_back({noise, precision_at(p, moved)});
    };
    if (answers.prior_variances(k) == 0) {
      try_variance(revived(k));
    } else if (std::isfinite(learned(k))) {
      try_variance(learned(k) * step);
      try_variance(learned(k) / step);
    }
  }
  const std::vector<Real> values = log_evidences(p, scales);
  return *std::max_element(values.begin(), values.end()) - values[0];
}

}  // namespace sweep
