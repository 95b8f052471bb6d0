#include <set>

#include "noise/contract.hpp"
#include "support/priors.hpp"

namespace kinds_test {

using namespace contract;
using bl::SerialTerm;
using std::domain_error;
using std::invalid_argument;
using support::Observations;
using support::Seeded;
using support::vector_of;

constexpr Index rows = 70;

/// A quadratic with no noise yet, at unsorted eighths from 0 to 20, some of them tied.
Observations curve(Seeded& seeded, Index inputs = 1) {
  Observations data{(seeded.integers(rows, inputs, 80).array() + 80) / 8, VectorXd(), seeded.uniform(rows, 1, 0.5, 2)};
  data.x(0, 0) = 0;
  data.y = 1 + data.x.col(0).array() * (0.5 - 0.02 * data.x.col(0).array());
  return data;
}

void add_noise(Seeded& seeded, Observations& data, const LongMatrix& covariance) {
  const MatrixXd own = covariance.topLeftCorner(rows, rows).cast<double>();
  data.y += bl::MultivariateNormal<double>(VectorXd::Zero(rows), own).cholesky().lazyProduct(seeded.normal(rows, 1));
}

/// Between any two of the rows and the new inputs, with `own(i)` on the diagonal of the rows.
template <class Shared, class Own>
LongMatrix written_out(const Observations& data, const MatrixXd& fresh, Index column, const Shared& shared,
                       const Own& own) {
  VectorXd keys(rows + fresh.rows());
  keys << data.x.col(column), fresh.col(column);
  LongMatrix all(keys.size(), keys.size());
  for (Index i = 0; i < keys.size(); ++i) {
    for (Index j = 0; j < keys.size(); ++j) all(i, j) = shared(keys(i), keys(j)) + (i == j && i < rows ? own(i) : 0);
  }
  return all;
}

/// The walks start from time 0, both ways. With a flat line in the basis, it does not matter what they have by then.
LongMatrix serial(const Observations& data, const MatrixXd& fresh, Named p) {
  const auto squared = [&](const char* name) { return std::pow(p[name], 2.0L); };
  const auto shared = [&](long double a, long double b) {
    const long double common = a * b > 0 ? std::min(std::abs(a), std::abs(b)) : 0;
    const long double decay = p["time scale"] > 0 ? std::exp(-std::abs(a - b) / p["time scale"]) : 0;
    return squared("exponential sd") * decay + squared("random walk sd") * (common + 1) +
           squared("slope walk sd") * (common * common * (common / 3 + std::abs(a - b) / 2) + 1);
  };
  return written_out(data, fresh, 0, shared, [&](Index i) { return squared("white sd") / data.weights(i); });
}

TEST_CASE("serial noise is its dense formula: before the rows, at them, in gaps and beyond") {
  Seeded seeded(5);
  Observations data = curve(seeded);
  const MatrixXd fresh = vector_of({-2, 0, 3.0625, data.x(9), data.x.maxCoeff(), 21, 30});
  add_noise(
      seeded, data,
      serial(data, fresh, {{"white sd", 0.2}, {"exponential sd", 0.6}, {"time scale", 0.5}, {"random walk sd", 0.6}}));
  // What the walks have at time 0 shows only in the covariance of the line's own coefficients.
  const auto check = [&](const bl::SerialNoise& noise, const std::vector<std::string>& learned) {
    const Fit fit = maximising().with_noise(noise).fit(data.x, data.y, data.weights);
    const Covariance covariance = [&](const Fit& /*fit*/, const Named& p) { return serial(data, fresh, p); };
    check_dense(fit, data, fresh, covariance, true, learned, 2);
  };
  const bl::SerialNoise three(0, {SerialTerm::white, SerialTerm::exponential, SerialTerm::random_walk});
  check(three, {"white sd", "exponential sd", "time scale", "random walk sd"});
  check(three.with(SerialTerm::integrated_walk, bl::StdDev{0.3}), {"white sd", "exponential sd", "time scale"});
  check(bl::SerialNoise(0, {SerialTerm::white, SerialTerm::integrated_walk}), {"white sd", "slope walk sd"});
  check_routes(averaging().with_noise(bl::SerialNoise(0)), data, fresh, false);
  check_noise(bl::SerialNoise(0, {SerialTerm::white, SerialTerm::exponential}), data, fresh,
              [&](const Fit& /*fit*/, const Named& p) { return serial(data, fresh, p); }, true,
              {"white sd", "exponential sd", "time scale"});

  const auto fixed = averaging()
                         .with_noise(bl::SerialNoise(0).with(SerialTerm::white, bl::StdDev{0.25}).with_time_scale(2))
                         .fit(data.x, data.y);
  CHECK_ENTRYWISE(fixed.noise_parameters().at("time scale"), 2, 1e-15);
  CHECK_ENTRYWISE(fixed.predict_one(25.0).aleatoric_variance(), 0.0625, 1e-14);
  check_same_predictions("saved", nlohmann::json(fixed).get<bl::RegressionFit<Any>>(), fresh, fixed.predict(fresh),
                         1e-13);
}

TEST_CASE("grouped noise is its dense formula, for old groups and new") {
  Seeded seeded(6);
  Observations data = curve(seeded, 2);
  data.x.col(1) = 0.5 * seeded.integers(rows, 1, 6);
  const MatrixXd fresh{{3, data.x(0, 1)}, {25, data.x(1, 1)}, {3, 99}};
  const Covariance grouped = [&](const Fit& /*fit*/, const Named& p) {
    return written_out(
        data, fresh, 1, [&](double a, double b) { return a == b ? std::pow(p.at("between sd"), 2.0L) : 0; },
        [&](Index i) { return std::pow(p.at("within sd"), 2.0L) / data.weights(i); });
  };
  add_noise(seeded, data,
            grouped(maximising().fit(data.x.col(0), data.weights), {{"between sd", 1}, {"within sd", 0.5}}));
  check_noise(bl::GroupedNoise(1), data, fresh, grouped, true, {"between sd", "within sd"});
}

TEST_CASE("known noise is its dense formula") {
  Seeded seeded(17);
  Observations data = curve(seeded);
  const MatrixXd fresh = vector_of({3, 25});
  const MatrixXd given = seeded.covariance(rows);
  LongMatrix all = LongMatrix::Zero(rows + 2, rows + 2);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < rows; ++j) all(i, j) = given(i, j) / std::sqrt(1.0L * data.weights(i) * data.weights(j));
  }
  add_noise(seeded, data, all);
  check_noise(
      bl::KnownNoise(given), data, fresh, [&](const Fit& /*fit*/, const Named& /*p*/) { return all; }, true);
}

