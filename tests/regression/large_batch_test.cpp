// Large batches take other routes by their layout and width: rows are transposed inside the kernels, wide panels go a
// chunk at a time, and plain sums gather in low words. None of that may show in the results.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <limits>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace large_batch_test {

namespace bl = bayeslin;
using bl::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr Index rows = 4096 + 64 + 3;

template <class Fit>
const bl::detail::Moments& sums_of(const Fit& fit) {
  return bl::detail::Access::state(fit).estimate().posterior.sums();
}

/// The same bits from columns, from rows, and from rows with gaps between them.
template <class Basis>
void check_layouts_agree(const Basis& basis, const MatrixXd& x, const VectorXd& y) {
  const bl::BayesianRegression model(basis, bl::Prior<>::isotropic(bl::Variance{1e6}), bl::Variance{1});
  const auto fit = model.fit(x, y);
  const auto prediction = fit.predict(x);
  for (const Index gap : {0, 3}) {
    RowMajor table = RowMajor::Constant(x.rows(), x.cols() + gap, std::numeric_limits<double>::quiet_NaN());
    auto by_rows = table.leftCols(x.cols());
    by_rows = x;
    CHECK((model.fit(by_rows, y).coefficients() == fit.coefficients()));
    CHECK((fit.predict(by_rows).epistemic_variance() == prediction.epistemic_variance()));
    CHECK((fit.predict_mean(by_rows) == prediction.mean()));
  }
}

TEST_CASE("Row-major input gives the bits of column-major input", "[large batch]") {
  support::Seeded seeded(1);
  for (const Index size : {1, 2, 3, 4, 7, 8, 9, 10, 11, 16, 17, 23}) {
    CAPTURE(size);
    support::Observations data = seeded.observations(rows, size);
    data.x.col(0).array() += 3;
    check_layouts_agree(bl::with_intercept(bl::Linear<>(size)), data.x, data.y);
    data.x.col(size - 1).setConstant(2);
    check_layouts_agree(bl::Linear<>(size), data.x, data.y);
    data.x.col(size / 2).tail(1000) *= 1e120;  // The panel has to be filled again, from the rows.
    check_layouts_agree(bl::Linear<>(size), data.x, data.y);
  }
}

TEST_CASE("Row-major input serves a basis that picks, repeats or changes columns", "[large batch]") {
  const support::Observations data = support::Seeded(2).observations(rows, 3);
  check_layouts_agree(bl::select_columns(bl::Linear<>(2), {0, 1}, 3), data.x, data.y);
  check_layouts_agree(bl::select_columns(bl::Linear<>(3), {2, 0, 1}, 3), data.x, data.y);
  const auto spline = bl::select_columns(bl::BSpline<>::uniform(-6, 6, 5), {1}, 3);
  check_layouts_agree(bl::concat(bl::Linear<>(3), spline, bl::Linear<>(3)), data.x, data.y);
}

TEST_CASE("A bad value is named in any layout and any chunk", "[large batch]") {
  for (const Index size : {16, 200}) {
    support::Observations data = support::Seeded(3).observations(rows, size);
    const bl::MleRegression model{bl::Linear<>(size)};
    const auto fit = model.fit(data.x, data.y);
    data.x(1000, size - 2) = std::numeric_limits<double>::quiet_NaN();
    const RowMajor by_rows = data.x;
    const char* place = size == 16 ? "x(1000, 14)" : "x(1000, 198)";
    CHECK_REFUSED(model.fit(data.x, data.y), std::domain_error, place);
    CHECK_REFUSED(model.fit(by_rows, data.y), std::domain_error, place);
    CHECK_REFUSED(fit.predict(by_rows), std::domain_error, place);
  }
}

TEST_CASE("Wide sums equal those of whole numbers, whose products are exact", "[large batch]") {
  support::Seeded seeded(4);
  for (const Index size : {189, 190, 291}) {
    CAPTURE(size);
    const MatrixXd whole = seeded.integers(rows, size + 1, 9);
    MatrixXd z = whole;
    z.col(size - 5) *= 0x1p400;  // A later chunk is rescaled after the first has been added.
    const bl::MleRegression model{bl::Linear<>(size)};
    const auto plain = model.fit(z.leftCols(size), z.col(size));
    const auto exact = model.fit(model.statistics(z.leftCols(size), z.col(size)));
    CHECK(sums_of(plain).plain_sums);
    CHECK_FALSE(sums_of(exact).plain_sums);
    for (int trial = 0; trial < 2000; ++trial) {
      const Index i = trial % 4 == 0 ? size - 5 : seeded.below(size + 1);
      const Index j = seeded.below(size + 1);
      const double product = z.col(i).dot(z.col(j));
      const double norms = z.col(i).norm() * z.col(j).norm();
      REQUIRE(std::abs(sums_of(plain).gram(i, j) - product) <= 1e-15 * norms);
      REQUIRE(sums_of(exact).gram(i, j) == product);
    }
    CHECK_NORMWISE(plain.coefficients(), exact.coefficients(), 1e-11);
  }
}

TEST_CASE("The error of plain sums does not grow with the rows", "[large batch]") {
  // Each block rounds the same way, which is the worst case for a running sum.
  const support::Observations few = support::Seeded(5).observations(256, 2);
  const Index repeats = 8192;
  const bl::MleRegression model{bl::Linear<>(2)};
  const auto fit = model.fit(few.x.replicate(repeats, 1), few.y.replicate(repeats, 1));
  REQUIRE(sums_of(fit).plain_sums);
  const auto once = model.fit(model.statistics(few.x, few.y));
  for (Index j = 0; j < 3; ++j) CHECK_ENTRYWISE(sums_of(fit).gram(j, j), repeats * sums_of(once).gram(j, j), 5e-16);
}

TEST_CASE("The evidence of plain sums, searched with plain solves, is that of exact ones", "[large batch]") {
  support::Seeded seeded(7);
  const MatrixXd x = seeded.normal(rows, 130);
  const VectorXd signal = x * seeded.normal(130, 1);
  const VectorXd noise = seeded.normal(rows, 1);
  const bl::EvidenceRegression model(bl::with_intercept(bl::Linear<>(130)));
  const VectorXd unexplained = noise - bl::MleRegression(model.basis()).fit(x, noise).predict_mean(x);
  for (const VectorXd& y : {VectorXd(noise + signal / 10), VectorXd(noise + signal / 100), unexplained}) {
    const auto plain = model.fit(x, y);
    const auto exact = model.fit(model.statistics(x, y));
    REQUIRE(sums_of(plain).plain_sums);
    CHECK(plain.converged());
    CHECK_ENTRYWISE(plain.prior_variance(), exact.prior_variance(), 1e-10);
    CHECK_ENTRYWISE(plain.noise_variance(), exact.noise_variance(), 1e-12);
  }
  CHECK(model.fit(x, unexplained).prior_variance() == 0);
}

TEST_CASE("The factor's inverse is right at every size about its margin", "[large batch]") {
  support::Seeded seeded(6);
  for (Index size = 30; size <= 75; ++size) {
    CAPTURE(size);
    const support::Observations data = seeded.observations(2 * size, size);
    const auto fit =
        bl::BayesianRegression(bl::Linear<>(size), bl::Prior<>::flat(), bl::Variance{1}).fit(data.x, data.y);
    const MatrixXd sums = data.x.transpose() * data.x;
    CHECK_NORMWISE(fit.covariance() * sums, MatrixXd::Identity(size, size), 1e-13);
  }
}

}  // namespace large_batch_test
