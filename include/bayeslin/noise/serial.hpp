/// @file
/// Noise that is correlated in time.
#pragma once

#include <initializer_list>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/serial_process.hpp"
#endif

namespace bayeslin {

/// The terms that `SerialNoise` adds up. Each is listed with its names in `noise_parameters()`.
enum class SerialTerm {
  white,            ///< Independent from row to row: "white sd". Weights divide its variance.
  exponential,      ///< Of correlation exp(-|t - t'| / T), which is AR(1): "exponential sd", and T as "time scale".
  random_walk,      ///< A level that wanders: "random walk sd", that of its change in one unit of time.
  integrated_walk,  ///< A slope that wanders: "slope walk sd", that of its change in one unit of time.
};

/// Noise that lingers from one time to the next. The times may have any spacing and order, with gaps and ties.
///
/// A prediction conditions on the rows nearby, and widens with its distance from them. Its epistemic variance is that
/// of the curve and the lingering terms together, and its aleatoric variance is the white term's. The fit's
/// `noise_variance()` is that of the white and exponential terms. A fit takes O(N D^2) time, and keeps its rows.
class SerialNoise {
 public:
  /// With the times in this column of x, and these terms, all learned.
  /// @throws std::invalid_argument for a negative column, or no terms.
  explicit SerialNoise(Index column, std::initializer_list<SerialTerm> terms = {
                                         SerialTerm::white, SerialTerm::exponential, SerialTerm::random_walk}) {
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

 private:
  friend detail::Access;

  detail::Real& variance_of(SerialTerm term) {
    if (settings_.variances.empty()) detail::refuse_moved_from();
    return settings_.variances.at(static_cast<std::size_t>(term));
  }

  [[nodiscard]] detail::NoiseChoice<detail::SerialSettings> choice() const {
    if (settings_.variances.empty()) detail::refuse_moved_from();
    return {"SerialNoise", settings_.column + 1, settings_};
  }

  detail::SerialSettings settings_;
};

}  // namespace bayeslin
