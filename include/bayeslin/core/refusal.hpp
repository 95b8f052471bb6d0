/// @file
/// What the library throws, as data for a program that words its own messages.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace bayeslin {

/// Every exception of the library is a `std::invalid_argument` or a `std::domain_error`, and is also one of these:
/// `catch (const bayeslin::Refusal& refusal)`.
class Refusal {
 public:
  /// Why the call was refused. The first two are `std::invalid_argument`.
  enum class Kind {
    bad_shape,          ///< A size or an index is wrong, or the call does not suit the object.
    too_large,          ///< A size is past a stated limit.
    bad_value,          ///< A value is wrong in some way that is not listed here. For a weight, the place is its row.
    not_finite,         ///< The data hold a NaN or an infinity. The place is its row, if there are rows.
    out_of_range,       ///< A number is too large or too small to be held. Other units would mend it.
    too_few_rows,       ///< There are too few rows for all that is unknown.
    dependent_feature,  ///< The feature at the place is 0, or a combination of those before it.
    dependent_wave,     ///< The same for a sine or a cosine, as when there are more of them than steps in a period.
    exact_fit,          ///< The features fit y perfectly, and this model needs some noise.
    ties,               ///< Rows that tie would leave the noise no size.
  };

  virtual ~Refusal() = default;

  /// Its kind.
  [[nodiscard]] Kind kind() const { return kind_; }
  /// The row or feature that its kind speaks of; -1 if there is none.
  [[nodiscard]] std::ptrdiff_t place() const { return place_; }
  /// The first few other numbers in the message, in order.
  [[nodiscard]] std::vector<double> figures() const { return {figures_.data(), figures_.data() + figure_count_}; }

  /// The whole message: "bayeslin::function: cause; remedy".
  [[nodiscard]] virtual const char* what() const noexcept = 0;
  /// The cause alone. The remedy is in terms of C++.
  [[nodiscard]] std::string cause() const {
    const std::string rest = what() + cause_begin_;
    return rest.substr(0, rest.find("; "));
  }

  /// What follows the cause; empty if nothing does.
  [[nodiscard]] std::string remedy() const {
    const std::string rest = what() + cause_begin_ + cause().size();
    return rest.empty() ? rest : rest.substr(2);
  }
  /// The function that refused, as in "Regression::fit".
  [[nodiscard]] std::string function() const {
    const std::string caller(what(), cause_begin_ - 2);
    return caller.substr(caller.find("::") + 2);
  }

 protected:
  Refusal() = default;
  Refusal(const Refusal&) = default;
  Refusal& operator=(const Refusal&) = default;

  /// @cond
  Kind kind_ = Kind::bad_value;
  std::ptrdiff_t place_ = -1;
  std::array<double, 6> figures_{};
  std::size_t figure_count_ = 0;
  std::size_t cause_begin_ = 0;
  /// @endcond
};

}  // namespace bayeslin
