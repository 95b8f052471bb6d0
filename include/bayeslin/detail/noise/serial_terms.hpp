// The terms of a series as a function of their parameters.
//
// Each term is sized by the variance that it has over the span of the data. theta holds the logarithms of the learned
// ones: over the first, whose place s2 takes, or over a typical variance if any term is fixed. Then come the logarithms
// of the time scale, and of the cycle's time scale and frequency.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/grouping.hpp"
#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/noise/transition.hpp"
#include "bayeslin/detail/search/whitening.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

class SerialTerms {
  using Term = SerialSettings;

 public:
  static constexpr Real gone = 200;  // So far below the rest, in theta, that a size counts as 0.

  /// @param typical the variance of the residuals of a white fit, which matters only if `has_known` or a term is fixed.
  SerialTerms(SerialSettings chosen, double unit, double mean_weight, Real typical, bool has_known)
      : settings(std::move(chosen)),
        span(unit),
        season{static_cast<double>(settings.period), unit},
        mean_weight_(mean_weight) {
    Real largest_fixed = 0;
    for (Index k = 0; k < Term::terms; ++k) {
      if (settings.variances[k] < 0) learned_.push_back(k);
      largest_fixed = (std::max)(largest_fixed, settings.variances[k] / per_size(k, span));
    }
    if (largest_fixed > 0 || has_known)  // Rounded as a saved fit holds it.
      known_variance = square(Real{static_cast<double>(std::sqrt((std::max)(typical, largest_fixed * mean_weight_)))});
  }

  /// An offset comes back if the series can, and wanders if that can.
  static void add_offset(SerialSettings& settings) {
    Reals& terms = settings.variances;
    if (terms[Term::exponential] != 0) terms[Term::offset] = Term::learned;
    if (terms[Term::exponential] == 0 || terms[Term::walk] != 0) terms[Term::offset_walk] = Term::learned;
  }

  static SerialTerms load(const Record& record, double mean_weight, double span) {
    const List<double>& sds = record.get("terms");
    SerialSettings settings{static_cast<Index>(std::clamp(record.number("column"), -1.0, 1e9))};
    Record::require(sds.size() <= Term::terms && std::count(sds.begin(), sds.end(), 0) < sds.size(), "terms");
    for (Index k = 0; k < sds.size(); ++k) settings.variances[k] = sds[k] < 0 ? sds[k] : square(Real{sds[k]});
    settings.time_scale = record.number("time_scale");
    if (record.has("period")) settings.period = record.number("period");
    if (record.has("within")) settings.within = record.indices("within");
    Record::require(span > 0 && settings.time_scale != 0, "span");
    SerialTerms terms(settings, span, mean_weight, 0, false);
    terms.known_variance = square(Real{record.number("known_sd")});
    if (record.has("first_step")) terms.first_step = record.number("first_step");
    terms.season.load(record);
    Record::require(terms.learned_.size() >= terms.first_free(), "terms");
    return terms;
  }

  void save(Record& record) const {
    record.put("column", static_cast<Real>(settings.column));
    record.put("time_scale", settings.time_scale);
    record.put("known_sd", std::sqrt(known_variance));
    const Index count = has_offset() ? Term::terms : has(Term::detail) ? Term::offset : Term::detail;
    for (Index k = 0; k < count; ++k) {
      const Real variance = settings.variances[k];
      record.numbers["terms"].push_back(static_cast<double>(variance < 0 ? variance : std::sqrt(variance)));
    }
    record.put("span", span);
    record.put("first_step", first_step);
    record.put("period", settings.period);
    season.save(record);
    record.put_indices("within", settings.within);
  }

