#include <bayeslin/bayeslin.hpp>
#include <iostream>
#include <vector>
namespace bl = bayeslin;
int main() {
  const std::vector<double> year{2020, 2021, 2022, 2023, 2024, 2025, 2026};
  const std::vector<double> y{1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3};
  const auto fit = bl::Regression(bl::Polynomial(2)).fit(year, y);
  const auto [lower, upper] = fit.predict_one(2027.0).interval(0.95);
  std::cout << "In 2027, y is between " << lower << " and " << upper << '\n';
}
