#include <bayeslin/bayeslin.hpp>
#include <iostream>
namespace bl = bayeslin;
int main() {
  const Eigen::VectorXd x{{0.0, 1.0, 2.0, 3.0, 4.0}}, y{{1.1, 1.8, 5.3, 9.9, 17.2}};
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{10.0});
  const auto fit = bl::BayesianRegression(bl::Polynomial<double>(2), prior, bl::StdDev{0.3}).fit(x, y);
  const auto p = fit.predict_one(5.0);
  std::cout << "y(5) = " << p.mean() << " +- " << p.std_dev() << '\n';
}
