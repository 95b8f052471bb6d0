// 1e9 generated rows pass through one Statistics in chunks. Fails if the peak memory grows or the fit is wrong.
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "../../tests/support/memory.hpp"
#include "../support/problems.hpp"

using support::peak_megabytes;

int main() {
  using namespace bench;
  using Clock = std::chrono::steady_clock;
  constexpr Index chunks = 50'000;
  constexpr Index rows = 20'000;
  const Eigen::Vector3d truth(1, -2, 0.5);

  // Knuth's MMIX generator, which costs less than the sums do. Its high bits are uniform on [-1, 1).
  std::uint64_t state = 1;
  const auto uniform = [&state] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(static_cast<std::int64_t>(state >> 11)) * 0x1p-52 - 1;
  };

  MatrixXd x(rows, truth.size());
  VectorXd y(rows);
  bl::Statistics<double> sums(truth.size());
  Clock::duration summing{};
  double after_first = 0;
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    x = MatrixXd::NullaryExpr(rows, truth.size(), uniform);
    y = x.lazyProduct(truth) + VectorXd::NullaryExpr(rows, uniform);
    const auto start = Clock::now();
    sums.add(x, y);
    summing += Clock::now() - start;
    if (chunk == 0) after_first = peak_megabytes();
  }
  const double growth = peak_megabytes() - after_first;

  const auto fit = bl::MleRegression(bl::Linear<double>(truth.size())).fit(sums);
  const double error = (fit.coefficients() - truth).cwiseQuotient(fit.standard_errors()).cwiseAbs().maxCoeff();
  std::printf("%.0f rows x %td summed in %.1f s; the fit is within %.1f standard errors of the truth\n", sums.count(),
              truth.size(), std::chrono::duration<double>(summing).count(), error);
  std::printf("peak memory %.1f MB after the first chunk, and %.2f MB more after the last\n", after_first, growth);
  return sums.count() == chunks * rows && growth < 1 && error < 5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
