// The fit of examples/quick_start.cpp with Eigen alone: the yardstick of `./dev compile_time`.
#include <Eigen/Dense>
#include <iostream>
int main() {
  const Eigen::VectorXd x{{0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0}}, y{{1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3}};
  Eigen::MatrixXd phi(x.size(), 3);
  phi << Eigen::VectorXd::Ones(x.size()), x, x.cwiseAbs2();
  const Eigen::LLT<Eigen::MatrixXd> factor(phi.transpose() * phi);
  const Eigen::VectorXd mean = factor.solve(phi.transpose() * y), at{{1.0, 7.0, 49.0}};
  const double noise = (y - phi * mean).squaredNorm() / 4;
  std::cout << "y(7) = " << at.dot(mean) << " +- " << std::sqrt(noise * (1 + at.dot(factor.solve(at)))) << '\n';
}
