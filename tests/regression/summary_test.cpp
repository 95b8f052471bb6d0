#include <bayeslin/bayeslin.hpp>
#include <iomanip>
#include <random>
#include <sstream>
#include <string>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace summary_test {

namespace bl = bayeslin;
using Eigen::VectorXd;
using support::vector_of;

bl::Polynomial<double> line() { return bl::Polynomial<double>(1); }
VectorXd inputs() { return vector_of({1, 2, 3, 4, 5, 6}); }
VectorXd targets() { return vector_of({1.2, 1.9, 3.4, 3.8, 5.3, 5.7}); }

void check_says(const std::string& text, const char* part) {
  INFO(text << "should hold: " << part);
  CHECK(text.find(part) != std::string::npos);
  CHECK(text.find("nan") == std::string::npos);
}

TEST_CASE("The summary of least squares has the figures of SciPy's linregress", "[regression]") {
  const auto fit = bl::MleRegression(line()).fit(inputs(), targets());
  CHECK(bl::summary(fit, {"dose"}) == R"(MleFit of 6 observations

      Estimate  Std. Error  t value  Pr(>|t|)
1         0.24    0.280612   0.8553     0.441
dose  0.945714   0.0720544    13.13  0.000195  ***

Significance: *** 0.001, ** 0.01, * 0.05, . 0.1
Residual standard error: 0.301425 on 4 degrees of freedom
R-squared: 0.977307, adjusted: 0.971634
F statistic: 172.266 on 1 and 4 degrees of freedom, p-value: 0.000195
)");
  CHECK_REFUSED(bl::summary(fit, {"a", "b"}), std::invalid_argument, "input_names has size 2");

  std::ostringstream out;
  out << std::hex << std::scientific << std::setprecision(2);
  const auto flags = out.flags();
  out << fit;
  CHECK(out.str() == bl::summary(fit));
  CHECK(out.flags() == flags);
  CHECK(out.precision() == 2);
}

TEST_CASE("The tail of the F distribution is mpmath's", "[regression]") {
  using bl::detail::f_tail;
  CHECK_ENTRYWISE(f_tail<long double>(0.3, 5, 7), 0.89815576432788467, 1e-13);
  CHECK_ENTRYWISE(f_tail<long double>(330.285339234588, 6, 9), 4.9840305287248105e-10, 1e-13);
  CHECK_ENTRYWISE(f_tail<long double>(1.05, 400, 1e4), 0.24078366222973530, 1e-13);
  CHECK_ENTRYWISE(f_tail<long double>(2, 1, 1), 0.39182655203060727, 1e-13);
}

TEST_CASE("Every fit has a summary, even with nothing to say of its noise", "[regression]") {
  const VectorXd x = inputs();
  const VectorXd y = targets();
  const VectorXd two = vector_of({1, 2});
  const VectorXd constant = VectorXd::Constant(6, 3);
  check_says(bl::summary(bl::MleRegression(line()).fit(two, two)), "No degrees of freedom");
  check_says(bl::summary(bl::MleRegression(line()).fit(x, x)), "The fit is exact");
  check_says(bl::summary(bl::MleRegression(line()).fit(x, constant)), "The fit is exact");
  check_says(bl::summary(bl::MapRegression(line(), bl::Ridge{0}).fit(x, y)), "Residual sum of squares: 0.363429");
  check_says(bl::summary(bl::ConjugateRegression(line()).fit(x, y)), "Student-t degrees of freedom: 4\n");
  check_says(bl::summary(bl::ConjugateRegression(line()).fit(two, two)), "No degrees of freedom");
  check_says(bl::summary(bl::ConjugateRegression(line()).fit(x, constant)), "Noise standard deviation: 0\n");
  const bl::BayesianRegression known(line(), bl::Prior<double>::isotropic(bl::StdDev{1}), bl::StdDev{0.5});
  check_says(bl::summary(known.fit()), "0          1  -1.95996  1.95996\n");
  const std::string tuned = bl::summary(bl::EvidenceRegression(line()).fit(x, y));
  check_says(tuned, "EvidenceFit of 6 observations");
  check_says(tuned, "Effective parameters: 1.994 of 2");
  check_says(bl::summary(bl::EvidenceRegression(line()).fit(x, vector_of({1, 3, 2, 2, 3, 1}))), " pruned\n");
}

template <class Scalar, int Size>
void check_scalar_type(double tolerance) {
  const bl::Vector<Scalar> x = inputs().cast<Scalar>();
  const bl::Vector<Scalar> y = targets().cast<Scalar>();
  const auto expected = bl::ConjugateRegression(line()).fit(inputs(), targets());
  const auto fit = bl::ConjugateRegression(bl::Polynomial<Scalar, Size>(1)).fit(x, y);
  CHECK_NORMWISE(fit.leave_one_out(x, y).log_score(), expected.leave_one_out(inputs(), targets()).log_score(),
                 tolerance);
  std::mt19937_64 rng(1);
  std::mt19937_64 same(1);
  CHECK_NORMWISE(fit.sample_targets(x, rng, 2), expected.sample_targets(inputs(), same, 2), tolerance);
  CHECK_NORMWISE(bl::model_probabilities({fit, expected}), vector_of({0.5, 0.5}), tolerance);
  check_says(bl::summary(fit), "0.945714");
}

TEST_CASE("What a fit reports is the same in every scalar type", "[regression]") {
  check_scalar_type<float, 2>(1e-5);
  check_scalar_type<long double, Eigen::Dynamic>(1e-14);
}

}  // namespace summary_test
