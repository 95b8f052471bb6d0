#include <bayeslin/bayeslin.hpp>
#include <random>

#include "basis/contract.hpp"
#include "basis/designs.hpp"

namespace waves_and_bumps_test {

namespace bl = bayeslin;
using bl::Index;
using contract::Accuracy;
using designs::Names;
using designs::tabulated;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::vector_of;
using support::widened;

LongMatrix bumps(const MatrixXd& x, const MatrixXd& centres, long double width) {
  return tabulated(x.rows(), centres.rows(), [&](Index i, Index j) {
    long double sum = 0;
    for (Index k = 0; k < x.cols(); ++k) sum += std::pow(static_cast<long double>(x(i, k)) - centres(j, k), 2);
    return std::exp(-sum / (2 * width * width));
  });
}

LongMatrix steps(const MatrixXd& x, const VectorXd& centres, long double width) {
  return tabulated(x.rows(), centres.size(), [&](Index i, Index j) {
    return 1 / (1 + std::exp((centres(j) - static_cast<long double>(x(i, 0))) / width));
  });
}

LongMatrix waves(const MatrixXd& x, const LongMatrix& frequencies) {
  const LongMatrix phases = support::oracle::product(widened(x), frequencies.transpose());
  return tabulated(x.rows(), 2 * phases.cols(), [&](Index i, Index j) {
    const long double wave = j % 2 == 0 ? std::sin(phases(i, j / 2)) : std::cos(phases(i, j / 2));
    return wave / std::sqrt(static_cast<long double>(phases.cols()));
  });
}

TEST_CASE("Fourier keeps the contract of a basis at any distance from 0", "[basis]") {
  const double start = GENERATE(-3e7, 1.7e9, 1.7e18);  // Unix time in seconds and in nanoseconds.
  const double period = GENERATE(86400.0, 365.2425 * 86400);
  CAPTURE(start, period);
  const MatrixXd x = support::Seeded(1).uniform(300, 1, start, start + 9e7);
  contract::check_basis(bl::Fourier(period, 4), x, designs::fourier(widened(x), period, 4), Accuracy::normwise);
}

TEST_CASE("Fourier shows a harmonic that the samples cannot see, and refuses a bad period", "[basis]") {
  const VectorXd months = VectorXd::LinSpaced(48, 24000, 24047);
  CHECK(bl::Fourier(12, 6)(months).col(10).isZero(0));
  CHECK(bl::Fourier(12, 2).feature_names({"t"}) ==
        Names{"sin(2pi t/12)", "cos(2pi t/12)", "sin(4pi t/12)", "cos(4pi t/12)"});
  CHECK_REFUSED(bl::Fourier(0, 2), std::domain_error, "period is 0");
  CHECK_REFUSED(bl::Fourier(std::nan(""), 2), std::domain_error, "period is");
  CHECK_REFUSED(bl::Fourier(1, 0), std::invalid_argument, "harmonics is 0");
  CHECK_REFUSED(bl::Fourier(1, 2049), std::invalid_argument, "limit");
}

TEST_CASE("GaussianRadial and Sigmoid keep the contract of a basis", "[basis]") {
  const double start = GENERATE(0.0, 1.7e9);
  const MatrixXd x = support::Seeded(2).uniform(300, 1, start - 1, start + 7);
  const VectorXd centres = vector_of({start, start + 2, start + 4, start + 6});
  contract::check_basis(bl::GaussianRadial<>::grid(start, start + 6, 4), x, bumps(x, centres, 2));
  contract::check_basis(bl::Sigmoid<>::grid(start, start + 6, 4, 0.6), x, steps(x, centres, 0.6));

  const MatrixXd points = support::Seeded(3).uniform(300, 3, start, start + 2);
  const MatrixXd some = points.topRows(5);
  contract::check_basis(bl::GaussianRadial(some, 0.9), points, bumps(points, some, 0.9));
}

TEST_CASE("Narrow bumps fit sorted rows, most of which lie far out in their tails", "[basis]") {
  const Index rows = GENERATE(2000, 6000);
  const MatrixXd x = VectorXd::LinSpaced(rows, 0, 100);
  const auto basis = bl::GaussianRadial<>::grid(0, 100, 11, 0.7);
  const LongMatrix w = widened(support::Seeded(4).normal(11, 1));
  const VectorXd y = support::oracle::product(bumps(x, basis.centres(), 0.7), w).cast<double>();
  const bl::BayesianRegression model(basis, bl::Prior<double>::isotropic(bl::Precision{1e-20}), bl::Variance{1});
  CHECK_NORMWISE(model.fit(x, y).coefficients(), w, 1e-14);
}

TEST_CASE("Bumps and steps keep their digits in the tails, and reach their limits", "[basis]") {
  const MatrixXd origin{{0}};
  const MatrixXd far{{-1e308}, {1e308}};
  const MatrixXd tail{{-21}};
  CHECK_ENTRYWISE(bl::GaussianRadial(origin, 1)(tail), bumps(tail, origin, 1), 1e-15);
  CHECK_ENTRYWISE(bl::Sigmoid(origin, 0.125)(tail), steps(tail, origin, 0.125), 1e-15);
  CHECK(bl::GaussianRadial(origin, 1e-3)(far) == MatrixXd{{0}, {0}});
  CHECK(bl::Sigmoid(origin, 1e-3)(far) == MatrixXd{{0}, {1}});
  CHECK(bl::Sigmoid<>::grid(0, 1, 2).feature_names({"t"}) == Names{"sigmoid0(t)", "sigmoid1(t)"});
  CHECK(bl::GaussianRadial(MatrixXd{{1, 2, 3}}, 1).feature_names() == Names{"radial(x0,x1,x2)"});
  CHECK(bl::GaussianRadial(MatrixXd{{1, 2, 3, 4}}, 1).feature_names() == Names{"radial(x0,...,x3)"});
}

TEST_CASE("GaussianRadial and Sigmoid refuse bad centres and widths", "[basis]") {
  using Three = bl::Sigmoid<float, 3>;
  const MatrixXd centres{{0}, {1}};
  CHECK_REFUSED(bl::GaussianRadial(centres, 0), std::domain_error, "width is 0");
  CHECK_REFUSED(bl::GaussianRadial(centres, 1e-320), std::domain_error, "width");
  CHECK_REFUSED(bl::Sigmoid(centres, std::nan("")), std::domain_error, "width is");
  CHECK_REFUSED(bl::GaussianRadial(MatrixXd{{0}, {HUGE_VAL}}, 1), std::domain_error, "centres(1, 0) is inf");
  CHECK_REFUSED(bl::GaussianRadial(MatrixXd(0, 1), 1), std::invalid_argument, "centres is 0");
  CHECK_REFUSED(bl::Sigmoid(MatrixXd{{0, 1}}, 1), std::invalid_argument, "must be 2 x 1");
  CHECK_REFUSED(bl::Sigmoid<>::grid(1, 1, 5), std::domain_error, "is empty");
  CHECK_REFUSED(bl::Sigmoid<>::grid(0, 1, 1), std::invalid_argument, "count is 1");
  CHECK_REFUSED(bl::GaussianRadial<>::grid(0, 1, Index{1} << 40), std::invalid_argument, "limit");
  CHECK_REFUSED(Three::grid(1.7e9, 1.7e9 + 1), std::domain_error, "distinct centres");
  CHECK_REFUSED(Three(centres, 1), std::invalid_argument, "fixes");
}

TEST_CASE("RandomFourier keeps the contract of a basis", "[basis]") {
  std::mt19937 engine(5);
  const bl::RandomFourier basis(3, 8, 0.8, engine);
  const MatrixXd x = support::Seeded(5).uniform(300, 3, -1, 1);
  contract::check_basis(basis, x, waves(x, widened(basis.frequencies())), Accuracy::normwise);
  CHECK(bl::RandomFourier(1, 2, 1, engine).feature_names() == Names{"sin(w(x))", "cos(w(x))"});
}

TEST_CASE("RandomFourier tends to the Gaussian kernel, and depends on the engine alone", "[basis]") {
  std::mt19937 engine(6);
  std::mt19937 twin = engine;
  CHECK_REFUSED(bl::RandomFourier(2, 7, 1.5, engine), std::invalid_argument, "even");
  CHECK_REFUSED(bl::RandomFourier(2, 4098, 1.5, engine), std::invalid_argument, "limit");
  CHECK_REFUSED(bl::RandomFourier(0, 8, 1.5, engine), std::invalid_argument, "inputs is 0");
  CHECK_REFUSED(bl::RandomFourier(2, 8, -1, engine), std::domain_error, "length_scale is -1");

  const MatrixXd x = support::Seeded(6).uniform(8, 2, -2, 2);
  const MatrixXd features = bl::RandomFourier(2, 4096, 1.5, engine)(x);
  CHECK(features == bl::RandomFourier(2, 4096, 1.5, twin)(x));
  CHECK(features != bl::RandomFourier(2, 4096, 1.5, twin)(x));
  // Each entry is a mean of 2048 cosines of variance at most 1/2, so its standard error is at most 1/64.
  const LongMatrix kernel = support::oracle::product(widened(features), widened(features).transpose());
  CHECK_NORMWISE(kernel, bumps(x, x, 1.5), 4.0 / 64);
}

TEST_CASE("Waves and bumps work in float and long double, and at fixed sizes", "[basis]") {
  const MatrixXd x = support::Seeded(7).integers(70, 1, 64) / 32;
  const VectorXd centres = vector_of({-1, 0, 1});
  std::mt19937 engine(7);
  const bl::RandomFourier<float, 4> single(1, 4, 2, engine);
  const bl::RandomFourier extended(1, 4, 2.0L, engine);
  CHECK_NORMWISE(single(x), waves(x, widened(single.frequencies())), 1e-7);
  CHECK_NORMWISE(extended(x), waves(x, extended.frequencies()), 2e-18);
  CHECK_NORMWISE((bl::Fourier<float, 4>(1e-3)(x)), designs::fourier(widened(x), 1e-3, 2), 1e-7);
  CHECK_NORMWISE(bl::Fourier(0.3L, 2)(x), designs::fourier(widened(x), 0.3L, 2), 2e-18);
  CHECK_ENTRYWISE((bl::GaussianRadial<float, 3>::grid(-1, 1)(x)), bumps(x, centres, 1), 1e-7);
  CHECK_ENTRYWISE(bl::GaussianRadial(widened(centres), 1)(x), bumps(x, centres, 1), 2e-18);
  CHECK_ENTRYWISE((bl::Sigmoid<float, 3>::grid(-1, 1)(x)), steps(x, centres, 1), 1e-7);
  CHECK_ENTRYWISE(bl::Sigmoid(widened(centres), 1)(x), steps(x, centres, 1), 2e-18);
}

}  // namespace waves_and_bumps_test
