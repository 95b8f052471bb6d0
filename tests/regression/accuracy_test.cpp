// Hard problems whose answers are exact by construction.
#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/seeded.hpp"

namespace accuracy_test {

namespace bl = bayeslin;
namespace oracle = support::oracle;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::Observations;
using support::Seeded;
using support::vector_of;
using support::widened;

auto affine(bl::Index cols) { return bl::MleRegression(bl::with_intercept(bl::Linear<double>(cols))); }

/// Each row twice, with residuals +e and -e. These are orthogonal to any feature, so least squares must return the
/// coefficients behind `curve`. The caller chooses numbers for which `curve` +- e is exact.
Observations paired(const MatrixXd& x, const VectorXd& curve, double e) {
  const bl::Index n = x.rows();
  Observations data{x.replicate(2, 1), curve.replicate(2, 1), VectorXd::Ones(2 * n)};
  data.y.head(n).array() += e;
  data.y.tail(n).array() -= e;
  return data;
}

/// Fits y = 3 + x (1, -2, 3, ...)' +- e.
void check_exact_recovery(const MatrixXd& x, double e, double tolerance) {
  VectorXd w = VectorXd::Constant(x.cols() + 1, 3);
  VectorXd curve = VectorXd::Constant(x.rows(), 3);
  for (bl::Index j = 1; j <= x.cols(); ++j) {
    w(j) = static_cast<double>(j % 2 == 1 ? j : -j);
    curve += w(j) * x.col(j - 1);
  }
  const Observations data = paired(x, curve, e);
  const auto fit = affine(x.cols()).fit(data.x, data.y);
  CHECK_NORMWISE(fit.coefficients(), w, tolerance);
  CHECK_NORMWISE(fit.ml_noise_variance(), e * e, tolerance);
}

/// Columns in [-1, 1] with 40 bits each: their sums are exact in double and their products are not.
MatrixXd fine_columns(bl::Index rows, bl::Index cols) { return Seeded(1).integers(rows, cols, 1LL << 40) * 0x1p-40; }

TEST_CASE("Large well-conditioned batches keep 11 digits", "[regression]") {
  for (const int cols : {1, 7, 16, 33}) {
    CAPTURE(cols);
    check_exact_recovery(fine_columns(20011, cols), 8, 1e-11);
  }
}

TEST_CASE("Wide batches keep their digits in the blocked sums and the blocked solver", "[regression]") {
  MatrixXd x = Seeded(1).integers(2051, 203, 1LL << 30) * 0x1p-30;
  SECTION("plain sums and a plain solve") {
    check_exact_recovery(x, 256, 1e-11);
    const Observations data = paired(x, x.col(0), 1);
    const auto model = affine(x.cols());
    CHECK_ENTRYWISE(model.fit(data.x, data.y).standard_errors(),
                    model.fit(model.statistics(data.x, data.y)).standard_errors(), 1e-12);
  }
  SECTION("plain sums, but offsets that a plain solve would not survive") {
    x.array() += 4096;
    const Observations data = paired(x, x.rowwise().sum(), 16);
    CHECK_ENTRYWISE(affine(x.cols()).fit(data.x, data.y).coefficients().tail(x.cols()), VectorXd::Ones(x.cols()),
                    1e-11);
  }
  SECTION("nearly collinear columns") {
    x.col(200) = x.col(3) + Seeded(2).integers(x.rows(), 1, 1000) * 0x1p-30;
    check_exact_recovery(x, 1, 1e-13);
  }
}

TEST_CASE("Accuracy holds where sums in plain double lose it", "[regression]") {
  const int n = GENERATE(50, 30011);
  CAPTURE(n);
  MatrixXd x = fine_columns(n, 5);
  SECTION("nearly collinear columns") {
    x.col(4) = x.col(3) + Seeded(2).integers(n, 1, 1000) * 0x1p-34;
    check_exact_recovery(x, 1, 1e-13);
  }
  SECTION("low noise") { check_exact_recovery(x, 0x1p-24, 1e-13); }
  SECTION("a large offset") {
    x = Seeded(3).integers(n, 5, 1000).array() + 1e9;
    const VectorXd curve = x.rowwise().sum().array() + 3;
    const Observations data = paired(x, curve, 64);
    const auto fit = affine(5).fit(data.x, data.y);
    CHECK_ENTRYWISE(fit.coefficients().tail(5), VectorXd::Ones(5), 1e-13);
    CHECK_NORMWISE(fit.ml_noise_variance(), 4096, 1e-13);
    CHECK(std::abs(fit.coefficients()(0) - 3) < 1e-17 * curve(0));  // It is what remains when terms of 1e9 cancel.
  }
  SECTION("collinear only after a harmless start") {
    x.bottomRows(n / 2) = Seeded(4).integers(n / 2, 5, 100);
    x.bottomRows(n / 2).colwise() += VectorXd(Seeded(5).integers(n / 2, 1, 1 << 28));
    x.topRows(n - n / 2) = Seeded(6).integers(n - n / 2, 5, 100);
    check_exact_recovery(x, 512, 1e-12);
  }
  SECTION("an outlier in the first row") {
    x = Seeded(7).integers(n, 5, 1 << 20) * 0x1p-20;
    x.row(0).setConstant(0x1p24);
    check_exact_recovery(x, 1, 1e-13);
  }
}

TEST_CASE("An exact fit reports no residual", "[regression]") {
  for (const int n : {20, 30000}) {
    const MatrixXd x = fine_columns(n, 2);
    const VectorXd y = 3 * x.col(0) - 5 * x.col(1);
    const auto fit = affine(2).fit(x, y);
    CHECK_NORMWISE(fit.coefficients(), vector_of({0, 3, -5}), 1e-15);
    CHECK(fit.residual_sum_of_squares() == 0);
    CHECK(fit.standard_errors().isZero(0));
  }
}

TEST_CASE("A polynomial in sorted inputs is recovered from heavy noise", "[regression]") {
  for (const int n : {21, 20000}) {
    CAPTURE(n);
    const VectorXd x = VectorXd::LinSpaced(n, 0, n - 1);
    const VectorXd curve = oracle::powers(widened(x), 3).rowwise().sum().cast<double>();
    const Observations data = paired(x, curve, 0x1p20);
    const auto fit = bl::MleRegression(bl::Polynomial<double>(3)).fit(data.x, data.y);
    CHECK_ENTRYWISE(fit.coefficients(), VectorXd::Ones(4), 1e-13);
    CHECK_NORMWISE(fit.ml_noise_variance(), 0x1p40, 1e-13);
  }
}

TEST_CASE("An outlier in the first row does not spoil a polynomial", "[regression]") {
  MatrixXd x = Seeded(8).integers(200, 1, 64) / 64;
  x(0) = 256;
  const VectorXd curve = oracle::powers(widened(x), 4).rowwise().sum().cast<double>();
  const Observations data = paired(x, curve, 1);
  const auto fit = bl::MleRegression(bl::Polynomial<double>(4)).fit(data.x, data.y);
  CHECK_ENTRYWISE(fit.coefficients(), VectorXd::Ones(5), 1e-13);
  CHECK_NORMWISE(fit.predict_mean(MatrixXd(x.bottomRows(199))), curve.tail(199), 1e-11);
}

TEST_CASE("The error bars of a high-degree polynomial do not depend on a lucky row order", "[regression]") {
  Seeded seeded(13);
  for (int trial = 0; trial < 100; ++trial) {
    const MatrixXd x = seeded.uniform(300, 1, -1, 1);
    const VectorXd y = seeded.normal(300, 1);
    MatrixXd chebyshev(300, 11);  // The same span, well conditioned.
    for (int k = 0; k <= 10; ++k) chebyshev.col(k) = (k * x.array().acos()).cos();
    const auto expected = bl::MleRegression(bl::Linear<double>(11)).fit(chebyshev, y).predict(chebyshev);
    const auto actual = bl::MleRegression(bl::Polynomial<double>(10)).fit(x, y).predict(x);
    CHECK_NORMWISE(actual.epistemic_variance(), expected.epistemic_variance(), 1e-11);
  }
}

TEST_CASE("A quadratic in Unix time predicts the next second", "[regression]") {
  const VectorXd k = VectorXd::LinSpaced(6, 0, 5);
  const MatrixXd t = k.array() + 1.7e9;
  const VectorXd y = 1 + 2 * k.array() + 3 * k.array().square();
  const auto fit = bl::MleRegression(bl::Polynomial<double>(2)).fit(t, y);
  CHECK_NORMWISE(fit.predict_mean(vector_of({1.7e9 + 6})), 121, 1e-14);
  CHECK_ENTRYWISE(fit.coefficients(), vector_of({1 - 3.4e9 + 3 * 1.7e9 * 1.7e9, 2 - 6 * 1.7e9, 3}), 1e-14);
}

TEST_CASE("Uneven weights cost an ill-conditioned fit no digits", "[regression]") {
  Seeded seeded(9);
  MatrixXd x = fine_columns(40, 2);
  x.col(1) = x.col(0) + seeded.integers(40, 1, 1000) * 0x1p-30;
  Observations data = paired(x, (x.col(0) + 2 * x.col(1)).array() + 3, 1);
  data.weights = seeded.uniform(40, 1, 0.01, 100).replicate(2, 1);
  CHECK_ENTRYWISE(affine(2).fit(data.x, data.y, data.weights).coefficients(), vector_of({3, 1, 2}), 1e-13);
}

TEST_CASE("Units from 1e-160 to 1e150 change nothing but the units of the answer", "[regression]") {
  const int n = GENERATE(30, 20000);
  const Observations data = Seeded(10).observations(n, 2);
  const auto plain = affine(2).fit(data.x, data.y);
  const MatrixXd grid = data.x.topRows(9);
  const double tolerance = n == 30 ? 1e-14 : 1e-11;
  const MatrixXd all_units{{1e-160, 1e-160, 1e-160}, {1e150, 1e150, 1e150}, {1e-160, 1e150, 1}, {1, 1, 1e-150}};
  for (bl::Index i = 0; i < all_units.rows(); ++i) {
    const VectorXd x_units = all_units.row(i).head(2);
    const double y_unit = all_units(i, 2);
    CAPTURE(n, i);
    const auto fit = affine(2).fit(MatrixXd(data.x * x_units.asDiagonal()), VectorXd(data.y * y_unit));
    const VectorXd w_units = vector_of({y_unit, y_unit / x_units(0), y_unit / x_units(1)});
    const MatrixXd scaled_grid = grid * x_units.asDiagonal();
    CHECK_NORMWISE(fit.coefficients().cwiseQuotient(w_units), plain.coefficients(), tolerance);
    CHECK_ENTRYWISE(fit.standard_errors().cwiseQuotient(w_units), plain.standard_errors(), tolerance);
    CHECK_NORMWISE(fit.r_squared(), plain.r_squared(), tolerance);
    CHECK_NORMWISE(fit.predict_mean(scaled_grid) / y_unit, plain.predict_mean(grid), tolerance);
    if (y_unit < 1e-154) {  // A variance near 1e-320 has few digits in double.
      CHECK_REFUSED(fit.ml_noise_variance(), std::domain_error, "rescale");
    } else {
      CHECK_ENTRYWISE(fit.predict(scaled_grid).std_dev() / y_unit, plain.predict(grid).std_dev(), tolerance);
    }
  }
}

TEST_CASE("A polynomial fits inputs whose powers have no square in double", "[regression]") {
  const Observations data = Seeded(11).observations(30, 1);
  const bl::MleRegression model(bl::Polynomial<double>(3));
  const auto plain = model.fit(data.x, data.y);
  for (const double unit : {0x1p-300, 0x1p300}) {
    const MatrixXd x = data.x * unit;
    const auto fit = model.fit(x, data.y);
    const VectorXd powers = vector_of({1, unit, unit * unit, unit * unit * unit});
    CHECK_ENTRYWISE(fit.coefficients().cwiseProduct(powers), plain.coefficients(), 1e-14);
    CHECK_ENTRYWISE(fit.predict(x).variance(), plain.predict(data.x).variance(), 1e-13);
  }
}

TEST_CASE("Coefficients near the top of the range of double are kept", "[regression]") {
  Observations data = Seeded(14).observations(30, 1);
  data.x.array() += 100;
  const bl::MleRegression model(bl::Polynomial<double>(2));
  const auto plain = model.fit(data.x, data.y);
  const auto fit = model.fit(MatrixXd(data.x * 0x1p-256), VectorXd(data.y * 0x1p500));
  CHECK_ENTRYWISE(fit.coefficients(), plain.coefficients().cwiseProduct(vector_of({0x1p500, 0x1p756, 0x1p1012})),
                  1e-15);
  CHECK_NORMWISE(fit.predict_mean(MatrixXd(data.x * 0x1p-256)) * 0x1p-500, plain.predict_mean(data.x), 1e-15);
}

TEST_CASE("A coefficient or a power that underflows to 0 is refused", "[regression]") {
  const Observations data = Seeded(15).observations(30, 1);
  const MatrixXd tiny_x = data.x * 1e-170;
  const VectorXd tiny_y = data.y * 1e-170;
  CHECK_REFUSED(affine(1).fit(MatrixXd(data.x * 1e170), tiny_y), std::domain_error, "too small");
  const bl::BayesianRegression model(bl::Polynomial<double>(2), bl::Prior<double>::isotropic(bl::StdDev{1e170}),
                                     bl::StdDev{1e-170});
  CHECK_REFUSED(model.fit(tiny_x, tiny_y), std::domain_error, "feature 2 is outside the range");
}

TEST_CASE("Weights are relative, so their scale leaves the curve and its errors alone", "[regression]") {
  const Observations data = Seeded(12).observations(30, 2);
  const auto fit_in = [&](double unit) { return affine(2).fit(data.x, data.y, VectorXd(unit * data.weights)); };
  const auto plain = fit_in(1);
  for (const double unit : {1e-300, 1e-280, 7.0, 1e280}) {
    CAPTURE(std::log10(unit));
    const auto fit = fit_in(unit);
    CHECK_NORMWISE(fit.coefficients(), plain.coefficients(), 1e-14);
    CHECK_ENTRYWISE(fit.standard_errors(), plain.standard_errors(), 1e-14);
    CHECK_ENTRYWISE(fit.predict(data.x).epistemic_variance(), plain.predict(data.x).epistemic_variance(), 1e-14);
  }
  CHECK_REFUSED(fit_in(1e301), std::domain_error, "weights(0)");
}

}  // namespace accuracy_test
