#include "bayeslin/detail/kernels/elementary.hpp"

#include <random>

#include "bayeslin/detail/kernels/random.hpp"
#include "support/catch.hpp"

namespace elementary_test {

namespace detail = bayeslin::detail;

enum class Function { exp, log, sin, cos };

struct Apply {
  template <class Path, class T>
  BAYESLIN_INLINE static T run(Function f, T argument) {
    using P = detail::PackOf<Path, T>;
    const P x = P::all(argument);
    if (f == Function::exp) return detail::exp(x)[P::lanes - 1];
    if (f == Function::log) return detail::log(x)[P::lanes - 1];
    const auto both = detail::sin_cos_turns(x);
    return (f == Function::sin ? both.sin : both.cos)[P::lanes - 1];
  }
};

/// The function on a scalar and on the active path's pack.
template <class T>
std::array<T, 2> results(Function f, T x) {
  return {Apply::run<detail::ScalarPath>(f, x), detail::dispatch<Apply, T>(f, x)};
}

long double exact(Function f, long double x) {
  if (f == Function::exp) return std::exp(x);
  if (f == Function::log) return std::log(x);
  // Measured from the nearest zero, so that the reference keeps its relative accuracy there.
  const long double part = std::remainder(x, 1.0L);
  if (f == Function::cos) return std::sin(2 * std::acos(-1.0L) * (0.25L - std::abs(part)));
  return std::sin(2 * std::acos(-1.0L) * (std::abs(part) > 0.25L ? std::copysign(0.5L, part) - part : part));
}

/// The worst error in ulps for x between `low` and `high`, or for 2^x.
template <class T>
long double worst_error(Function f, double low, double high, bool as_power = false) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 engine(1);
  long double worst = 0;
  for (int i = 0; i < 10000; ++i) {
    const double drawn = low + (high - low) * detail::draw_uniform(engine).v;
    const auto x = static_cast<T>(as_power ? std::exp2(drawn) : drawn);
    const long double truth = exact(f, x);
    const long double ulp =
        std::ldexp(1.0L, std::max(std::ilogb(truth), Limits::min_exponent - 1) + 1 - Limits::digits);
    for (const T value : results(f, x)) {
      if (!detail::is_finite(value)) return Limits::max();
      worst = std::max(worst, std::abs(value - truth) / ulp);
    }
  }
  return worst;
}

TEMPLATE_TEST_CASE("Elementary functions are within 2 ulp", "[elementary]", float, double) {
  using Limits = std::numeric_limits<TestType>;
  const double bound = Limits::digits < std::numeric_limits<long double>::digits ? 2 : 4;  // The reference errs too.
  const double least = Limits::min_exponent - Limits::digits;
  const double most = Limits::max_exponent - 1e-4;
  CHECK(worst_error<TestType>(Function::exp, -1, 1) < bound);
  CHECK(worst_error<TestType>(Function::exp, (least - 3) * std::log(2), most * std::log(2)) < bound);
  CHECK(worst_error<TestType>(Function::exp, (most - 1) * std::log(2), most * std::log(2)) < bound);
  CHECK(worst_error<TestType>(Function::log, 0.5, 2) < bound);
  CHECK(worst_error<TestType>(Function::log, 0.9999, 1.0001) < bound);
  CHECK(worst_error<TestType>(Function::log, least, most, true) < bound);
  for (const Function f : {Function::sin, Function::cos}) {
    CHECK(worst_error<TestType>(f, -2, 2) < bound);
    CHECK(worst_error<TestType>(f, -70, 70, true) < bound);
  }
}

TEMPLATE_TEST_CASE("Elementary functions at special values", "[elementary]", float, double, long double) {
  using T = TestType;
  const T inf = detail::infinity<T>();
  const T big = std::numeric_limits<T>::max();
  const auto nan = static_cast<T>(std::nan(""));
  struct Row {
    Function f;
    T x, y;
  };
  for (const Row& row : std::initializer_list<Row>{{Function::exp, 0, 1},
                                                   {Function::exp, inf, inf},
                                                   {Function::exp, -inf, 0},
                                                   {Function::exp, -big, 0},
                                                   {Function::exp, std::log(big) + T(0.001), inf},
                                                   {Function::exp, nan, nan},
                                                   {Function::exp, -nan, nan},
                                                   {Function::log, 1, 0},
                                                   {Function::log, 0, -inf},
                                                   {Function::log, -T(0), -inf},
                                                   {Function::log, inf, inf},
                                                   {Function::log, -1, nan},
                                                   {Function::log, nan, nan},
                                                   {Function::sin, 0.25, 1},
                                                   {Function::sin, -0.25, -1},
                                                   {Function::sin, 1000.5, 0},
                                                   {Function::cos, -3.5, -1},
                                                   {Function::cos, 0.75, 0},
                                                   {Function::cos, big, 1},
                                                   {Function::sin, inf, nan},
                                                   {Function::cos, nan, nan}}) {
    for (const T value : results(row.f, row.x)) {
      CAPTURE(row.f, row.x, value);
      CHECK((detail::is_nan(row.y) ? detail::is_nan(value) : value == row.y));
    }
  }
}

}  // namespace elementary_test
