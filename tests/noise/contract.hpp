// What every kind of noise must do. Run a new one through `check_noise`, with its covariance written out.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <functional>
#include <map>
#include <random>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace contract {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using Named = std::map<std::string, double>;

/// The models with a quadratic in the first input.
inline bl::Regression<Any> averaging() { return bl::Regression(Any(bl::Polynomial(2))); }
inline bl::EvidenceRegression<Any> maximising() { return {bl::Polynomial(2), bl::Prior<double>::flat()}; }

/// Generalised least squares and universal kriging, by the N x N formulas.
struct Dense {
  /// @param all the covariance of the noise of the rows, and then of the shared noise at the new inputs.
  Dense(const support::Observations& data, const MatrixXd& fresh, const LongMatrix& all) {
    using support::oracle::product;
    const Index n = data.y.size();
    const support::oracle::Inverse noise(all.topLeftCorner(n, n));
    const LongMatrix design = support::oracle::powers(support::widened(data.x.col(0)), 2);
    const LongMatrix solved = product(noise.matrix, design);
    const support::oracle::Inverse information(product(design.transpose(), solved));
    covariance = information.matrix;
    coefficients = product(covariance, product(solved.transpose(), support::widened(data.y)));
    const LongMatrix residuals = support::widened(data.y) - product(design, coefficients);
    misfit = support::oracle::quadratic_forms(residuals.transpose(), noise.matrix)(0);
    log_evidence =
        -(misfit + noise.log_determinant + information.log_determinant + (n - 3) * support::oracle::log_two_pi) / 2;
    const LongMatrix cross = all.bottomLeftCorner(fresh.rows(), n);
    const LongMatrix features = support::oracle::powers(support::widened(fresh.col(0)), 2);
    mean = product(features, coefficients) + product(cross, product(noise.matrix, residuals));
    variance = all.diagonal().tail(fresh.rows()) - support::oracle::quadratic_forms(cross, noise.matrix) +
               support::oracle::quadratic_forms(features - product(cross, solved), covariance);
    const LongMatrix rest = features - product(cross, solved);
    joint = all.bottomRightCorner(fresh.rows(), fresh.rows()) -
            product(product(cross, noise.matrix), cross.transpose()) +
            product(product(rest, covariance), rest.transpose());
    precision = noise.matrix - product(product(solved, covariance), solved.transpose());
  }

  LongMatrix covariance;
  LongMatrix joint;      // Of the whole curve at the new inputs.
  LongMatrix precision;  // Of the rows, with the coefficients integrated out.
  LongVector coefficients, mean, variance;
  long double misfit, log_evidence;
};

using Fit = bl::EvidenceFit<Any>;

/// The covariance for `Dense`, under these parameters.
using Covariance = std::function<LongMatrix(const Fit&, const Named&)>;