double nothing_shared(double /*a*/, double /*b*/) { return 0; }

TEST_CASE("Student noise is least squares under the weights that its own residuals give") {
  Seeded seeded(8);
  Observations data = curve(seeded);
  const MatrixXd fresh = vector_of({3, 25});
  for (Index i = 0; i < rows; ++i) data.y(i) += seeded.student(3) / std::sqrt(data.weights(i));
  const Covariance reweighted = [&](const Fit& fit, const Named& p) {
    const VectorXd weights = bl::diagnose(fit, data.x, data.y, data.weights).weights();
    const double nu = p.at("degrees of freedom");
    const Eigen::ArrayXd z = (data.y - fit.predict_mean(data.x)) / p.at("scale");
    CHECK_ENTRYWISE(weights, VectorXd(data.weights.array() * (nu + 1) / (nu + data.weights.array() * z * z)), 1e-4);
    return written_out(data, fresh, 0, nothing_shared,
                       [&](Index i) { return fit.noise_variance() / weights(i) * (nu + 3) / (nu + 1); });
  };
  check_noise(bl::StudentNoise(), data, fresh, reweighted, false);
  const auto point = averaging().with_noise(bl::StudentNoise(3)).fit(data.x, data.y).predict_one(3.0);
  // A new observation has the tails of the noise, and the curve those of an average of many rows.
  CHECK((point.degrees_of_freedom() > 2.8 && point.degrees_of_freedom() < 3.3));
  const double quantile = (point.mean_interval(0.95).upper - point.mean()) / point.standard_error();
  CHECK((quantile > 1.996 && quantile < 2.086));  // Those of 67 and of 20 degrees of freedom.
}

