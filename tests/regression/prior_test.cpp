// Each way to build a prior, against the posterior and the evidence of the precision matrix that it stands for.
#include <bayeslin/bayeslin.hpp>
#include <limits>

#include "regression/prior_oracle.hpp"
#include "support/seeded.hpp"

namespace prior_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::vector_of;
using support::widened;
using Prior = bl::Prior<double>;

const bl::Variance noise{0.25};

template <class Basis>
void check_prior(const Basis& basis, const Prior& prior, const oracle::Prior& expected) {
  const support::Observations data = support::Seeded(1).observations(30, basis.input_size());
  const oracle::Regression problem{widened(basis(data.x)), widened(data.y), widened(data.weights), 0.25};
  const oracle::Gaussian posterior = problem.posterior(expected.mean, expected.precision);
  const auto fit = bl::BayesianRegression(basis, prior, noise).fit(data.x, data.y, data.weights);
  CHECK_NORMWISE(fit.coefficients(), posterior.mean, 1e-13);
  CHECK_NORMWISE(fit.covariance(), posterior.covariance, 1e-13);
  CHECK_ENTRYWISE(fit.log_evidence(), expected.log_evidence(problem), 1e-13);
}

/// D'D, with D the differences of this order along a line or round a circle. Low powers of the index are flat.
oracle::Prior differences(Index size, Index order, bool periodic = false) {
  LongMatrix d = LongMatrix::Identity(size, size);
  for (Index k = 0; k < order; ++k) {
    LongMatrix next(d.rows() - (periodic ? 0 : 1), size);
    for (Index i = 0; i < next.rows(); ++i) next.row(i) = d.row((i + 1) % d.rows()) - d.row(i);
    d = next;
  }
  const LongVector index = LongVector::LinSpaced(size, 0, static_cast<long double>(size - 1)) / size;
  return {oracle::product(d.transpose(), d), oracle::powers(index, periodic ? 0 : order - 1)};
}

oracle::Prior side_by_side(const oracle::Prior& a, const oracle::Prior& b) {
  const auto joined = [](const LongMatrix& first, const LongMatrix& second) {
    LongMatrix both = LongMatrix::Zero(first.rows() + second.rows(), first.cols() + second.cols());
    both.topLeftCorner(first.rows(), first.cols()) = first;
    both.bottomRightCorner(second.rows(), second.cols()) = second;
    return both;
  };
  oracle::Prior both{joined(a.precision, b.precision), joined(a.flat, b.flat)};
  both.mean << a.mean, b.mean;
  return both;
}

oracle::Prior diagonal(std::initializer_list<double> precisions) {
  return oracle::Prior::diagonal(widened(vector_of(precisions)));
}

TEST_CASE("A diagonal prior can be flat in chosen coefficients", "[regression][prior]") {
  const bl::Linear<double> basis(4);
  const Prior spreads = Prior::diagonal({bl::StdDev{2}, bl::Variance{2}, bl::Precision{2}, bl::Precision{8}});
  check_prior(basis, spreads, diagonal({0.25, 0.5, 2, 8}));
  check_prior(basis, spreads.with_flat({2, 0, 2}), diagonal({0, 0.5, 0, 8}));
  check_prior(basis, Prior::isotropic(bl::Precision{3}).with_flat({1}).with_flat({3}), diagonal({3, 0, 3, 0}));
  check_prior(basis, Prior::flat(), diagonal({0, 0, 0, 0}));
}

TEST_CASE("Flat coefficients leave the marginal prior of the others as it was", "[regression][prior]") {
  support::Seeded seeded(2);
  const MatrixXd covariance = seeded.covariance(4);
  const VectorXd mean = seeded.normal(4, 1);
  const Prior full = bl::MultivariateNormal<double>(mean, covariance);
  oracle::Prior marginal =
      side_by_side(diagonal({0, 0}), {oracle::Inverse(widened(covariance).bottomRightCorner(2, 2)).matrix});
  marginal.mean = widened(mean);
  check_prior(bl::Linear<double>(4), full.with_flat({1, 0, 1}), marginal);
}