/// The fit is the dense formula at its own parameters. If it is `gaussian`, so is its evidence, which no change of one
/// of the `learned` parameters raises. The covariance is compared from coefficient `first_determined` on.
inline void check_dense(const Fit& fit, const support::Observations& data, const MatrixXd& fresh,
                        const Covariance& covariance, bool gaussian, const std::vector<std::string>& learned,
                        Index first_determined = 0) {
  const Dense dense(data, fresh, covariance(fit, fit.noise_parameters()));
  CHECK(fit.converged());
  CHECK_NORMWISE(fit.coefficients(), dense.coefficients, 1e-9);
  const Index size = 3 - first_determined;
  CHECK_NORMWISE(fit.covariance().bottomRightCorner(size, size), dense.covariance.bottomRightCorner(size, size), 1e-9);
  CHECK_NORMWISE(fit.predict(fresh).mean(), dense.mean, 1e-9);
  CHECK_ENTRYWISE(fit.predict(fresh).epistemic_variance(), dense.variance, 1e-8);
  if (!gaussian) return;
  CHECK_NORMWISE(fit.predict_joint_function(fresh).covariance(), dense.joint, 1e-8);
  CHECK_ENTRYWISE(bl::total(fit, fresh).mean(), dense.mean.sum(), 1e-9);
  CHECK_ENTRYWISE(bl::total(fit, fresh).epistemic_variance(), dense.joint.sum(), 1e-8);
  CHECK_ENTRYWISE(bl::total(fit, fresh).variance(), fit.predict_joint(fresh).covariance().sum(), 1e-8);
  const auto apart = bl::difference(fit, fresh.row(0), fresh.row(1));
  CHECK_ENTRYWISE(apart.mean(), dense.mean(0) - dense.mean(1), 1e-8);
  CHECK_ENTRYWISE(apart.variance(), dense.joint(0, 0) + dense.joint(1, 1) - 2 * dense.joint(0, 1), 1e-8);
  const LongVector pulls = support::oracle::product(dense.precision, support::widened(data.y));
  CHECK_NORMWISE(fit.leave_one_out(data.x, data.y, data.weights).residuals(),
                 LongVector(pulls.cwiseQuotient(dense.precision.diagonal())), 1e-8);
  const LongVector gains = dense.joint.col(0) / dense.joint(0, 0);
  const auto held = bl::through(fit, fresh.row(0), dense.mean(0) + 1).predict(fresh);
  CHECK_NORMWISE(held.mean(), LongVector(dense.mean + gains), 1e-5);
  CHECK_NORMWISE(held.epistemic_variance(), LongVector(dense.variance - gains.cwiseProduct(dense.joint.col(0))), 1e-5);
  CHECK_ENTRYWISE(fit.log_evidence(), dense.log_evidence, 1e-10);
  for (const std::string& name : learned) {
    for (const double factor : {0.99, 1.01}) {
      Named other = fit.noise_parameters();
      other.at(name) = other.at(name) > 0 ? other.at(name) * factor : 1e-3;
      INFO(name << " times " << factor);
      CHECK(Dense(data, fresh, covariance(fit, other)).log_evidence < dense.log_evidence + 1e-9);
    }
  }
}

template <class AnyFit>
void check_same_predictions(const char* route, const AnyFit& fit, const MatrixXd& at,
                            const bl::Prediction<double>& expected, double tolerance, double unit = 1,
                            double origin = 0) {
  INFO(route);
  const bl::Prediction<double> found = fit.predict(at);
  CHECK_NORMWISE(VectorXd((found.mean().array() - origin) / unit), expected.mean(), tolerance);
  CHECK_ENTRYWISE(VectorXd(found.scale() / unit), expected.scale(), tolerance);
}

/// The draws fall within the intervals as often as those say: of the curve, of a new observation, and of their total.
template <class AnyFit>
void check_draws(const AnyFit& fit, const MatrixXd& fresh) {
  std::mt19937_64 engine(1);
  const auto expected = fit.predict(fresh);
  const MatrixXd curves = fit.sample_functions(fresh, engine, 3000);
  const MatrixXd targets = fit.sample_targets(fresh, engine, 3000);
  const auto check = [](const VectorXd& draws, const bl::Interval<double>& interval) {
    CHECK_ENTRYWISE((draws.array() > interval.lower && draws.array() < interval.upper).cast<double>().mean(), 0.8,
                    0.06);
  };
  for (Index i = 0; i < fresh.rows(); ++i) {
    check(curves.col(i), expected[i].mean_interval(0.8));
    check(targets.col(i), expected[i].interval(0.8));
  }
  check(targets.rowwise().sum(), bl::total(fit, fresh).interval(0.8));
}

