// Uses the basis and the model that docs/architecture.md adds. `.ci/run snippets` puts them before this file.
int main() {
  namespace bl = bayeslin;
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(9, 0, 4);
  const Eigen::VectorXd y = 3 * (-0.5 * x).array().exp();
  const auto fit = bl::KnownSpreadRegression(bl::Exponential(0.5), bl::StdDev{0.1}).fit(x, y);
  const double slope = bl::derivative(fit, 2.0).mean() + 1.5 * std::exp(-1.0);
  const double area = bl::integral(fit, 0, 100).mean() - 6;
  const double error = fit.standard_errors()(0) - 0.3 / y.norm();
  return std::abs(slope) + std::abs(area) + std::abs(error) < 1e-13 ? 0 : 1;
}