TEST_CASE("A precision matrix of any rank is a prior", "[regression][prior]") {
  support::Seeded seeded(3);
  const bl::Linear<double> basis(5);
  for (Index rank = 0; rank <= 5; ++rank) {
    CAPTURE(rank);
    // The rows of [I B] are orthogonal to the columns of [-B; I].
    const LongMatrix b = widened(seeded.integers(rank, 5 - rank, 3));
    LongMatrix root = LongMatrix::Identity(rank, 5);
    root.rightCols(5 - rank) = b;
    LongMatrix flat(5, 5 - rank);
    flat.topRows(rank) = -b;
    flat.bottomRows(5 - rank).setIdentity();
    oracle::Prior expected{oracle::product(root.transpose(), root), flat};
    const MatrixXd q = expected.precision.cast<double>();
    check_prior(basis, Prior::from_precision(q), expected);

    expected.precision /= 3;  // Rounding this must not change the rank.
    const VectorXd mean = seeded.normal(5, 1);
    expected.mean = widened(mean);
    const Prior rounded = Prior::from_precision(MatrixXd(q / 3), mean);
    check_prior(basis, rounded, expected);
    if (rank > 0) check_prior(basis, rounded.with_flat({0}), expected.flattened(LongVector::Unit(5, 0)));
  }
}

TEST_CASE("The rank of a precision matrix does not depend on units", "[regression][prior]") {
  const support::Observations data = support::Seeded(4).observations(20, 3);
  const VectorXd units = vector_of({0x1p-60, 1, 0x1p60});
  const MatrixXd q = support::Seeded(5).covariance(3);
  const auto fit_with = [&](const MatrixXd& precision, const MatrixXd& x) {
    return bl::BayesianRegression(bl::Linear<double>(3), Prior::from_precision(precision), noise).fit(x, data.y);
  };
  const auto scaled = fit_with(units.asDiagonal() * q * units.asDiagonal(), data.x * units.asDiagonal());
  CHECK_ENTRYWISE(VectorXd(scaled.coefficients().cwiseProduct(units)), fit_with(q, data.x).coefficients(), 1e-14);
  CHECK_ENTRYWISE(scaled.log_evidence(), fit_with(q, data.x).log_evidence(), 1e-14);
}

TEST_CASE("A difference prior is the penalty D'D, and skips an intercept", "[regression][prior]") {
  for (const Index order : {1, 2, 3}) {
    CAPTURE(order);
    oracle::Prior expected = differences(7, order);
    expected.precision *= 4;
    const Prior prior = Prior::differences(order, bl::StdDev{0.5});
    check_prior(bl::Linear<double>(7), prior, expected);
    check_prior(bl::Linear<double>(7), prior.with_flat({3}), expected.flattened(LongVector::Unit(7, 3)));
    check_prior(bl::with_intercept(bl::Linear<double>(7)), prior, side_by_side(diagonal({0}), expected));
  }
}

/// Checks the prior on features that sum to 1 or that lost one of their number, as those of a spline do.
void check_on_layout(const bl::detail::Layout& layout, const Prior& prior, const oracle::Prior& expected) {
  const bl::detail::Penalties penalties("test", bl::detail::Access::state(prior).penalties("test", {layout}));
  const bl::detail::WeightedPrior unit{&penalties, bl::detail::Reals(1, 1)};
  const auto no_rows = bl::detail::Moments::empty(std::make_shared<bl::detail::Layout>(layout), 1, false);
  const bl::detail::Gram gram = penalties.added_to(no_rows, unit.weights);
  LongMatrix precision(layout.size, layout.size);
  for (Index j = 0; j < precision.size(); ++j) precision(j) = gram(j % layout.size, j / layout.size);
  CHECK_NORMWISE(precision, expected.precision, 1e-16);
  CHECK(unit.rank() == layout.size - expected.flat.cols());
  CHECK_ENTRYWISE(std::exp(bl::detail::PriorVolume("test", unit).log_determinant),
                  std::exp(expected.log_pseudo_determinant()), 1e-13);
}

TEST_CASE("Differences wrap round, and count a dropped coefficient as 0", "[regression][prior]") {
  for (const Index order : {1, 2, 3}) {
    CAPTURE(order);
    const oracle::Prior circle = differences(7, order, true);
    bl::detail::Layout layout = bl::detail::Layout::unstructured(7);
    layout.parts[0].periodic = true;
    layout.constant = bl::detail::index_range(0, 7);
    check_on_layout(layout, Prior::differences(order), circle);
    check_on_layout(layout, Prior::differences(order).with_flat_intercept(), circle);

    layout = bl::detail::Layout::unstructured(6);
    layout.parts[0] = {0, 6, 0, true};
    check_on_layout(layout, Prior::differences(order), {circle.precision.bottomRightCorner(6, 6)});
    layout.parts[0].periodic = false;
    const oracle::Prior line = differences(7, order);
    check_on_layout(layout, Prior::differences(order),
                    {line.precision.bottomRightCorner(6, 6), line.flat.bottomRightCorner(6, order - 1)});
  }
}