TEST_CASE("varying noise is least squares under the variances that it predicts") {
  Seeded seeded(9);
  Observations data = curve(seeded);
  const MatrixXd fresh = vector_of({3, 25});
  data.y.array() += seeded.normal(rows, 1).array() * (0.15 * data.x.array()).exp() / data.weights.array().sqrt();
  const Covariance reweighted = [&](const Fit& fit, const Named& /*p*/) {
    const VectorXd variances = fit.predict(data.x).weighted(data.weights).aleatoric_variance();
    return written_out(data, fresh, 0, nothing_shared, [&](Index i) { return variances(i); });
  };
  check_noise(bl::VaryingNoise(bl::Linear(1)), data, fresh, reweighted, false);
  // It is the REML estimate: another slope of the log spread has less evidence.
  const Fit fit = maximising().with_noise(bl::VaryingNoise(bl::Linear(1))).fit(data.x, data.y, data.weights);
  const LongMatrix best = reweighted(fit, {});
  for (const double tilt : {-1e-3, 1e-3}) {
    LongMatrix other = best;
    for (Index i = 0; i < rows; ++i) other(i, i) *= std::exp(tilt * data.x(i));
    CHECK(Dense(data, fresh, other).log_evidence < Dense(data, fresh, best).log_evidence);
  }
}

TEST_CASE("the average over a group variance is its integral") {
  Seeded seeded(10);
  Observations data = curve(seeded, 2);
  data.weights.setOnes();
  data.x.col(1) = seeded.integers(rows, 1, 4);
  data.y += 0.4 * data.x.col(1).array().sin().matrix() + seeded.normal(rows, 1);
  const MatrixXd fresh{{3, data.x(0, 1)}, {3, 99}};
  struct Member {
    long double weight;
    LongVector mean, scale;
  };
  std::vector<Member> members;
  long double total = 0;
  std::vector<long double> sizes;  // Of the 9 groups, whose median sets the prior.
  for (const double label : std::set<double>(data.x.col(1).begin(), data.x.col(1).end()))
    sizes.push_back(static_cast<long double>((data.x.col(1).array() == label).count()));
  std::sort(sizes.begin(), sizes.end());
  const long double decay = 0.03L + std::pow((9 + 8.0L) / (9 + 8 + 3 * (rows - 9)), 2);
  for (int step = -70; step <= 30; ++step) {  // Over log gamma, with s2 integrated out.
    const long double t = 0.4L * step;
    const long double odds = std::exp(t) * sizes[4];
    const Dense at(
        data, fresh,
        written_out(
            data, fresh, 1, [&](double a, double b) { return a == b ? std::exp(t) : 0; }, [](Index) { return 1; }));
    const long double half = (rows - 3) / 2.0L;
    const long double weight =
        0.4L * std::exp(at.log_evidence + at.misfit / 2 + std::lgamma(half) - half * std::log(at.misfit / 2)) * decay *
        odds * std::pow(1 + odds, -1 - decay);
    total += weight;
    members.push_back({weight, at.mean, ((at.variance.array() + 1) * at.misfit / (rows - 3)).sqrt()});
  }
  const auto fit = averaging().with_noise(bl::GroupedNoise(1)).fit(data.x, data.y);
  const VectorXd upper = fit.predict(fresh).interval(0.95).upper;
  LongVector mean = LongVector::Zero(2);
  LongVector below = LongVector::Zero(2);
  for (const Member& member : members) {
    mean += member.weight / total * member.mean;
    for (Index i = 0; i < 2; ++i) {
      const bl::StudentT<long double> own(rows - 3, member.mean(i), bl::StdDev{member.scale(i)});
      below(i) += member.weight / total * own.cdf(upper(i));
    }
  }
  CHECK(fit.noise_parameters().at("groups") == 9);
  CHECK_ENTRYWISE(fit.log_evidence(), std::log(total), 1e-5);
  CHECK_ENTRYWISE(fit.predict(fresh).mean(), mean, 1e-3);
  CHECK_ENTRYWISE(below, LongVector::Constant(2, 0.975L), 1e-3);
}