/// Every route gives the same predictions. `by_rows` says that the noise was given for these very rows. Searches
/// that start or round otherwise agree `within` so much.
template <class Model>
void check_routes(const Model& model, const support::Observations& data, const MatrixXd& fresh, bool by_rows,
                  double within = 1e-5) {
  const auto fit = model.fit(data.x, data.y, data.weights);
  const auto expected = fit.predict(fresh);
  const Index n = data.y.size();
  CHECK(fit.converged());
  CHECK(fit.predict_mean(fresh) == expected.mean());
  CHECK(fit.predict_one(fresh.row(1)).interval(0.9).upper == expected.interval(0.9).upper(1));
  CHECK(fit.predict_one(fresh.row(1)).mean_interval(0.9).upper == expected.mean_interval(0.9).upper(1));
  CHECK(bl::summary(fit).find("Noise: ") != std::string::npos);
  CHECK(bl::diagnose(fit, data.x, data.y, data.weights).warnings() == std::vector<std::string>{});
  CHECK_REFUSED(bl::diagnose(fit, data.x, VectorXd(1.1 * data.y), data.weights), std::domain_error, "that were fitted");

  const auto loaded = nlohmann::json::parse(nlohmann::json(fit).dump()).template get<std::decay_t<decltype(fit)>>();
  check_same_predictions("saved", loaded, fresh, expected, 1e-13);
  CHECK(bl::summary(loaded) == bl::summary(fit));
  CHECK_NORMWISE(bl::diagnose(loaded, data.x, data.y, data.weights).residuals(),
                 bl::diagnose(fit, data.x, data.y, data.weights).residuals(), 1e-12);

  MatrixXd targets(n, 2);
  targets << data.y.reverse(), data.y;
  check_same_predictions("fit_each", model.fit_each(data.x, targets, data.weights, bl::Threads{2})[1], fresh, expected,
                         within / 10);
  CHECK_REFUSED(model.statistics(data.x, data.y), std::invalid_argument, "give all the rows to fit");
  if (fit.noise_parameters().size() == 1) {  // It was given.
    check_same_predictions("predictor", fit.predictor(), fresh, expected, 1e-9);
  } else {
    CHECK_REFUSED(fit.predictor(), std::invalid_argument, "needs white noise");
  }
  CHECK(std::isfinite(fit.leave_one_out(data.x, data.y, data.weights).log_score()));
  check_draws(fit, fresh);

  const auto level = bl::constrained(fit, MatrixXd{{0.0, 0.0, 1.0}}, VectorXd::Zero(1));
  CHECK(level.standard_errors()(2) < 1e-12 * fit.standard_errors()(2));
  CHECK_ENTRYWISE(bl::total(level, fresh).mean(), level.predict_mean(fresh).sum(), 1e-9);
  check_same_predictions("constrained and saved", nlohmann::json(level).template get<std::decay_t<decltype(level)>>(),
                         fresh, level.predict(fresh), 1e-9);

  // Timestamps, whose spacing is exact in double.
  MatrixXd moved = data.x;
  MatrixXd moved_fresh = fresh;
  for (MatrixXd* x : {&moved, &moved_fresh}) x->col(0) = 1.7e9 + 64 * x->col(0).array();
  check_same_predictions("timestamps", model.fit(moved, data.y, data.weights), moved_fresh, expected, within);
  if (by_rows) return;

  check_same_predictions("updated",
                         model.fit(data.x.topRows(n - 5), data.y.head(n - 5), data.weights.head(n - 5))
                             .updated(data.x.bottomRows(5), data.y.tail(5), data.weights.tail(5)),
                         fresh, expected, 100 * within);
  const VectorXd other_y = 1e-60 * (data.y.array() + 1e4);
  check_same_predictions("units of y", model.fit(data.x, other_y, data.weights), fresh, expected, within, 1e-60, 1e-56);
  support::Observations more{MatrixXd(n + 1, data.x.cols()), VectorXd(n + 1), VectorXd(n + 1)};
  more.x << data.x.colwise().reverse(), MatrixXd::Constant(1, data.x.cols(), std::nan(""));
  more.y << data.y.reverse(), std::nan("");
  more.weights << data.weights.reverse(), 0;
  check_same_predictions("reversed, with a row of weight 0", model.fit(more.x, more.y, more.weights), fresh, expected,
                         within);
  CHECK_REFUSED(model.fit(data.x.topRows(4), data.y.head(4)), std::domain_error, "");
}

template <class Noise>
void check_noise(const Noise& noise, const support::Observations& data, const MatrixXd& fresh,
                 const Covariance& covariance, bool gaussian, const std::vector<std::string>& learned = {}) {
  constexpr bool by_rows = std::is_same_v<Noise, bl::KnownNoise>;
  check_dense(maximising().with_noise(noise).fit(data.x, data.y, data.weights), data, fresh, covariance, gaussian,
              learned);
  check_routes(maximising().with_noise(noise), data, fresh, by_rows);
  check_routes(averaging().with_noise(noise), data, fresh, by_rows);
}

}  // namespace contract
