/// @file
/// Noise in an input.
#pragma once

#include <algorithm>
#include <memory>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/distance.hpp"
#endif

namespace bayeslin {

/// Independent errors of a known size in one column of x. The fit is the generalised distance regression of ISO/TS
/// 28037: it moves each row onto the curve, at the least cost in x and y together. `adjusted_inputs()` says where to.
///
/// The noise of y is that of `KnownNoise::independent`. Without one it is learned, as "excess sd". Weights act on y
/// alone. The inputs of a prediction are taken as exact.
class InputNoise {
 public:
  /// With a standard uncertainty for each row, which is 0 if its input is exact.
  /// @throws std::domain_error if one is negative or not finite.
  template <class Values = detail::Braces, detail::IfData<Values> = 0>
  InputNoise(Index column, const Values& uncertainties) : settings_{detail::checked_column("InputNoise", column)} {
    const auto& given = detail::as_matrix(uncertainties);
    settings_.spreads = detail::share_unseen<const detail::List<double>>(
        detail::finite_entries_of<double>("InputNoise", "uncertainties", given, given.size()));
    for (Index i = 0; i < given.size(); ++i) {
      if (const double u = (*settings_.spreads)[i]; u < 0)
        detail::refuse_value("InputNoise",
                             {"uncertainties(", detail::Place{i}, ") is ", u, " but must not be negative"});
    }
  }

  /// With the same in every row.
  InputNoise(Index column, Spread spread)
      : settings_{detail::checked_column("InputNoise", column), nullptr, spread.std_dev<double>()} {}

 private:
  friend detail::Access;

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    if (settings_.spreads == nullptr && settings_.common == 0) detail::refuse_moved_from();
    const auto terms = detail::copy_of(others);
    const auto place =
        std::find_if(terms->errors.begin(), terms->errors.end(),
                     [&](const detail::InputSettings& other) { return other.column >= settings_.column; });
    detail::NoiseTerms::require_first("InputNoise", place != terms->errors.end() && place->column == settings_.column);
    terms->errors.insert(place, settings_);
    terms->add("InputNoise", detail::NoiseTerms::Rank::inputs, detail::learn_distances, {});
    return terms;
  }

  detail::InputSettings settings_;
};

}  // namespace bayeslin
