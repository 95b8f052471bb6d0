#include <bayeslin/bayeslin.hpp>
#include <iostream>
namespace bl = bayeslin;
int main() {
  const Eigen::VectorXd year{{2020.0, 2021.0, 2022.0, 2023.0, 2024.0, 2025.0, 2026.0}};
  const Eigen::VectorXd y{{1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3}};
  const auto fit = bl::Regression(bl::Polynomial(2)).fit(year, y);
  const auto [lower, upper] = fit.predict_one(2027.0).interval(0.95);
  std::cout << "In 2027, y is between " << lower << " and " << upper << '\n';
}
