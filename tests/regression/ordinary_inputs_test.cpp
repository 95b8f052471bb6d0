// Inputs that people really bring: negligible weights, folds, ties, and objects that are reused or moved.
#include <bayeslin/bayeslin.hpp>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace ordinary_inputs_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Seeded;
using support::vector_of;

const VectorXd line_x = VectorXd::LinSpaced(8, 1, 8);
const VectorXd line_y = vector_of({2.3, 3.8, 6.4, 7.7, 10.3, 11.8, 14.4, 15.7});

TEST_CASE("A weight that is negligible beside the others is 0", "[regression]") {
  MatrixXd points(4, 2);
  points << 0, 0, 1, 0, 0, 1, 38, 0;
  const bl::MleRegression model(bl::Polynomial(1));
  const auto expected = model.fit(VectorXd(line_x.head(7)), VectorXd(line_y.head(7)));
  for (const auto& [unit, least] : {std::pair{1.0, 1e-300}, {1.0, 5e-324}, {1e200, 1e-100}, {1e-300, 0.0}}) {
    CAPTURE(unit, least);
    const auto gaussian = bl::estimate_multivariate_normal(points, vector_of({unit, unit, unit, least}));
    CHECK_NORMWISE(gaussian.mean(), vector_of({1.0 / 3, 1.0 / 3}), 1e-15);

    VectorXd weights = VectorXd::Constant(8, unit);
    weights[7] = least;
    auto chunks = model.statistics(VectorXd(line_x.tail(1)), VectorXd(line_y.tail(1)), VectorXd(weights.tail(1)));
    chunks.merge(model.statistics(VectorXd(line_x.head(7)), VectorXd(line_y.head(7)), VectorXd(weights.head(7))));
    for (const auto& fit : {model.fit(line_x, line_y, weights), model.fit(chunks)}) {
      CHECK(fit.count() == 7);
      CHECK_ENTRYWISE(fit.coefficients(), expected.coefficients(), 1e-14);
      CHECK_ENTRYWISE(fit.standard_errors(), expected.standard_errors(), 1e-14);
    }
  }

  bl::OnlineRegression online(bl::Polynomial(1), bl::Prior<double>::isotropic(bl::Variance{1}), bl::StdDev{1});
  online.add_one(1.0, 2.0);
  const VectorXd before = online.coefficients();
  online.add_one(38.0, 5.0, 1e-320);
  CHECK(online.coefficients() == before);
}

TEST_CASE("A narrow kernel fits a local polynomial anywhere along the data", "[regression]") {
  const VectorXd x = VectorXd::LinSpaced(5000, 0, 4999);
  for (const double centre : {20.0, 4000.0}) {
    const Eigen::ArrayXd u = (x.array() - centre) / 2;
    const VectorXd weights = (-u.square() / 2).unaryExpr([](double a) { return std::exp(a); });
    const auto fit = bl::MleRegression(bl::Polynomial(7)).fit(x, VectorXd(1 + u + u.cube()), weights);
    CHECK_NORMWISE(fit.predict_one(centre + 2).mean(), 3, 1e-12);
  }
}

TEST_CASE("Every fold of a smoothing spline can be had by removing it", "[regression]") {
  const VectorXd x = VectorXd::LinSpaced(500, 0, 1);
  const VectorXd y = (6 * x.array()).sin().matrix() + 0.3 * Seeded(1).normal(500, 1);
  for (Index size = 10; size <= 60; size += 5) {
    const bl::BayesianRegression model(bl::BSpline<>::uniform(0, 1, size), bl::Prior<double>::differences(2),
                                       bl::StdDev{0.3});
    const auto all = model.statistics(x, y);
    for (Index first = 0; first < 500; first += 50) {
      CAPTURE(size, first);
      auto rest = all;
      rest.remove(model.statistics(VectorXd(x.segment(first, 50)), VectorXd(y.segment(first, 50))));
      VectorXd kept = VectorXd::Ones(500);
      kept.segment(first, 50).setZero();
      CHECK_NORMWISE(model.fit(rest).coefficients(), model.fit(x, y, kept).coefficients(), 1e-13);
    }
  }
}

