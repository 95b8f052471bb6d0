/// @file
/// A new reading of an instrument, and what is known of its noise.
#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <utility>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/as_matrix.hpp"
#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin {

/// What `inverse_predict` reads a curve backwards from. It has the fit's noise, unless it is given its own.
class Reading {
 public:
  /// `y` is one reading, or the mean of `count` of them.
  explicit Reading(double y, Index count = 1) : state_{y, count} {
    detail::check_finite("Reading", "y", y);
    detail::check_at_least("Reading", "readings", count, 1);
  }

  /// The mean of these readings of one input.
  template <class Y, detail::IfData<Y> = 0>
  explicit Reading(const Y& y) : state_{0, detail::as_matrix(y).size()} {
    detail::check_at_least("Reading", "readings", state_.count, 1);
    detail::Real sum = 0;
    for (const detail::Real each :
         detail::finite_entries_of<detail::Real>("Reading", "y", detail::as_matrix(y), state_.count))
      sum += each;
    state_.y = static_cast<double>(sum / static_cast<detail::Real>(state_.count));
  }

  /// A copy in which each reading has this standard uncertainty, in place of the fit's noise. An excess that was
  /// learned beside `KnownNoise` is added to it, as it was to those of the rows.
  [[nodiscard]] Reading with_noise(Spread noise) const {
    Reading copy = *this;
    copy.state_.noise = noise.std_dev<double>();
    return copy;
  }

  /// A copy in which each reading has its noise variance over `weight`, as a row of that weight has.
  /// @throws std::domain_error unless it is positive.
  [[nodiscard]] Reading with_weight(double weight) const {
    detail::check_positive("Reading::with_weight", "weight", weight);
    return with_weight([weight](double /*x*/) { return weight; });
  }

  /// The same for a weight that is a function of the input that is sought, such as 1 / x^2.
  template <class Function, std::enable_if_t<std::is_invocable_r_v<double, Function, double>, int> = 0>
  [[nodiscard]] Reading with_weight(Function weight) const {
    Reading copy = *this;
    copy.state_.weight = std::move(weight);
    return copy;
  }

 private:
  friend detail::Access;

  struct State {
    double y;
    Index count;
    double noise = 0;  // 0 if it has the fit's.
    std::function<double(double)> weight{};
  };

  State state_;
};

}  // namespace bayeslin