  /// Sets the priors and the ranges of the search, from a `short_gap` and the `whole_range` of so many times.
  void measure(Where where, double short_gap, double whole_range, Index rows) {
    steps_ = std::max<Real>(0, -std::log(Real{short_gap}));
    bursts_ = steps_ + std::log(whole_range) > std::log(static_cast<Real>(rows)) + 2;
    if (settings.period == 0) return;
    const Real shown = settings.period / (2 * short_gap * span) + 0.1L;
    if (shown < 1)
      refuse_value(where, {"the period of the season is ", settings.period, ", but times that are ", short_gap * span,
                           " apart cannot show one under twice that; give it in the units of the times"});
    const auto steps = static_cast<double>(std::min<Real>(settings.period / (short_gap * span), Season::most_steps));
    season.steps = std::abs(steps - std::round(steps)) < past_rounding * steps ? std::round(steps) : steps;
    season.harmonics = static_cast<Index>(std::min<Real>(shown, Season::most_harmonics));
  }

  [[nodiscard]] List<Parameter> parameters() const {
    List<Parameter> all;
    // Where the times come in bursts, a walk may suit the steps within them, and so be vast over the span. That
    // summit may also hide one with no walk.
    for (Index k = first_free(); k < learned_.size(); ++k) {
      all.push_back({0, -farthest, farthest, 3});
      if (bursts_ && (learned_[k] == Term::walk || learned_[k] == Term::slope_walk))
        all.back().other_starts.assign({(std::min)(steps_, farthest), -farthest / 2});
    }
    // A time scale is most probably between a short gap and the span.
    const int strides = (std::max)(2, static_cast<int>(steps_ / 4.5L + 0.5L));
    const Parameter time{-steps_ / 2, -steps_ - 6, 12, std::max<Real>(1, steps_ / (2 * strides)), strides};
    if (learns_time_scale()) all.push_back(time);
    // Within a burst, a memory of a few gaps may hide one of twenty that has white noise beside it.
    if (learns_time_scale() && bursts_) all.back().other_starts.assign({1 - steps_, 3 - steps_});
    if (!has(Term::cycle)) return all;
    all.push_back({time.start, time.lower, time.upper, 1, 0});
    all.push_back({highest_frequency() - 1, 0, highest_frequency(), 1, 0});
    return all;
  }

  [[nodiscard]] bool has(Index term) const { return settings.variances[term] != 0; }
  [[nodiscard]] bool has_offset() const { return has(Term::offset) || has(Term::offset_walk); }
  [[nodiscard]] Index loadings() const { return (has_offset() ? 1 : 0) + season.size(); }
  [[nodiscard]] Index shares() const { return learned_.size() - first_free(); }
  /// The place in theta of a term's size, or -1.
  [[nodiscard]] Index place_of(Index term) const {
    const Index k = std::find(learned_.begin(), learned_.end(), term) - learned_.begin();
    return k < learned_.size() ? k - first_free() : -1;
  }
  /// Whether theta can take away either the exponential term or the walk.
  [[nodiscard]] bool learns_both_levels() const {
    return place_of(Term::exponential) >= 0 && place_of(Term::walk) >= 0;
  }
  /// The place of the cycle's time scale, which its frequency follows.
  [[nodiscard]] Index cycle_place() const { return shares() + (learns_time_scale() ? 1 : 0); }
  /// Whether this place is of a time scale or a frequency whose term has no size.
  [[nodiscard]] bool is_idle(Index place, const Real* theta) const {
    if (place < shares()) return false;
    const Reals size = sizes(theta);
    return place < cycle_place() ? !decays(size) : size[Term::cycle] == 0;
  }
  /// Those of the cycle in the span.
  [[nodiscard]] double periods(const Real* theta) const { return variances(theta).cycle_frequency / (2 * pi<double>); }
  /// Whether the cycle is just one of the two lowest harmonics of the season. A search finds such a one only by chance.
  [[nodiscard]] bool repeats_season(const Real* theta) const {
    const SerialVariances q = variances(theta);
    const double harmonic = season.period / span * periods(theta);
    return q.cycle > 0 && season.period > 0 && q.cycle_time_scale > season.period / span &&
           (std::min)(std::abs(harmonic - 1), std::abs(harmonic - 2)) * span < 0.5 * season.period;
  }
  /// The logarithms of a short gap, and of the frequency at which such steps alternate.
  [[nodiscard]] Real log_gap() const { return -steps_; }
  [[nodiscard]] Real highest_frequency() const { return steps_ + std::log(pi<Real>); }

