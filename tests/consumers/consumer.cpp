// A user's program. Each folder here builds it by one of the ways to get the library.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <cstdlib>

int main() {
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(10, 0, 9);
  const Eigen::VectorXd y = 1 + 2 * x.array();
  const Eigen::VectorXd w = bayeslin::MleRegression(bayeslin::Polynomial<double>(1)).fit(x, y).coefficients();
  std::printf("bayeslin %d.%d.%d on %s: y = %g + %g x\n", BAYESLIN_VERSION_MAJOR, BAYESLIN_VERSION_MINOR,
              BAYESLIN_VERSION_PATCH, bayeslin::cpu_path(), w[0], w[1]);
  return w.isApprox(Eigen::Vector2d(1, 2)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