TEST_CASE("A flat intercept is flat along features that sum to 1", "[regression][prior]") {
  bl::detail::Layout layout = bl::detail::Layout::unstructured(4);
  layout.constant = bl::detail::index_range(1, 3);
  check_on_layout(layout, Prior::isotropic(bl::Precision{3}).with_flat_intercept(),
                  diagonal({3, 3, 3, 3}).flattened(widened(vector_of({0, 1, 1, 1}))));
}

TEST_CASE("Each part of a concat takes its own block", "[regression][prior]") {
  const auto basis = bl::concat(bl::Polynomial<double>(2), bl::Fourier<double>(3.0, 2));
  const Prior trend = Prior::isotropic(bl::Precision{2});
  check_prior(basis, Prior::blocks({trend, Prior::flat()}), diagonal({2, 2, 2, 0, 0, 0, 0}));
  const oracle::Prior expected = side_by_side(diagonal({0, 2, 2}), differences(4, 1));
  check_prior(basis, Prior::blocks({trend.with_flat_intercept(), Prior::differences(1)}), expected);
  check_prior(basis, Prior::blocks({trend, Prior::differences(1)}).with_flat_intercept(), expected);

  // Indices count from the start of whichever prior they are given to.
  const VectorXd mean = vector_of({1, -2, 3, 4});
  const Prior season = Prior::from_precision(MatrixXd(MatrixXd::Identity(4, 4)), mean);
  oracle::Prior shifted = diagonal({2, 2, 2, 1, 0, 1, 1});
  shifted.mean.tail(4) = widened(mean);
  check_prior(basis, Prior::blocks({trend, season.with_flat({1})}), shifted);
  check_prior(basis, Prior::blocks({trend, season}).with_flat({4}), shifted);

  const auto model = [&](const Prior& prior) { return bl::BayesianRegression(basis, prior, noise); };
  CHECK_REFUSED(model(Prior::blocks({trend})), std::invalid_argument, "1 block but the basis has 2 parts");
  CHECK_REFUSED(model(Prior::blocks({})), std::invalid_argument, "0 blocks but the basis has 2 parts");
  CHECK_REFUSED(model(Prior::blocks({season, trend})), std::invalid_argument, "size 4 but the basis has 3 features");
  CHECK_REFUSED(model(Prior::differences(2)), std::invalid_argument, "Prior::blocks");
}

TEST_CASE("A bad prior is refused with its cause", "[regression][prior]") {
  const auto from = [](std::initializer_list<double> entries) {
    return Prior::from_precision(MatrixXd(vector_of(entries).reshaped(2, 2)));
  };
  CHECK_REFUSED(from({1, 2, 2, 1}), std::domain_error, "indefinite");
  CHECK_REFUSED(from({0, 1, 1, 0}), std::domain_error, "indefinite");
  CHECK_REFUSED(from({1, 0, 0, -1e-300}), std::domain_error, "indefinite");
  CHECK_REFUSED(from({1, 1 + 1e-9, 1 + 1e-9, 1}), std::domain_error, "indefinite");
  CHECK_REFUSED(from({2, 0.9, 0.1, 1}), std::domain_error, "not symmetric");
  CHECK_REFUSED(from({1, 0, 0, std::numeric_limits<double>::quiet_NaN()}), std::domain_error, "precision(1, 1) is nan");
  CHECK_REFUSED(Prior::from_precision(MatrixXd(MatrixXd::Zero(2, 3))), std::invalid_argument, "precision");
  CHECK_REFUSED(Prior::from_precision(MatrixXd(MatrixXd::Zero(2, 2)), vector_of({1})), std::invalid_argument, "mean");
  CHECK_REFUSED(Prior::differences(0), std::invalid_argument, "order is 0");

  const auto model = [](const Prior& prior) { return bl::BayesianRegression(bl::Linear<double>(2), prior, noise); };
  CHECK_REFUSED(model(Prior::differences(2)), std::invalid_argument, "need more than 2 coefficients");
  CHECK_REFUSED(model(Prior::flat().with_flat({2})), std::invalid_argument, "flat in coefficient 2");
  CHECK_REFUSED(model(Prior::flat().with_flat({-1})), std::invalid_argument, "flat in coefficient -1");
  CHECK_REFUSED(model(Prior::flat().with_flat_intercept()), std::invalid_argument, "no constant feature");
  CHECK_REFUSED(model(Prior::differences(1)).fit(), std::domain_error, "the prior is flat");
}

}  // namespace prior_test
