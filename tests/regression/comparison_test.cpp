#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <limits>
#include <vector>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace comparison_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using support::vector_of;
using Prior = bl::Prior<double>;

TEST_CASE("Bayes' rule over a finite set", "[regression]") {
  const VectorXd logs = vector_of({std::log(0.75), std::log(0.25)});
  CHECK_ENTRYWISE(bl::posterior_probabilities(logs, vector_of({0.4, 0.6})), vector_of({2, 1}) / 3, 1e-15);
  CHECK_ENTRYWISE(bl::posterior_probabilities(logs), vector_of({0.75, 0.25}), 1e-15);

  const double inf = std::numeric_limits<double>::infinity();
  CHECK(bl::posterior_probabilities(vector_of({-1e300, -1e300, -inf, 0}), vector_of({1, 3, 1, 0})) ==
        vector_of({0.25, 0.75, 0, 0}));
  CHECK_REFUSED(bl::posterior_probabilities(vector_of({0, inf})), std::domain_error, "log_likelihoods(1) is inf");
  CHECK_REFUSED(bl::posterior_probabilities(vector_of({std::nan("")})), std::domain_error, "(0) is nan");
  CHECK_REFUSED(bl::posterior_probabilities(vector_of({-inf})), std::domain_error, "every alternative");
  CHECK_REFUSED(bl::posterior_probabilities(logs, vector_of({1, -1})), std::domain_error, "priors(1) is -1");
  CHECK_REFUSED(bl::posterior_probabilities(logs, vector_of({1})), std::invalid_argument, "priors has size 1");
  CHECK_REFUSED(bl::posterior_probabilities(VectorXd()), std::invalid_argument, "nothing to choose");
}

TEST_CASE("Model probabilities follow the evidence, and find the true degree", "[regression]") {
  for (const bl::Index n : {60, 5000}) {
    Observations data = Seeded(1).observations(n, 1, 0.1);
    data.y += data.x.col(0).cwiseAbs2();
    const Prior prior = Prior::isotropic(bl::Variance{100}).with_flat_intercept();
    std::vector<bl::ConjugateFit<bl::Polynomial<double>>> fits;
    VectorXd logs(5);
    for (bl::Index degree = 0; degree < 5; ++degree) {
      fits.push_back(bl::ConjugateRegression(bl::Polynomial<double>(degree), prior, {1, 0.01}).fit(data.x, data.y));
      logs(degree) = fits.back().log_evidence();
    }
    CHECK(bl::model_probabilities(fits)(2) > 0.9);
    const VectorXd priors = vector_of({1, 1, 1, 50, 900});
    CHECK_NORMWISE(bl::model_probabilities(fits, priors), bl::posterior_probabilities(logs, priors), 1e-11);

    const auto known = bl::BayesianRegression(bl::Polynomial<double>(2), prior, bl::StdDev{0.1}).fit(data.x, data.y);
    CHECK_NORMWISE(bl::model_probabilities({fits[2], known}),
                   bl::posterior_probabilities(vector_of({logs(2), known.log_evidence()})), 1e-11);
  }
}

TEST_CASE("Fits are compared only on the same data, and whatever the units of their flat features", "[regression]") {
  const Observations data = Seeded(2).observations(20, 3);
  const Prior proper = Prior::isotropic(bl::Variance{1});
  const auto basis = bl::with_intercept(bl::Linear<double>(3));
  const auto model = [&](const Prior& prior) { return bl::BayesianRegression(basis, prior, bl::StdDev{0.5}); };
  const auto fit = model(proper.with_flat({1})).fit(data.x, data.y);

  MatrixXd rescaled = data.x;
  rescaled.col(0) *= 1000;
  CHECK_NORMWISE(bl::model_probabilities({fit, model(proper.with_flat({1})).fit(rescaled, data.y)}),
                 vector_of({0.5, 0.5}), 1e-13);

  const auto refused = [&](const auto& other, const char* text) {
    CHECK_REFUSED(bl::model_probabilities({fit, other}), std::domain_error, text);
  };
  for (const auto& other : {model(proper).fit(data.x, data.y), model(proper.with_flat({2})).fit(data.x, data.y)}) {
    CHECK_ENTRYWISE(bl::model_probabilities({model(proper.with_flat({1})).fit(rescaled, data.y), other}),
                    bl::model_probabilities({fit, other}), 1e-11);
  }
  refused(model(proper.with_flat({1})).fit(data.x, VectorXd(-data.y)), "different targets or weights");
  refused(model(proper.with_flat({1})).fit(data.x, data.y, data.weights), "different targets or weights");
  refused(bl::ConjugateRegression(basis, proper.with_flat({1}), {0, 0}).fit(data.x, data.y), "improper");

  // First differences are flat along the sum of the features, whatever their spread.
  const auto loose = model(Prior::differences(1, bl::Variance{4})).fit(data.x, data.y);
  const auto tight = model(Prior::differences(1, bl::Variance{1})).fit(data.x, data.y);
  CHECK_NORMWISE(bl::model_probabilities({loose, tight}),
                 bl::posterior_probabilities(vector_of({loose.log_evidence(), tight.log_evidence()})), 1e-13);
}

}  // namespace comparison_test
