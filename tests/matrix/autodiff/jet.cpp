// The free log_pdf with Ceres's Jet, against the gradient in closed form.
#include <ceres/jet.h>

#include <bayeslin/distributions/generic_log_pdf.hpp>

int main() {
  using Jet = ceres::Jet<double, 2>;
  // L = {{2, 0}, {1, s}} at s = 1, and x - mean = (2, 3), so that z = (1, 2). The derivatives are by x0 and by s.
  const std::array<Jet, 2> x{Jet(3, 0), Jet(5)};
  Eigen::Matrix<Jet, 2, 2> factor;
  factor << Jet(2), Jet(0), Jet(1), Jet(1, 1);
  const Jet result = bayeslin::log_pdf(x, Eigen::Vector2d(1, 2), factor);
  const Eigen::Vector3d expected(-2.5 - std::log(4 * std::acos(-1.0)), 0.5, 3);
  return expected.isApprox(Eigen::Vector3d(result.a, result.v[0], result.v[1]), 1e-14) ? 0 : 1;
}
