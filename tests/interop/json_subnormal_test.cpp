// Saving where the processor flushes subnormal numbers to zero, as it does in any program linked with -ffast-math.
#if defined(__x86_64__)
#include <xmmintrin.h>

#include <string>

#include "bayeslin/interop/json.hpp"
#include "support/catch.hpp"

namespace json_subnormal_test {

namespace bl = bayeslin;
using nlohmann::json;

/// The result of `call` with the flags flush-to-zero and denormals-are-zero set.
template <class Call>
auto flushing(const Call& call) {
  struct Restore {
    unsigned flags = _mm_getcsr();
    ~Restore() { _mm_setcsr(flags); }
  } const restore;
  _mm_setcsr(restore.flags | 0x8040U);
  return call();
}

struct Slope {
  using Scalar = double;
  static constexpr int SizeAtCompileTime = 1;  // NOLINT(readability-identifier-naming)
  double factor = 1;
  [[nodiscard]] static bl::Index size() { return 1; }
  [[nodiscard]] static bl::Index input_size() { return 1; }
  template <class In, class Out>
  void evaluate(const In& rows, Out&& out) const {
    out = factor * rows;
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slope, factor)

TEST_CASE("A subnormal number keeps its checksum when subnormals are flushed", "[json]") {
  const bl::Normal<double> tiny(1e-310, bl::StdDev{1});
  const std::string text = flushing([&] { return json(tiny).dump(); });
  CHECK(text == json(tiny).dump());
  CHECK(json::parse(text).get<bl::Normal<double>>().mean() == 1e-310);
  CHECK(flushing([&] { return json::parse(text).get<bl::Normal<double>>(); }).mean() == 1e-310);

  // Older files hold it as a JSON number.
  json older = tiny;
  older["mean"] = 1e-310;
  const std::string older_text = bl::detail::json::sealed(older, "double").dump();
  CHECK(flushing([&] { return json::parse(older_text).get<bl::Normal<double>>(); }).mean() == 1e-310);

  const auto custom = bl::with_intercept(Slope{1e-310});
  CHECK_NOTHROW(json::parse(flushing([&] { return json(custom).dump(); })).get<bl::WithIntercept<Slope>>());
}

}  // namespace json_subnormal_test
#endif
