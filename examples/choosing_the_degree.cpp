// Choosing a polynomial's degree by the evidence, p(y | degree). A higher degree can always fit better, but it spreads
// its prior over more curves, so the evidence peaks. No data are held out. After Bishop, PRML, section 3.4.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

VectorXd truth(const VectorXd& x) { return (2 * std::acos(-1.0) * x.array()).sin(); }

int main() {
  std::mt19937_64 rng(6);
  const bl::StdDev noise{0.3};
  const VectorXd x = VectorXd::LinSpaced(25, 0, 1);
  const VectorXd y = truth(x) + bl::Normal<double>(0.0, noise).sample(rng, 25);

  // Legendre polynomials are all of one size on the domain, so one prior spread suits every coefficient.
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{1.0});
  std::vector<bl::BayesianFit<bl::Legendre<double>>> fits;
  for (int degree = 0; degree <= 9; ++degree) {
    fits.push_back(bl::BayesianRegression(bl::Legendre<double>(0, 1, degree), prior, noise).fit(x, y));
  }
  const VectorXd probabilities = bl::model_probabilities(fits), degrees = VectorXd::LinSpaced(10, 0, 9);

  VectorXd evidence(10), likelihood(10);
  std::printf("degree   log likelihood   log evidence   probability\n");
  for (Index d = 0; d <= 9; ++d) {
    evidence[d] = fits[d].log_evidence();
    likelihood[d] = fits[d].log_likelihood(fits[d].coefficients());
    std::printf("%6td %16.2f %14.2f %13.3f\n", d, likelihood[d], evidence[d], probabilities[d]);
  }
  Index best = 0;
  probabilities.maxCoeff(&best);
  std::printf("The evidence chooses degree %td.\n", best);

  support::Plot scores("The fit improves, but the evidence peaks", "degree", "log density of the data");
  scores.dashed(degrees, likelihood, "log likelihood", support::purple);
  scores.line(degrees, evidence, "log evidence", support::green).points(degrees, evidence, "", support::green);

  const VectorXd grid = VectorXd::LinSpaced(200, 0, 1);
  const auto p = fits[best].predict(grid);
  const auto interval = p.interval(0.95);
  support::Plot chosen("The choice: degree " + std::to_string(best), "x", "y");
  chosen.band(grid, interval.lower, interval.upper, "95% interval", support::sky)
      .line(grid, p.mean(), "mean", support::blue);
  chosen.dashed(grid, truth(grid), "sin(2πx)", support::vermilion).points(x, y, "data", support::black);
  support::save("choosing_the_degree.png", {scores, chosen}, 2);
}
