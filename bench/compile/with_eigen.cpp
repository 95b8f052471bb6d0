// The fit of examples/quick_start.cpp with Eigen alone: the yardstick of `./dev compile_time`.
#include <Eigen/Dense>
#include <iostream>
int main() {
  const Eigen::VectorXd x{{0.0, 1.0, 2.0, 3.0, 4.0}}, y{{1.1, 1.8, 5.3, 9.9, 17.2}};
  Eigen::MatrixXd phi(x.size(), 3);
  phi << Eigen::VectorXd::Ones(x.size()), x, x.cwiseAbs2();
  const Eigen::MatrixXd precision = Eigen::MatrixXd::Identity(3, 3) / 100 + phi.transpose() * phi / 0.09;
  const Eigen::LLT<Eigen::MatrixXd> factor(precision);
  const Eigen::VectorXd mean = factor.solve(phi.transpose() * y / 0.09), at{{1.0, 5.0, 25.0}};
  std::cout << "y(5) = " << at.dot(mean) << " +- " << std::sqrt(at.dot(factor.solve(at)) + 0.09) << '\n';
}
