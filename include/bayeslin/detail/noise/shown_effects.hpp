// How sure a fit is of the variance of an effect, beside a t test on the few groups that show it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/batch.hpp"
#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/regression/prediction.hpp"

namespace bayeslin::detail {

class ShownEffects {
 public:
  struct Effect {
    Index grouping;
    Index which;            // 0 for the offset, and then the slopes.
    List<Index> levels;     // Those that show it.
    Real coefficients = 0;  // Those that the t test fits to them.

    [[nodiscard]] Real dof() const {
      return std::max<Real>(static_cast<Real>(levels.size()) - std::max<Real>(coefficients, 1), 1);
    }
  };

  ShownEffects(Where where, const std::shared_ptr<LatentProcess>& process, const Estimate& fit)
      : where_(where), process_(*process), members_(where, process->frame, process, fit), tails_(fit.noise.dof) {}

  /// Those of the groupings that have slopes.
  static List<Effect> of_few_levels(const LatentTerms& terms) {
    constexpr Index most_levels = 30;  // With more, the width is short by 4% at most.
    List<Effect> effects;
    for (Index g = 0; g < terms.groupings.size(); ++g) {
      const Grouping& grouping = terms.groupings[g];
      for (Index j = 0; grouping.size() > 1 && j < grouping.size(); ++j) {
        List<Index> levels = j == 0 ? index_range(0, grouping.levels.size()) : grouping.sloped_levels[j - 1];
        const auto is_far = [&](Index level) { return grouping.is_far(level); };
        levels.erase(std::remove_if(levels.begin(), levels.end(), is_far), levels.end());
        if (levels.size() > 1 && levels.size() <= most_levels) effects.push_back({g, j, std::move(levels)});
      }
    }
    return effects;
  }

  /// Of its 95% interval.
  [[nodiscard]] Real log_width(Scatter<Real> of) const {
    return std::log(of.squared_scale) / 2 + std::log(half_width(where_, 0.95L, of.dof));
  }

  /// That of an interval whose variance is s2.
  [[nodiscard]] Real log_width_of_noise() const {
    ScaleMixture variances;
    for (const Voice& voice : members_.each()) variances.add(voice.weight, members_.all[voice.member].curve.variance);
    return log_width(variances.matched(tails_));
  }

  /// Raises s2 until that is `least`, and returns the factor.
  double keep_noise(Real least) {
    const auto factor = static_cast<double>(std::exp(2 * std::max<Real>(least - log_width_of_noise(), 0)));
    members_.scale_mixture(factor);
    return factor;
  }

  /// For the one of these whose 95% interval falls furthest short of the t test's, if that is by 3%.
  [[nodiscard]] std::optional<PriorTilts::OfVariance> remedy(const List<Effect>& effects) const {
    Shortfall worst{};
    for (const Effect& effect : effects) {
      if (const Shortfall own = shortfall(effect); own.log_width > worst.log_width) worst = own;
    }
    return worst.log_width < 0.03L ? std::nullopt : std::optional(worst.remedy);
  }

 private:
  struct Shortfall {
    Real log_width;  // Of the t test's 95% interval over the posterior's.
    PriorTilts::OfVariance remedy;
  };

  [[nodiscard]] Batch batch_of(const Effect& effect) const {
    return {RowTable(process_.frame.size() + 2),
            process_.terms().places_of(effect.grouping, effect.which, effect.levels)};
  }

  /// The values of an effect as one voice has them, less `centring` times their mean.
  [[nodiscard]] List<Predicted> values(const Batch& batch, const Voice& voice, double centring) const {
    const Index count = batch.places.size();
    const Index width = batch.rows.width;
    auto [rows, shared] = batch.explained_apart(voice, 0, count);
    List<double> sum(width);
    const double share = centring / static_cast<double>(count);
    const double common = centring > 0 ? share * batch.explain_sum(voice, sum.data()) : 0;
    const double kept =
        common > 0 ? (std::max)(1 - common / std::accumulate(shared.begin(), shared.end(), 0.0), 0.0) : 1;
    List<Predicted> all;
    for (Index i = 0; i < count; ++i) {
      plain_add(&rows[i * width], -share, sum.data(), width);
      all.push_back(members_.predicted(voice, &rows[i * width], kept * shared[i], 0));
    }
    return all;
  }

  /// The `log_width` of the doubt about its values, for each coefficient. Under the t test, that is the doubt about a
  /// new one. If it has several, the values are taken about their mean, whose own doubt would hide a lack in the
  /// others'.
  [[nodiscard]] Real log_width_of_values(const Effect& effect) const {
    const Index count = effect.levels.size();
    const double centring = effect.coefficients > 1.5L ? 1 : 0;
    const Batch batch = batch_of(effect);
    List<Predicted> all;
    for (const Voice& voice : members_.voices()) {
      const List<Predicted> own = values(batch, voice, centring);
      all.append(own.begin(), own.end());
    }
    Real squares = 0;
    for (Index i = 0; i < count; ++i)
      squares += std::exp(2 * log_width(members_.mixed(members_.voices(), &all[i], count, tails_, true).curve));
    return std::log(squares / std::max<Real>(effect.coefficients - centring, 1e-9L)) / 2;
  }

  /// The sample variance of its most probable values.
  [[nodiscard]] Real observed_variance(const Effect& effect) const {
    Real squares = 0;
    for (const Predicted& value : values(batch_of(effect), members_.central()[0], 1)) squares += square(value.mean);
    return squares / effect.dof();
  }

  [[nodiscard]] Shortfall shortfall(const Effect& effect) const {
    const LatentTerms& terms = process_.terms();
    const Index place = terms.theta_of(effect.grouping) + effect.which;
    ScaleMixture variances;
    for (const Voice& voice : members_.each()) {
      const Member& member = members_.all[voice.member];
      variances.add(voice.weight, member.curve.variance * std::exp(member.point.theta[place]) / terms.mean_weight);
    }
    const Scatter<Real> found = variances.matched(tails_);
    const Scatter<Real> due{observed_variance(effect), effect.dof()};
    if (found.squared_scale == 0 || due.squared_scale == 0) return {};
    // Where the other effects seem to tell the coefficients too, it goes further, but only by about what the loss of
    // one degree of freedom would cost.
    const Real allowed = log_width(found) - 1.2L / (std::max)(due.dof, 2.0L);
    const Real lacking = log_width(due) - std::clamp(log_width_of_values(effect), allowed, log_width(found));
    // A power a moves the mean of the log variance by a times its variance, and the tail about as far again. It aims a
    // little high, to save a round.
    const Real doubt = trigamma(static_cast<double>((std::min)(found.dof, 1.5L * due.dof) / 2));
    const Real usual = std::log(due.squared_scale * terms.mean_weight / members_.all[0].curve.variance);
    const Real of_noise = -std::log(terms.groupings[effect.grouping].typical_size);  // In the mean of a group.
    return {lacking, {place, (lacking + 0.02L) / doubt, of_noise, (std::max)(usual, of_noise) + 2.5L}};
  }

  Where where_;
  const LatentProcess& process_;
  Members members_;
  TailTable tails_;
};

}  // namespace bayeslin::detail