TEST_CASE("the evidence picks the noise that the data were drawn from") {
  constexpr Index n = 300;
  MatrixXd x(n, 2);
  for (Index i = 0; i < n; ++i) x.row(i) << static_cast<double>(i), static_cast<double>(i % 30);
  const bl::Regression model(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)));
  for (Index truth = 0; truth < 5; ++truth) {
    Seeded seeded(11);
    VectorXd y = seeded.normal(n, 1);
    const VectorXd offsets = seeded.normal(30, 1);
    for (Index i = 1; i < n; ++i) {
      const std::array drawn{y(i), y(i) + 0.6 * y(i - 1), y(i) + offsets(i % 30), seeded.student(2),
                             y(i) * std::exp(x(i, 0) / 150)};
      y(i) = drawn.at(static_cast<std::size_t>(truth));
    }
    const VectorXd chances = bl::model_probabilities({model.fit(x, y), model.with_noise(bl::SerialNoise(0)).fit(x, y),
                                                      model.with_noise(bl::GroupedNoise(1)).fit(x, y),
                                                      model.with_noise(bl::StudentNoise()).fit(x, y),
                                                      model.with_noise(bl::VaryingNoise(bl::Linear(1))).fit(x, y)});
    CHECK(chances(truth) == chances.maxCoeff());
    if (truth > 0) CHECK(chances(truth) > 0.99);  // Each of the others has white noise as a special case.
  }
}

TEST_CASE("a variance that is best at 0 is 0, and an exact fit is an answer") {
  MatrixXd x(40, 2);
  VectorXd y(40);
  for (Index i = 0; i < 40; ++i) {
    x.row(i) << static_cast<double>(i), std::floor(static_cast<double>(i) / 2);
    y(i) = (i % 2 == 0 ? 1 : -1) * (1 + 0.1 * std::sin(x(i, 1)));
  }
  const Fit white = maximising().fit(x.col(0), y);
  const Fit grouped = maximising().with_noise(bl::GroupedNoise(1)).fit(x, y);
  const Fit serial_fit =
      maximising()
          .with_noise(bl::SerialNoise(0, {SerialTerm::white, SerialTerm::exponential, SerialTerm::random_walk}))
          .fit(x.col(0), y);
  CHECK(grouped.noise_parameters().at("between sd") == 0);
  CHECK(serial_fit.noise_parameters().at("random walk sd") == 0);
  CHECK(serial_fit.noise_parameters().at("exponential sd") == 0);
  for (const Fit* fit : {&grouped, &serial_fit}) {
    CHECK(fit->converged());
    CHECK_NORMWISE(fit->covariance(), white.covariance(), 1e-12);
  }
  const VectorXd exact = 2 * x.col(0);
  CHECK(averaging().with_noise(bl::SerialNoise(0)).fit(x.col(0), exact).predict_one(50.0).std_dev() == 0);
  CHECK_ENTRYWISE(averaging().with_noise(bl::GroupedNoise(1)).fit(x, exact).predict_one(x.row(7)).mean(), 14, 1e-15);
  CHECK_ENTRYWISE(averaging().with_noise(bl::StudentNoise()).fit(x.col(0), exact).predict_one(50.0).mean(), 100, 1e-15);
}

TEST_CASE("a few far outliers do not move a robust fit, even at far inputs") {
  for (const double size : {30.0, 1e4, 1e12}) {
    for (const double place : {1.0, 30.0, 1e6}) {
      for (const double noise : {0.1, 0.0}) {
        Seeded seeded(12);
        MatrixXd x = seeded.normal(60, 1);
        VectorXd y = 2 * x + noise * seeded.normal(60, 1);
        x.topRows(4).array() += place;
        y.head(4).setConstant(-size);
        const auto fit = bl::Regression(Any(bl::Polynomial(1))).with_noise(bl::StudentNoise()).fit(x, y);
        INFO(size << " at " << place << " with noise " << noise);
        CHECK(std::abs(fit.coefficients()(1) - 2) < 1e-10 + noise / 2);
        CHECK(fit.converged());
      }
    }
  }
}

