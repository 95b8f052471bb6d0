/// @file
/// Noise that is correlated in time.
#pragma once

#include <initializer_list>
#include <memory>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/shared_fit.hpp"
#endif

namespace bayeslin {

/// The terms that `SerialNoise` adds up. Each is listed with its names in `noise_parameters()`.
enum class SerialTerm {
  white,            ///< Independent from row to row: "white sd". Weights divide its variance.
  exponential,      ///< Of correlation exp(-|t - t'| / T), which is AR(1): "exponential sd", and T as "time scale".
  random_walk,      ///< A level that wanders: "random walk sd", that of its change in one unit of time.
  integrated_walk,  ///< A slope that wanders: "slope walk sd", that of its change in one unit of time.
  cycle,  ///< Of correlation exp(-|t - t'| / T) cos(2 pi (t - t') / P): "cycle sd", "cycle time scale", "cycle period".
};

/// Noise that lingers from one time to the next. The times may have any spacing and order, with gaps and ties.
///
/// A prediction conditions on the rows nearby, and widens with its distance from them. Its epistemic variance is that
/// of the curve and the lingering terms together, and its aleatoric variance is the white term's. The fit's
/// `noise_variance()` is that of the white and exponential terms.
class SerialNoise {
 public:
  /// With the times in this column of x. It has the first three terms, and weighs the other two by the evidence.
  /// @throws std::invalid_argument for a negative column.
  explicit SerialNoise(Index column)
      : SerialNoise(column, {SerialTerm::white, SerialTerm::exponential, SerialTerm::random_walk}) {
    variance_of(SerialTerm::integrated_walk) = variance_of(SerialTerm::cycle) = detail::SerialSettings::weighed;
  }

  /// With just these terms, all learned.
  /// @throws std::invalid_argument if there are none.
  SerialNoise(Index column, std::initializer_list<SerialTerm> terms) {
    settings_.column = detail::checked_column("SerialNoise", column);
    detail::check_at_least("SerialNoise", "the number of terms", static_cast<Index>(terms.size()), 1);
    for (const SerialTerm term : terms) variance_of(term) = detail::SerialSettings::learned;
  }

  /// A copy that has this term too, and learns it.
  [[nodiscard]] SerialNoise with(SerialTerm term) const {
    SerialNoise copy = *this;
    copy.variance_of(term) = detail::SerialSettings::learned;
    return copy;
  }

  /// A copy that has this term at a fixed spread.
  [[nodiscard]] SerialNoise with(SerialTerm term, Spread spread) const {
    SerialNoise copy = *this;
    copy.variance_of(term) = detail::square<detail::Real>(spread.std_dev<double>());
    return copy;
  }

  /// A copy whose exponential term has this time scale. For AR(1) at steps of 1 it is -1 / log(phi).
  /// @throws std::invalid_argument if there is no such term, std::domain_error unless `time` is positive.
  [[nodiscard]] SerialNoise with_time_scale(double time) const {
    const char* where = "SerialNoise::with_time_scale";
    detail::check_positive(where, "time", time);
    SerialNoise copy = *this;
    if (copy.variance_of(SerialTerm::exponential) == 0)
      detail::refuse_shape(where, {"there is no exponential term; add it first"});
    copy.settings_.time_scale = time;
    return copy;
  }

  /// A copy with a pattern that repeats after `period`, and may drift: "season sd", and "season drift sd" for its
  /// change in one unit of time. It has as many harmonics as the spacing of the times can show, up to 6, and such
  /// peaks, edges and growth as the rows call for: "season details", with "season detail sd" and "season detail drift
  /// sd".
  /// @throws std::domain_error unless the period is positive.
  [[nodiscard]] SerialNoise with_season(double period) const {
    detail::check_positive("SerialNoise::with_season", "period", period);
    SerialNoise copy = *this;
    static_cast<void>(copy.variance_of(SerialTerm::white));
    copy.settings_.period = period;
    for (const Index term : {detail::SerialSettings::season, detail::SerialSettings::drift})
      copy.settings_.variances[term] = detail::SerialSettings::learned;
    return copy;
  }

  /// A copy with a series for each label in this column of x. They are independent, and share their parameters.
  [[nodiscard]] SerialNoise within(Index column) const {
    SerialNoise copy = *this;
    detail::add_column("SerialNoise::within", copy.settings_.within, column, detail::index_range(settings_.column, 1));
    return copy;
  }

 private:
  friend detail::Access;

  detail::Real& variance_of(SerialTerm term) {
    if (settings_.variances.empty()) detail::refuse_moved_from();
    const auto place = static_cast<Index>(term);
    if (place < 0 || place >= settings_.variances.size())
      detail::refuse_shape("SerialNoise", {place, " is no SerialTerm"});
    return settings_.variances[place];
  }

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    if (settings_.variances.empty()) detail::refuse_moved_from();
    const auto terms = detail::copy_of(others);
    detail::NoiseTerms::require_first("SerialNoise", terms->series.has_value());
    terms->series = settings_;
    detail::List<Index> columns = settings_.within;
    columns.push_back(settings_.column);
    terms->add("SerialNoise", detail::NoiseTerms::Rank::shared, detail::learn_shared, columns);
    return terms;
  }

  detail::SerialSettings settings_;
};

}  // namespace bayeslin
