// Common mistakes. `run` compiles each alone, and looks in the first error for the words after its number.
#include <bayeslin/bayeslin.hpp>
namespace bl = bayeslin;

int main() {
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{1});
  const bl::MultivariateNormal<double> g(Eigen::Vector2d::Zero(), Eigen::Matrix2d::Identity());
#if MISTAKE == 1  // name the spread
  const bl::BayesianRegression model(bl::Polynomial(2), prior, 0.3);
#elif MISTAKE == 2  // name the spread
  const bl::Normal<double> normal(0, 1);
#elif MISTAKE == 3  // scalar type of the basis
  const bl::Regression model(bl::Polynomial<float>(2), prior);
#elif MISTAKE == 4  // one scalar type
  const auto distance = bl::kl_divergence(g, bl::MultivariateNormal<float>(g.mean(), g.covariance()));
#elif MISTAKE == 5  // same scalar type
  const auto basis = bl::concat(bl::Polynomial<float>(2), bl::Fourier<double>(1, 1));
#elif MISTAKE == 6  // this needs a basis
  const bl::Regression model(2);
#elif MISTAKE == 7  // this needs a basis
  const auto basis = bl::with_intercept([](double x) { return x; });
#elif MISTAKE == 8  // rows into an Eigen matrix
  const auto fit = bl::Regression(bl::Linear(2)).fit(std::vector<std::vector<double> >{{1, 2}}, std::vector<double>{1});
#endif
}