TEST_CASE("every way of learning the prior works under a noise, and so does float") {
  Seeded seeded(13);
  MatrixXd x(120, 2);
  x << seeded.uniform(120, 1, 0, 1), seeded.integers(120, 1, 7);
  const VectorXd y = 3 * x.col(0) + x.col(1).array().sin().matrix() + 0.2 * seeded.normal(120, 1);
  const bl::GroupedNoise groups(1);
  const auto expected = averaging().with_noise(groups).fit(x, y).predict(x);
  const bl::EvidenceRegression shrunk(Any(bl::Polynomial(2)), support::unit_slopes());
  check_same_predictions("one scale", shrunk.with_noise(groups).fit(x, y), x, expected, 0.03);
  check_same_predictions("each its own", shrunk.with_scale_per_feature().with_noise(groups).fit(x, y), x, expected,
                         0.05);
  check_same_predictions("fixed prior", shrunk.with_noise(groups).with_fixed_prior().fit(x, y), x, expected, 0.03);
  check_same_predictions("spline", bl::Regression(Any(bl::BSpline<>::uniform(0, 1, 10))).with_noise(groups).fit(x, y),
                         x, expected, 0.05);
  const Eigen::MatrixXf single = x.cast<float>();
  const auto in_float =
      bl::Regression(bl::Polynomial<float>(2)).with_noise(groups).fit(single, Eigen::VectorXf(y.cast<float>()));
  CHECK_NORMWISE(in_float.predict(single).std_dev(), expected.std_dev(), 1e-5);
}

TEST_CASE("what a noise cannot do is refused with the cause") {
  Seeded seeded(14);
  const MatrixXd x = seeded.normal(20, 2);
  const VectorXd y = seeded.normal(20, 1);
  const auto with = [&](Index row, Index count, double value) {
    MatrixXd changed = x;
    changed.col(1).segment(row, count).setConstant(value);
    return changed;
  };
  const auto serial_model = averaging().with_noise(bl::SerialNoise(1));
  const auto grouped = averaging().with_noise(bl::GroupedNoise(1));
  const auto no_white = averaging().with_noise(bl::SerialNoise(1, {SerialTerm::exponential}));
  CHECK_REFUSED(serial_model.fit(with(3, 1, std::nan("")), y), domain_error,
                "x(3, 1) is nan, but a time must be finite");
  CHECK_REFUSED(serial_model.fit(x, y).predict(with(2, 1, INFINITY)), domain_error, "x(2, 1) is inf");
  CHECK_REFUSED(serial_model.fit(with(0, 20, 5), y), domain_error, "every row has the time 5");
  CHECK_REFUSED(serial_model.fit(x.col(0), y), invalid_argument, "the noise reads column 1");
  CHECK_REFUSED(serial_model.fit(x.topRows(6), y.head(6)), domain_error, "needs at least 7 observations");
  CHECK_REFUSED(no_white.fit(with(4, 2, 5), y), domain_error, "two rows have the time 5");
  CHECK_REFUSED(no_white.fit(x, y, y.cwiseAbs()), domain_error, "add SerialTerm::white");
  CHECK_REFUSED(grouped.fit(with(0, 20, 5), y), domain_error, "one group");
  CHECK_REFUSED(grouped.fit(x, y), domain_error, "a group of its own");
  CHECK_REFUSED(bl::SerialNoise(-1), invalid_argument, "column is -1");
  CHECK_REFUSED(bl::StudentNoise(0.5), domain_error, "at least 1");
  CHECK_REFUSED(bl::KnownNoise(MatrixXd(x.topRows(2).cwiseAbs())), domain_error, "not symmetric");
  CHECK_REFUSED(averaging().with_noise(bl::KnownNoise(MatrixXd::Ones(20, 20))).fit(x.col(0), y), domain_error,
                "before row 1");
  CHECK_REFUSED(averaging().with_noise(bl::KnownNoise(MatrixXd::Identity(9, 9))).fit(x.col(0), y), invalid_argument,
                "for 9 rows");
  CHECK_REFUSED(maximising().with_fixed_noise(bl::StdDev{1}).with_noise(bl::StudentNoise()), invalid_argument,
                "just one");
  const Fit fit = maximising().with_noise(bl::StudentNoise()).fit(x.col(0), y);
  CHECK_REFUSED(nlohmann::json(fit).get<Fit>().updated(x.col(0), y), invalid_argument, "fit all the rows again");
  CHECK_REFUSED(bl::OnlineRegression<Any>(fit), invalid_argument, "needs white noise");
}

}  // namespace kinds_test