  /// The shares of the terms are Dirichlet(1/2), which for two is a half-Cauchy ratio of their spreads. The frequency
  /// of a cycle is uniform, and so is the choice of each detail of a season.
  [[nodiscard]] Real log_prior(const Real* theta) const {
    const Reals size = sizes(theta);
    Real sum = 0;
    Real present = 0;
    for (const Index k : learned_) {
      if (size[k] == 0) continue;
      if (k == Term::white && usual_known >= 0) {
        sum += log_variance_prior(size[k] / std::max<Real>(usual_known / known_variance, 1e-11L));
        continue;
      }
      sum += known_variance > 0 ? log_half_cauchy(std::log(size[k])) : std::log(size[k] / pi<Real>) / 2;
      ++present;
    }
    if (known_variance == 0) sum += log_gamma(present / 2);
    const Real spread = std::max<Real>(1, steps_ / 3);
    const auto of_time = [&](Real t) {
      return -(square((t + steps_ / 2) / spread) + log_two_pi<Real>) / 2 - std::log(spread);
    };
    if (learns_time_scale() && decays(size)) sum += of_time(theta[shares()]);
    if (size[Term::cycle] > 0) sum += of_time(theta[cycle_place()]) + theta[cycle_place() + 1] - highest_frequency();
    return sum - static_cast<Real>(season.details.size()) * season.cost();
  }

  /// The number of variances that could be 0.
  [[nodiscard]] Index removable() const { return shares() > 0 ? learned_.size() : 0; }

  /// Sets one to 0. The later terms go first, so that of two that look alike the simpler stays.
  void remove(Index k, Real* theta) const {
    const Index place = shares() - 1 - k;
    if (keeps_white && learned_[learned_.size() - 1 - k] == Term::white) return;
    if (place >= 0) theta[place] -= 2 * gone;
    for (Index i = 0; place < 0 && i < shares(); ++i) theta[i] += gone;
  }

  /// As `LatentProcess::revive`. A weighed term that is absent stays so.
  Real revive(Real* theta) const {
    const Reals given = sizes(theta);
    const Real top = shares() > 0 ? std::max<Real>(*std::max_element(theta, theta + shares()), 0) : 0;
    const Real kept = std::min<Real>(top, 16);
    for (Index k = 0; k < shares(); ++k) theta[k] = (std::max)(theta[k] - (top - kept), std::min<Real>(kept - 12, 0));
    for (const Index term : learned_) {
      if (settings.variances[term] == Term::weighed && given[term] == 0) theta[place_of(term)] = -gone;
    }
    return kept;
  }

  /// The variance of each term over the span. Unless s2 is known, they sum to 1.
  [[nodiscard]] Reals sizes(const Real* theta) const {
    Reals logs(first_free());
    logs.append(theta, theta + shares());
    const Real top = known_variance > 0 ? 0 : *std::max_element(logs.begin(), logs.end());
    Reals size(Term::terms);
    Real total = 0;
    for (Index i = 0; i < learned_.size(); ++i)
      total += size[learned_[i]] = logs[i] - top < -gone / 2 ? 0 : std::exp(logs[i] - top);
    for (Index k = 0; k < size.size(); ++k) {
      if (known_variance == 0) size[k] /= total;
      if (settings.variances[k] > 0)
        size[k] = settings.variances[k] / per_size(k, span) * mean_weight_ / known_variance;
    }
    return size;
  }

  /// The share of s2 that would stay if something else explained the season.
  [[nodiscard]] Real unseasonal_share(const Real* theta) const {
    const Reals size = sizes(theta);
    return known_variance > 0 ? 1 : (std::max)(std::accumulate(&size[0], &size[Term::season], Real{0}), 1e-3L);
  }

