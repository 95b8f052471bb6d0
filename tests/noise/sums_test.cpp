// Noises that add up, against their N x N covariance.
#include "noise/contract.hpp"

namespace sums_test {

using namespace contract;
using bl::SerialTerm;
using std::invalid_argument;
using support::Observations;
using support::Seeded;
using support::vector_of;
using Row = Eigen::RowVectorXd;
using Kernel = std::function<long double(const Named&, const Row&, const Row&)>;

constexpr Index rows = 96;
enum Column : Index { time, subject, rater };
constexpr long double two_pi = 2 * EIGEN_PI;

long double squared(const Named& p, const std::string& name) {
  return p.count(name) != 0 ? std::pow(p.at(name), 2.0L) : 0;
}

Kernel offsets(const std::string& prefix, const std::vector<Index>& labels) {
  return [=](const Named& p, const Row& a, const Row& b) -> long double {
    if (std::any_of(labels.begin(), labels.end(), [&](Index k) { return a(k) != b(k); })) return 0;
    const long double offset = squared(p, prefix + "between sd");
    const long double slope = squared(p, prefix + "slope sd");
    const long double both =
        p.count(prefix + "correlation") != 0 ? p.at(prefix + "correlation") * std::sqrt(offset * slope) : 0;
    return offset + both * (a(time) + b(time)) + slope * a(time) * b(time);
  };
}

/// The walks start one mean step before the time 0, and go both ways from it.
Kernel series(bool by_subject, long double step = 0) {
  return [=](const Named& p, const Row& a, const Row& b) -> long double {
    if (by_subject && a(subject) != b(subject)) return 0;
    const long double gap = std::abs(a(time) - b(time));
    const long double common = step + (a(time) * b(time) > 0 ? std::min(std::abs(a(time)), std::abs(b(time))) : 0);
    long double sum = squared(p, "random walk sd") * common;
    if (p.count("time scale") != 0) sum += squared(p, "exponential sd") * std::exp(-gap / p.at("time scale"));
    if (p.count("cycle sd") != 0)
      sum += squared(p, "cycle sd") * std::exp(-gap / p.at("cycle time scale")) *
             std::cos(two_pi * gap / p.at("cycle period"));
    for (const int harmonic : {1, 2})
      sum += (squared(p, "season sd") + squared(p, "season drift sd") * common) / 2 *
             std::cos(two_pi * harmonic * gap / 4);
    return sum;
  };
}

Kernel operator+(const Kernel& first, const Kernel& second) {
  return [=](const Named& p, const Row& a, const Row& b) { return first(p, a, b) + second(p, a, b); };
}

/// Eight subjects at twelve times, in no order, each row seen by one of five raters. New inputs are before the rows,
/// among them and after them, in old groups and in new.
struct Study {
  Study(Kernel of_rows, const Named& truth, Index columns, bool one_series = false) : kernel(std::move(of_rows)) {
    Seeded seeded(21);
    MatrixXd all(rows, 3);
    for (Index i = 0; i < rows; ++i)
      all.row(i) << static_cast<double>(one_series ? i : i / 8), static_cast<double>(i % 8),
          static_cast<double>(seeded.below(5));
    data = {seeded.shuffled(all).leftCols(columns), VectorXd::Zero(rows), seeded.uniform(rows, 1, 0.5, 2)};
    const double end = data.x.col(time).maxCoeff();
    fresh = MatrixXd{{end + 2, 3, 1}, {4.5, 3, 2}, {-3, 3, 9}, {-1, 3, 9},  {5, 3, 0},
                     {end + 4, 3, 1}, {2, 77, 1},  {3, 77, 9}, {7.25, 0, 4}}
                .leftCols(columns);
    const MatrixXd own = written_out(truth).topLeftCorner(rows, rows).cast<double>();
    data.y = 0.05 * data.x.col(time) +
             bl::MultivariateNormal<double>(data.y, own).cholesky().lazyProduct(seeded.normal(rows, 1));
  }

  [[nodiscard]] LongMatrix written_out(const Named& p) const {
    const MatrixXd x = (MatrixXd(rows + fresh.rows(), fresh.cols()) << data.x, fresh).finished();
    LongMatrix all =
        LongMatrix::NullaryExpr(x.rows(), x.rows(), [&](Index i, Index j) { return kernel(p, x.row(i), x.row(j)); });
    for (Index i = 0; i < rows; ++i)
      all(i, i) += (squared(p, "white sd") + squared(p, "within sd") + squared(p, "excess sd") + known(i) * known(i)) /
                   data.weights(i);
    return all;
  }