TEST_CASE("Ties do not stop knots at the quantiles", "[basis]") {
  const auto basis = bl::BSpline<>::quantile(vector_of({0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 5, 8}), 7);
  CHECK(basis.knots() == vector_of({0, 1.25, 2.5, 4.5, 8}));  // As mgcv places them.
}

TEST_CASE("A new observation has the noise of its weight", "[regression]") {
  const auto fit = bl::MleRegression(bl::Polynomial(1)).fit(line_x, line_y, vector_of({1, 0, 2, 0, 4, 1, 3, 2}));
  const auto one = fit.predict_one(9.0).weighted(4);
  CHECK_NORMWISE(one.interval(0.95).lower, 17.10267271, 1e-9);  // From R's predict.lm.
  CHECK_NORMWISE(one.interval(0.95).upper, 18.84428381, 1e-9);

  const auto many = fit.predict(vector_of({2, 9})).weighted(vector_of({1, 4}));
  CHECK_NORMWISE(many.interval(0.95).lower, vector_of({fit.predict_one(2.0).interval(0.95).lower, 17.10267271}), 1e-9);
  CHECK_NORMWISE(many.log_pdf(vector_of({4, 18}))[1], one.log_pdf(18), 1e-13);
  CHECK_NORMWISE(many.mean_interval(0.9).upper[1], fit.predict_one(9.0).mean_interval(0.9).upper, 1e-14);
  CHECK_REFUSED(one.weighted(0), std::domain_error, "weight is 0");
  CHECK_REFUSED(many.weighted(vector_of({1})), std::invalid_argument, "weights has size 1");
}

TEST_CASE("A prediction may be fed its own means", "[regression]") {
  const auto fit = bl::MleRegression(bl::Polynomial(1)).fit(line_x, line_y);
  auto p = fit.predict(line_x);
  VectorXd expected = fit.predict_mean(p.mean());
  fit.predict(p.mean(), p);
  CHECK(p.mean() == expected);
  expected = fit.predict_mean(VectorXd(2 * p.mean().tail(3)));
  fit.predict(2 * p.mean().tail(3), p);
  CHECK(p.mean() == expected);
}

template <class T, class Use>
void check_moved_from(T object, const Use& use) {
  T taken = std::move(object);
  CHECK_REFUSED(use(object), std::invalid_argument, "moved from");  // NOLINT(bugprone-use-after-move)
  object = taken;
  CHECK(use(object) == use(taken));
}

TEST_CASE("An object that was moved from says so, until it is assigned to", "[regression]") {
  const auto spline = bl::BSpline<>::uniform(1, 8, 4);
  const auto prior = bl::Prior<double>::isotropic(bl::Variance{1});
  const bl::BayesianRegression model(spline, prior, bl::StdDev{1});
  const auto fit = model.fit(line_x, line_y);
  check_moved_from(spline, [](const auto& basis) { return basis(line_x); });
  check_moved_from(bl::MultivariatePolynomial(1, 2), [](const auto& basis) { return basis(line_x); });
  check_moved_from(prior,
                   [&](const auto& p) { return bl::BayesianRegression(spline, p, bl::StdDev{1}).fit().count(); });
  check_moved_from(model, [](const auto& m) { return m.fit(line_x, line_y).count(); });
  check_moved_from(model, [](const auto& m) { return m.fit().count(); });
  check_moved_from(model.statistics(line_x, line_y), [](const auto& sums) { return sums.count(); });
  check_moved_from(fit, [](const auto& f) { return f.coefficients(); });
  check_moved_from(fit, [](const auto& f) { return f.log_evidence(); });
  check_moved_from(fit.predictor(), [](const auto& p) { return p.predict_one(2.0).mean(); });
  check_moved_from(fit.leave_one_out(line_x, line_y), [](const auto& held) { return held.residuals(); });
  check_moved_from(bl::OnlineRegression(fit), [](const auto& online) { return online.predict_one(2.0).mean(); });
  check_moved_from(bl::SlidingWindow(model, 4), [](auto& window) { return window.fit().count(); });
}

}  // namespace ordinary_inputs_test