  /// In units of s2 over the mean weight, so that the scale of the weights does not matter.
  [[nodiscard]] SerialVariances variances(const Real* theta) const {
    const Reals size = sizes(theta);
    const auto each = static_cast<double>(std::max<Index>(season.harmonics, 1));
    const auto term = [&](Index k) { return static_cast<double>(size[k] * per_size(k, 1)); };
    SerialVariances q{term(Term::white), term(Term::exponential), term(Term::walk), term(Term::slope_walk),
                      term(Term::cycle)};
    q.has_offset = has_offset();
    q.offset = term(Term::offset);
    q.offset_walk = term(Term::offset_walk);
    const Real time = learns_time_scale() ? std::exp(theta[shares()]) : std::abs(settings.time_scale) / span;
    q.time_scale = static_cast<double>((std::max)(time, 1e-300L));
    if (has(Term::cycle)) {
      q.cycle_time_scale = static_cast<double>(std::exp(theta[cycle_place()]));
      q.cycle_frequency = static_cast<double>(std::exp(theta[cycle_place() + 1]));
    }
    q.season.resize(2 * season.harmonics, term(Term::season) / each);
    q.drifts.resize(2 * season.harmonics, term(Term::drift) / each);
    q.season.resize(q.season.size() + season.profiles.size(), 1);
    q.drifts.resize(q.season.size());
    for (const Detail& one : season.details) {
      q.season.emplace_back(term(Term::detail) * one.variance);
      q.drifts.emplace_back(term(Term::detail_drift) * one.variance);
    }
    return q;
  }

  void describe(const Real* theta, Real s2, LearnedNoise& noise) const {
    const std::array names{settings.column >= 0 ? "white sd" : "excess sd",
                           "exponential sd",
                           "random walk sd",
                           "slope walk sd",
                           "cycle sd",
                           "season sd",
                           "season drift sd",
                           "season detail sd",
                           "season detail drift sd",
                           "offset sd",
                           "offset walk sd"};
    const Reals size = sizes(theta);
    const SerialVariances q = variances(theta);
    for (Index k = 0; k < Term::terms; ++k) {
      if (!has(k) || (settings.variances[k] == Term::weighed && size[k] == 0)) continue;
      const Real variance = s2 / mean_weight_ * size[k] * per_size(k, span);
      noise.parameters.push_back({names.data()[k], std::sqrt(variance)});
      if (k <= Term::exponential || k == Term::cycle || k == Term::offset) noise.variance += variance;
      if (k == Term::exponential) noise.parameters.push_back({"time scale", q.time_scale * span});
      if (k == Term::detail) noise.parameters.push_back({"season details", static_cast<Real>(season.details.size())});
      if (k == Term::drift && !season.profiles.empty())
        noise.parameters.push_back({"season profiles", static_cast<Real>(season.profiles.size())});
      if (k != Term::cycle) continue;
      noise.parameters.push_back({"cycle time scale", q.cycle_time_scale * span});
      noise.parameters.push_back({"cycle period", 2 * pi<Real> * span / q.cycle_frequency});
    }
  }

  SerialSettings settings;
  double span;  // The unit of time.
  Season season;
  double first_step = 0;     // As `Timeline` has it, once that is known.
  Real known_variance = 0;   // s2, or 0 if it is learned.
  Real usual_known = -1;     // The median variance that is known of a row, if any is.
  bool keeps_white = false;  // Whether something else needs the white term to have a size.

 private:
  static constexpr Real farthest = 30;  // In theta.

  [[nodiscard]] static bool decays(const Reals& size) { return size[Term::exponential] + size[Term::offset] > 0; }
  [[nodiscard]] bool learns_time_scale() const { return has(Term::exponential) && settings.time_scale < 0; }
  [[nodiscard]] Index first_free() const { return known_variance > 0 ? 0 : 1; }

  /// The variance of term k for each unit of its size, where the span is T. About its mean a walk has the variance
  /// q T / 6, and about its line a walk of the slope has q T^3 / 420.
  [[nodiscard]] Real per_size(Index k, Real t) const {
    if (k == Term::walk || k == Term::drift || k == Term::detail_drift || k == Term::offset_walk) return 6 / t;
    return k == Term::white ? mean_weight_ : k == Term::slope_walk ? 420 / (t * t * t) : 1;
  }

  double mean_weight_;
  List<Index> learned_;  // The terms whose variance is.
  Real steps_ = 0;       // The log of the span over a short gap.
  bool bursts_ = false;
};

}  // namespace bayeslin::detail