  template <class... Noises>
  void check_dense(const std::vector<std::string>& learned, const Noises&... noises) const {
    auto model = maximising();
    ((model = model.with_noise(noises)), ...);
    contract::check_dense(
        model.fit(data.x, data.y, data.weights), data, fresh,
        [&](const Fit& /*fit*/, const Named& p) { return written_out(p); }, true, learned);
  }

  Kernel kernel;
  Observations data;
  MatrixXd fresh;
  VectorXd known = VectorXd::Zero(rows);
};

const bl::GroupedNoise subjects(subject);
const bl::GroupedNoise raters(rater);
const bl::GroupedNoise lines = subjects.with_slopes({time});
const bl::SerialNoise lingering(time, {SerialTerm::white, SerialTerm::exponential});

TEST_CASE("Groups with slopes are their dense formula") {
  const Study study(offsets("", {subject}),
                    {{"between sd", 2}, {"slope sd", 0.3}, {"correlation", -0.5}, {"within sd", 0.5}}, 2);
  study.check_dense({"between sd", "slope sd", "within sd"}, lines);
  study.check_dense({"between sd", "slope sd", "within sd"}, lines.uncorrelated());
  check_routes(averaging().with_noise(lines), study.data, study.fresh, false);

  const Fit fit = maximising().with_noise(lines).fit(study.data.x, study.data.y);
  const bl::GroupEffects<double> found = fit.group_effects();
  const double label = found.labels(2, 0);
  const VectorXd own =
      fit.predict_mean(MatrixXd{{0, label}, {1, label}}) - fit.predict_mean(MatrixXd{{0, 77}, {1, 77}});
  CHECK_ENTRYWISE(VectorXd(found.effects.row(2)), vector_of({own(0), own(1) - own(0)}), 1e-9);
  CHECK_ENTRYWISE(bl::derivative(fit, MatrixXd{{3, label}})[0].variance(),
                  bl::difference(fit, {3.5, label}, {2.5, label}).variance(), 1e-9);
  CHECK_ENTRYWISE(bl::derivative(fit, MatrixXd{{3, label}}).mean()(0) - bl::derivative(fit, 3.0).mean(),
                  found.effects(2, 1), 1e-9);
}

TEST_CASE("Crossed and nested groups are their dense formula") {
  const Named truth{{"x1: between sd", 2},
                    {"x1: slope sd", 0.2},
                    {"x2: between sd", 1},
                    {"x2 within x1: between sd", 1},
                    {"within sd", 0.5}};
  const Study crossed(offsets("x1: ", {subject}) + offsets("x2: ", {rater}), truth, 3);
  crossed.check_dense({"x1: between sd", "x2: between sd", "within sd"}, raters, lines);
  crossed.check_dense({"x1: between sd", "x2: between sd", "within sd"}, subjects, raters.with_slopes({time}));
  check_routes(averaging().with_noise(lines).with_noise(raters), crossed.data, crossed.fresh, false);
  const Study nested(offsets("x1: ", {subject}) + offsets("x2 within x1: ", {subject, rater}), truth, 3);
  nested.check_dense({"x1: between sd", "x2 within x1: between sd"}, lines, raters.within(subject));
}

TEST_CASE("Series beside groups are their dense formula") {
  Named truth{{"exponential sd", 1}, {"time scale", 3},     {"random walk sd", 0.3},
              {"white sd", 0.4},     {"x1: between sd", 2}, {"x2: between sd", 1}};
  const Kernel groups = offsets("x1: ", {subject}) + offsets("x2: ", {rater});
  const Study each(series(true, 1) + groups, truth, 3);
  each.check_dense({"exponential sd", "x1: between sd"}, lingering.with(SerialTerm::random_walk).within(subject), lines,
                   raters);
  check_routes(averaging().with_noise(lingering.within(subject)).with_noise(subjects).with_noise(raters), each.data,
               each.fresh, false);
  Study(series(false) + groups, truth, 3, true)
      .check_dense({"exponential sd", "x2: between sd"}, subjects, lingering, raters);
}

TEST_CASE("A cycle and a season are their dense formula") {
  const Study cycle(series(false), {{"cycle sd", 2}, {"cycle time scale", 12}, {"cycle period", 9}, {"white sd", 0.4}},
                    1, true);
  cycle.check_dense({"cycle sd", "cycle time scale", "cycle period"},
                    bl::SerialNoise(time, {SerialTerm::white, SerialTerm::cycle}));
  const auto weighed = averaging().with_noise(bl::SerialNoise(time));
  CHECK_ENTRYWISE(weighed.fit(cycle.data.x, cycle.data.y, cycle.data.weights).noise_parameters().at("cycle period"), 9,
                  0.1);
  check_routes(weighed, cycle.data, cycle.fresh, false);
  const Study season(series(false, 1), {{"season sd", 2}, {"season drift sd", 0.3}, {"white sd", 0.4}}, 1, true);
  season.check_dense({"season sd", "season drift sd", "white sd"},
                     bl::SerialNoise(time, {SerialTerm::white}).with_season(4));
}

TEST_CASE("Known uncertainties, alone and beside what is learned, are their dense formula") {
  Study study(offsets("", {subject}), {{"between sd", 1}, {"within sd", 1}}, 2);
  study.known = VectorXd::LinSpaced(rows, 0.2, 1);
  const auto known = bl::KnownNoise::independent(study.known);
  study.check_dense({"between sd", "excess sd"}, known, subjects);
  study.data.x.conservativeResize(rows, 1);
  study.fresh.conservativeResize(Eigen::NoChange, 1);
  study.kernel = [](const Named& /*p*/, const Row& /*a*/, const Row& /*b*/) { return 0.0L; };
  study.check_dense({"excess sd"}, known.with_excess());
  study.check_dense({}, known);
}

TEST_CASE("A spread and heavy tails go with groups, with a series, and with each other") {
  Study study(offsets("", {subject}) + series(true),
              {{"between sd", 2}, {"exponential sd", 0.7}, {"time scale", 4}, {"white sd", 0.01}}, 2);
  Seeded seeded(22);
  Observations& data = study.data;
  for (Index i = 0; i < rows; ++i)
    data.y(i) += seeded.student(6) * std::exp(0.2 * data.x(i, time) - 1) / std::sqrt(data.weights(i));
  const bl::VaryingNoise spread(bl::Linear(1));
  const Fit fit = maximising().with_noise(spread).with_noise(subjects).fit(data.x, data.y, data.weights);
  const auto covariance = [&](const Fit& /*fit*/, const Named& p) {
    LongMatrix all = study.written_out(p);
    all.diagonal().head(rows) += fit.predict(data.x).weighted(data.weights).aleatoric_variance().cast<long double>();
    return all;
  };
  check_dense(fit, data, study.fresh, covariance, false, {});
  const auto all = averaging()
                       .with_noise(bl::StudentNoise())
                       .with_noise(lingering.within(subject))
                       .with_noise(spread)
                       .with_noise(subjects);
  check_routes(all, data, study.fresh, false, 0.02);
  check_same_predictions("in another order",
                         averaging()
                             .with_noise(subjects)
                             .with_noise(spread)
                             .with_noise(lingering.within(subject))
                             .with_noise(bl::StudentNoise())
                             .fit(data.x, data.y),
                         study.fresh, all.fit(data.x, data.y).predict(study.fresh), 1e-12);
  const VectorXd before = all.fit(data.x, data.y, data.weights).predict_mean(study.fresh);
  data.y(5) = 1e12;
  const auto robust = all.fit(data.x, data.y, data.weights);
  const auto after = robust.predict(study.fresh);  // Its tails are heavier, so it weighs the other rows otherwise.
  CHECK(((after.mean() - before).array().abs() < 0.7 * after.standard_error().array()).all());
  CHECK(bl::diagnose(robust, data.x, data.y, data.weights).weights()(5) < 1e-15);
  const auto both =
      averaging().with_noise(bl::StudentNoise()).with_noise(bl::VaryingNoise()).fit(data.x.col(time), data.y);
  check_draws(both, study.fresh.col(time));
}

TEST_CASE("A sum that means nothing is refused when the model is made") {
  const bl::KnownNoise matrix(MatrixXd::Identity(3, 3));
  CHECK_REFUSED(averaging().with_noise(subjects).with_noise(lines), invalid_argument, "GroupedNoise already");
  CHECK_REFUSED(averaging().with_noise(lingering).with_noise(bl::SerialNoise(1)), invalid_argument,
                "SerialNoise already");
  CHECK_REFUSED(averaging().with_noise(matrix).with_noise(subjects), invalid_argument, "says all of the noise");
  CHECK_REFUSED(averaging().with_noise(subjects).with_noise(matrix), invalid_argument, "says all of the noise");
  CHECK_REFUSED(averaging().with_noise(bl::StudentNoise()).with_noise(bl::SerialNoise(0, {SerialTerm::exponential})),
                invalid_argument, "add SerialTerm::white");
  CHECK_REFUSED(subjects.with_slopes({subject}), invalid_argument, "column 1 already");
  const MatrixXd many =
      MatrixXd::NullaryExpr(10'000, 3, [](Index i, Index k) { return std::floor(static_cast<double>(i + k) / 2); });
  CHECK_REFUSED(averaging().with_noise(subjects).with_noise(raters).fit(many, VectorXd(many.col(1).array().sin())),
                invalid_argument, "at most 4096");
}

VectorXd autoregression(Seeded& seeded, Index size, double memory) {
  VectorXd y = seeded.normal(size, 1);
  for (Index i = 1; i < size; ++i) y(i) += memory * y(i - 1);
  return y;
}

const bl::Regression<Any> level(bl::Polynomial(0));

TEST_CASE("Every question is of the curve that predict gives") {
  Seeded seeded(23);
  const auto fit =
      level.with_noise(bl::SerialNoise(0)).fit(VectorXd::LinSpaced(60, 0, 59), autoregression(seeded, 60, 1));
  const VectorXd ends = fit.predict_mean(vector_of({70, 10.5}));
  CHECK_ENTRYWISE(bl::difference(fit, 70.0, 10.5).mean(), ends(0) - ends(1), 1e-9);
  const auto fine = bl::total(fit, VectorXd::LinSpaced(1000, 50.01, 69.99));
  CHECK_ENTRYWISE(bl::integral(fit, 50, 70).mean(), fine.mean() / 50, 1e-4);
  CHECK_ENTRYWISE(bl::integral(fit, 50, 70).standard_error(), fine.standard_error() / 50, 1e-3);

  const bl::SerialNoise bending(0, {SerialTerm::white, SerialTerm::integrated_walk});
  const VectorXd t = VectorXd::LinSpaced(60, 0, 59);
  const auto smooth =
      level.with_noise(bending).fit(t, VectorXd((t / 6).array().sin() + 0.1 * seeded.normal(60, 1).array()));
  for (const double at : {-4.0, 20.3, 65.0}) {
    const auto step = bl::difference(smooth, at + 5e-4, at - 5e-4);
    CHECK_ENTRYWISE(bl::derivative(smooth, at).mean(), 1e3 * step.mean(), 1e-5);
    CHECK_ENTRYWISE(bl::derivative(smooth, at).standard_error(), 1e3 * step.standard_error(), 1e-3);
  }
}

TEST_CASE("Blunders hardly widen the forecast of a series that has heavy tails") {
  Seeded seeded(24);
  const VectorXd t = VectorXd::LinSpaced(300, 0, 299);
  VectorXd y = autoregression(seeded, 300, 0.8);
  const auto width = [](const auto& fit) {
    return fit.predict_one(300.0).interval(0.8).upper - fit.predict_one(300.0).mean();
  };
  const double clean = width(level.with_noise(bl::SerialNoise(0)).fit(t, y));
  for (Index i = 20; i < 300; i += 50) y(i) += i % 100 == 20 ? 30 : -50;
  const double found = width(level.with_noise(bl::SerialNoise(0)).with_noise(bl::StudentNoise()).fit(t, y));
  CHECK((found < 1.33 * clean && found > 0.9 * clean));
}

TEST_CASE("Copied rows, many blunders and one vast weight leave a series as it was") {
  Seeded seeded(27);
  const VectorXd t = VectorXd::LinSpaced(300, 0, 299);
  const VectorXd y = 1.4 * autoregression(seeded, 300, 0.7) + seeded.normal(300, 1);
  const auto serial = level.with_noise(lingering);
  const auto robust = serial.with_noise(bl::StudentNoise());
  const auto doubt = [](const auto& fit) { return fit.predict_one(300.0).standard_error(); };
  const auto with_copies = [](const VectorXd& v) { return (VectorXd(330) << v, v.segment(20, 30)).finished(); };
  for (const auto& model : {robust, serial.with_noise(bl::VaryingNoise())}) {
    CHECK_ENTRYWISE(model.fit(with_copies(t), with_copies(y)).predict_one(50.0).scale(),
                    model.fit(t, y).predict_one(50.0).scale(), 0.03);
  }
  VectorXd spoiled = y;
  VectorXd weights = VectorXd::Ones(300);
  for (Index i = 3; i < 300; i += 10) {
    spoiled(i) += 50;
    weights(i) = 0;
  }
  CHECK_ENTRYWISE(doubt(robust.fit(t, spoiled)), doubt(serial.fit(t, y, weights)), 0.15);
  weights(5) = 1e3;
  const double heavy = doubt(serial.fit(t, y, weights));
  weights(5) = 1e9;
  CHECK_ENTRYWISE(doubt(serial.fit(t, y, weights)), heavy, 0.01);
  const auto with_one_of = [&](double u) {
    VectorXd all = VectorXd::Ones(300);
    all(5) = u;
    return doubt(serial.with_noise(bl::KnownNoise::independent(all)).fit(t, y));
  };
  CHECK_ENTRYWISE(with_one_of(1e6), with_one_of(100), 0.01);
}

TEST_CASE("One long group does not hide the slopes of the others") {
  for (const Index length : {10, 1000}) {
    Seeded seeded(28);
    const MatrixXd own = seeded.normal(10, 2);
    MatrixXd x(27 + length, 2);
    VectorXd y = 0.3 * seeded.normal(x.rows(), 1);
    for (Index i = 0; i < x.rows(); ++i) {
      const Index group = std::min<Index>(i / 3, 9);
      x.row(i) << static_cast<double>(i - 3 * group), static_cast<double>(group);
      y(i) += 3 * own(group, 0) + own(group, 1) * x(i, time);
    }
    VectorXd slopes = own.col(1);  // Each short group's is that of its own three rows.
    for (Index group = 0; group < 9; ++group) slopes(group) = (y(3 * group + 2) - y(3 * group)) / 2;
    const double by_hand = (slopes.array() - slopes.mean()).matrix().norm() / std::sqrt(90.0);
    const Any line = bl::Polynomial(1);
    const auto [lower, upper] = bl::Regression(line).with_noise(lines).fit(x, y).coefficient_intervals(0.95);
    CHECK_ENTRYWISE((upper(1) - lower(1)) / 2, 2.262 * by_hand, 0.25);  // The t test of the ten slopes.
    CHECK_ENTRYWISE(
        bl::EvidenceRegression(line, bl::Prior<double>::flat()).with_noise(lines).fit(x, y).standard_errors()(1),
        by_hand, 0.25);
  }
}

TEST_CASE("Errors that alternate narrow a slope as they should") {
  Seeded seeded(25);
  const VectorXd t = VectorXd::LinSpaced(200, 0, 199);
  const auto fit =
      bl::Regression(Any(bl::Polynomial(1))).with_noise(bl::SerialNoise(0)).fit(t, autoregression(seeded, 200, -0.8));
  CHECK_ENTRYWISE(fit.standard_errors()(1), std::sqrt(12 / 8e6) / 1.8, 0.15);
}

TEST_CASE("diagnose advises what the groups lack, and nothing more") {
  using Kind = bl::Finding::Kind;
  Seeded seeded(26);
  const MatrixXd x =
      MatrixXd::NullaryExpr(600, 2, [](Index i, Index k) { return static_cast<double>(k == time ? i / 20 : i % 20); });
  const VectorXd slopes = 0.2 * seeded.normal(20, 1);
  VectorXd y = seeded.normal(600, 1);
  for (Index i = 20; i < 600; ++i) y(i) += 0.6 * y(i - 20);
  for (Index i = 0; i < 600; ++i) y(i) += slopes(i % 20) * x(i, time);
  const auto findings = [&](const bl::Regression<Any>& model) {
    return bl::diagnose(model.fit(x, y), x, y).findings();
  };
  const std::vector<bl::Finding> first = findings(averaging().with_noise(subjects));
  REQUIRE(first.size() >= 2);
  CHECK((first[0].kind == Kind::uneven_slopes && first[0].place == time && first[0].groups == subject));
  CHECK(first[1].advice().find("SerialNoise(column).within(1)") != std::string::npos);
  CHECK(findings(averaging().with_noise(lines).with_noise(lingering.within(subject))).empty());

  VectorXd sorted = seeded.normal(600, 1);
  std::sort(sorted.begin(), sorted.end());
  const VectorXd input = 0.3 * sorted + seeded.normal(600, 1);
  CHECK(bl::diagnose(averaging().fit(input, sorted), input, sorted).serial_correlation().p_value == 1);
}

}  // namespace sums_test
