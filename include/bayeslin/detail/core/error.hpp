// The one place that throws. Messages read "bayeslin::<function>: <cause>; <remedy>".
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "bayeslin/core/refusal.hpp"
#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

using Because = Refusal::Kind;

/// The row or feature that a refusal is about.
struct Place {
  std::ptrdiff_t index;
};

/// A word or number of a message, or its kind, which is not shown. It is formatted only on failure, so a check costs
/// one branch.
class Piece {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Piece(const char* text) : text_(text) {}
  Piece(const std::string& text) : text_(text.c_str()) {}
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Piece(T number) : number_(static_cast<long double>(number)), is_float_(std::is_same_v<T, float>) {}
  Piece(Place place) : number_(static_cast<long double>(place.index)), is_place_(true) {}
  Piece(Because kind) : text_(""), kind_(kind) {}
  // NOLINTEND(google-explicit-constructor)

  void append_to(std::string& message) const {
    std::array<char, 40> digits{};
    if (text_ == nullptr) std::snprintf(digits.data(), digits.size(), "%.*Lg", is_float_ ? 7 : 15, number_);
    message += text_ != nullptr ? text_ : digits.data();
  }

 private:
  template <class>
  friend class Refused;

  long double number_ = 0;
  const char* text_ = nullptr;
  bool is_float_ = false;
  bool is_place_ = false;
  Because kind_ = Because::bad_shape;  // That stands for none.
};

using Pieces = std::initializer_list<Piece>;

BAYESLIN_NOINLINE inline std::string join(Pieces pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

/// `value` to so many significant digits.
inline std::string figure(long double value, int digits = 6) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%.*Lg", digits, value);
  return text.data();
}

/// The public function that was called: "function", or {"Class", "member"}.
struct Where {
  constexpr Where(const char* owner, const char* member = "")  // NOLINT(google-explicit-constructor)
      : first(owner), second(member) {}
  const char* first;
  const char* second;
};

/// What is thrown. `Error` is the standard exception.
template <class Error>
class Refused final : public Error, public Refusal {
 public:
  Refused(const std::string& caller, Pieces cause) : Error(caller + join(cause)) {
    cause_begin_ = caller.size();
    if (std::is_same_v<Error, std::invalid_argument>) kind_ = Kind::bad_shape;
    for (const Piece& piece : cause) {
      if (piece.kind_ != Kind::bad_shape) kind_ = piece.kind_;
      if (piece.is_place_) place_ = static_cast<std::ptrdiff_t>(piece.number_);
      if (piece.text_ == nullptr && !piece.is_place_ && figure_count_ < figures_.size())
        figures_.data()[figure_count_++] = static_cast<double>(piece.number_);
    }
  }

  [[nodiscard]] const char* what() const noexcept override { return Error::what(); }
};

#if BAYESLIN_MESSAGES
template <class Error>
[[noreturn]] BAYESLIN_COLD void refuse(Where where, Pieces cause) {
  const std::string caller = join({"bayeslin::", where.first, *where.second != '\0' ? "::" : "", where.second, ": "});
#if BAYESLIN_EXCEPTIONS
  throw Refused<Error>(caller, cause);
#else
  std::fprintf(stderr, "%s%s\n", caller.c_str(), join(cause).c_str());
  std::abort();
#endif
}

BAYESLIN_INSTANCE(void refuse<std::invalid_argument>(Where, Pieces));
BAYESLIN_INSTANCE(void refuse<std::domain_error>(Where, Pieces));
#else
template <class Error>
[[noreturn]] BAYESLIN_INLINE void refuse(Where /*where*/, Pieces /*cause*/) {
#if BAYESLIN_GNU
  __builtin_trap();
#else
  std::abort();
#endif
}
#endif

/// For a wrong size or index.
[[noreturn]] inline void refuse_shape(Where where, Pieces cause) { refuse<std::invalid_argument>(where, cause); }

/// For a wrong value: NaN, not a covariance, rank deficient.
[[noreturn]] inline void refuse_value(Where where, Pieces cause) { refuse<std::domain_error>(where, cause); }

// Remedies for mistakes that the compiler finds, as names that its error shows. See BAYESLIN_MISTAKE.
struct copy_the_rows_into_an_Eigen_matrix;
struct name_the_spread_as_StdDev_or_Variance_or_Precision;
struct give_the_prior_the_scalar_type_of_the_basis;
struct give_the_statistics_the_scalar_type_of_the_basis;
struct update_the_unconstrained_fit_and_constrain_it_again;

/// The ending of a noun that follows the number `n`.
inline const char* plural(long long n) { return n == 1 ? "" : "s"; }

}  // namespace bayeslin::detail
