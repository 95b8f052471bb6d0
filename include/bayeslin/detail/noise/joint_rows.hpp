// What a `FittedNoise` says of several new rows together: their joint distribution, and draws from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "bayeslin/detail/noise/fitted_noise.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

/// What makes a normal a Student-t of 1 / `reciprocal` degrees of freedom, at the quantile of a normal `z`. So one z
/// can give each row of a draw its own tails. By Wilson and Hilferty's cube, which needs a floor at few degrees of
/// freedom.
inline double t_factor_at(double z, Real reciprocal) {
  const double variance = 2 * (std::min)(static_cast<double>(reciprocal), 1.0) / 9;
  return std::pow((std::max)(1 - variance + z * std::sqrt(variance), 0.1), -1.5);
}

/// The correlations are those under the most probable noise.
BAYESLIN_DECL JointForecast FittedNoise::joint(const Rows& rows, bool with_noise, bool gaussian) const {
  const List<Forecast> marginals = with_noise ? predict(rows) : curves(rows);
  JointForecast result{Reals(rows.count), {}, 0, infinity<Real>()};
  for_each_batch(rows, rows.count, [&](const Batch& batch) {
    const JointCurve curve(batch, members_.central()[0], members_.all[0].curve);
    const Index of_curve = frame_.size() + curve.shared_sources();
    result.sources = of_curve + (with_noise ? rows.count : 0);
    result.root = List<double>(rows.count * result.sources);
    for (Index k = 0; k < of_curve; ++k) {
      List<double> z(of_curve + 1);
      z[k] = 1;
      const List<double> column = curve.at(z.data(), &z[frame_.size()]);
      for (Index i = 0; i < rows.count; ++i) result.root[i * result.sources + k] = column[i];
    }
    for (Index i = 0; i < rows.count; ++i) {
      const Forecast& own = marginals[i];
      const Scatter<Real> whole = with_noise ? own.both : own.curve;
      const Real wanted = gaussian ? whole.variance() : whole.squared_scale;
      if (!is_finite(wanted))
        refuse_value(
            rows.where,
            {"the tails of this noise are so heavy that it has no variance; use Regression, or sample_targets"});
      const Real parts = own.curve.squared_scale + (with_noise ? own.noise.squared_scale : 0);
      double* row = &result.root[i * result.sources];
      const Real norm = inner(row, row, of_curve);
      const Real factor = norm > 0 && parts > 0 ? std::sqrt(own.curve.squared_scale / parts * wanted / norm) : 0;
      for (Index k = 0; k < of_curve; ++k) row[k] = static_cast<double>(factor * row[k]);
      if (with_noise && parts > 0)
        row[of_curve + i] = static_cast<double>(std::sqrt(own.noise.squared_scale / parts * wanted));
      result.mean[i] = own.mean;
      if (!gaussian) result.dof = (std::min)(result.dof, whole.dof);
    }
  });
  return result;
}

BAYESLIN_DECL void FittedNoise::draw(const Rows& rows, const List<CoefficientDraw>& draws, const Chance& chance,
                                     bool with_noise, FunctionRef<void(Index, Index, Real)> use) const {
  const bool has_noises = with_noise && !parts_.scales.empty();
  const bool is_doubted = !members_.doubted().empty();
  const List<Forecast> scaled = has_noises ? predict(rows) : is_doubted ? curves(rows) : List<Forecast>();
  const List<Voice>& voices = members_.voices();
  for_each_batch(rows, parts_.process ? rows.count : 1, [&](const Batch& batch) {
    const List<double> of_doubts =
        parts_.doubts && batch.places.size() > 0 ? batch.mean_loadings(voices, overall_) : List<double>();
    for (Index k = 0; k < voices.size(); ++k) {
      const Member& member = members_.all[voices[k].member];
      const Real size = overall_.variance > 0 ? std::sqrt(member.curve.variance / overall_.variance) : 1;
      std::optional<JointCurve> curve;
      for (Index d = 0; d < draws.size(); ++d) {
        if (draws[d].member != k) continue;
        if (!curve) curve.emplace(batch, voices[k], overall_);
        List<double> shared(curve->shared_sources());
        for (double& source : shared) source = static_cast<double>(size * chance.normal());
        const List<double> doubt = of_doubts.empty() ? List<double>() : draws[d].doubt;
        List<double> z = draws[d].z;
        plain_add(z.data(), -1, doubt.data(), doubt.size());
        List<double> steps = curve->at(z.data(), shared.data());
        for (Index i = 0; !doubt.empty() && i < steps.size(); ++i)
          steps[i] += plain_dot(&of_doubts[i * z.size()], doubt.data(), z.size());
        const double luck = doubted_at(batch) > 0 ? chance.normal() : 0;
        for (Index i = 0; i < steps.size(); ++i) {
          const Index row = batch.rows.rows[i];
          if (doubted_at(batch) > 0) steps[i] *= t_factor_at(luck, scaled[row].doubt);
          const Real own = !with_noise ? 0
                           : !has_noises
                               ? draws[d].scale * size * std::sqrt(member.white)
                               : std::sqrt(scaled[row].noise.squared_scale) * chance.t_factor(scaled[row].noise.dof);
          use(d, row, curve->means[i] + draws[d].scale * steps[i] + (own != 0 ? own * chance.normal() : 0));
        }
      }
    }
  });
}

#endif

}  // namespace bayeslin::detail
