// Every call that takes threads, and const objects that threads share, under ThreadSanitizer.
// Flags: -fsanitize=thread -O0
#include <bayeslin/bayeslin.hpp>
#include <cstdlib>
#include <limits>
#include <stdexcept>
#include <thread>

#include "support/seeded.hpp"

namespace bl = bayeslin;

int main() {
  const bl::Threads threads{4};
  support::Observations data = support::Seeded(1).observations(17'000, 2);
  const bl::MleRegression model(bl::Linear<double>(2));
  const auto fit = model.fit(data.x, data.y, threads);

  Eigen::VectorXd beside;
  std::thread other([&] { beside = fit.predict(data.x).mean(); });
  bool same = fit.predict(data.x, threads).mean() == fit.predict_mean(data.x);
  other.join();
  same = same && beside == fit.predict_mean(data.x, threads);

  const bl::MultivariateNormal<double> gaussian(fit.coefficients(), Eigen::MatrixXd::Identity(2, 2));
  std::mt19937_64 engine(2);
  const Eigen::MatrixXd draws = gaussian.sample(engine, 5'000, threads);
  same = same && gaussian.log_pdf_rows(draws, threads) == gaussian.log_pdf_rows(draws);

  data.y(5'000) = std::numeric_limits<double>::infinity();
  try {
    static_cast<void>(model.statistics(data.x, data.y, threads));
  } catch (const std::domain_error&) {
    return same ? EXIT_SUCCESS : EXIT_FAILURE;
  }
  return EXIT_FAILURE;
}
