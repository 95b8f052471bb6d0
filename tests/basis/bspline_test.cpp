#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <vector>

#include "basis/contract.hpp"
#include "support/table.hpp"

namespace bspline_test {

namespace bl = bayeslin;
using bl::Extension;
using bl::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using support::LongMatrix;
using support::LongVector;
using support::widened;
using Spline = bl::BSpline<>;

constexpr double eps = std::numeric_limits<double>::epsilon();

/// The recursive definition, in long double.
struct Definition {
  LongVector knots;
  Index degree;
  Extension extension;

  template <class Basis>
  explicit Definition(const Basis& basis)
      : knots(widened(basis.knots())), degree(basis.degree()), extension(basis.extension()) {}

  [[nodiscard]] long double t(Index k) const {
    const Index n = knots.size() - 1;
    if (k >= 0 && k <= n) return knots(k);
    if (extension == Extension::periodic) return k < 0 ? t(k + n) - t(n) + t(0) : t(k - n) + t(n) - t(0);
    return k < 0 ? 2 * t(k + 1) - t(k + 2) : 2 * t(k - 1) - t(k - 2);
  }

  /// The polynomial that B_{j,p} is on `piece`, or its derivative.
  [[nodiscard]] long double b(Index j, Index p, Index piece, long double x, bool slope = false) const {
    if (p == 0) return j == piece && !slope ? 1 : 0;
    const auto term = [&](Index i, long double factor) {
      return t(i + p) == t(i) ? 0 : factor / (t(i + p) - t(i)) * b(i, p - 1, piece, x);
    };
    const auto order = static_cast<long double>(p);
    return term(j, slope ? order : x - t(j)) + term(j + 1, slope ? -order : t(j + p + 1) - x);
  }

  [[nodiscard]] LongMatrix design(const LongMatrix& inputs) const {
    const Index n = knots.size() - 1;
    LongMatrix result = LongMatrix::Zero(inputs.rows(), extension == Extension::periodic ? n : n + degree);
    for (Index i = 0; i < inputs.rows(); ++i) {
      long double x = inputs(i, 0);
      if (extension == Extension::periodic) x -= std::floor((x - t(0)) / (t(n) - t(0))) * (t(n) - t(0));
      const long double at = extension == Extension::polynomial ? x : std::clamp(x, t(0), t(n));
      Index piece = 0;
      while (piece < n - 1 && t(piece + 1) <= at) ++piece;
      for (Index j = piece - degree; j <= piece; ++j) {
        const long double rise = extension == Extension::linear ? (x - at) * b(j, degree, piece, at, true) : 0;
        result(i, (j + degree) % result.cols()) = b(j, degree, piece, at) + rise;
      }
    }
    return result;
  }
};

/// From `lo` to `hi`, both included, in no order.
template <class Scalar = double>
bl::Matrix<Scalar> scattered(Index n, double lo, double hi) {
  bl::Matrix<Scalar> x(n, 1);
  for (Index i = 0; i < n; ++i) {
    x(i, 0) = static_cast<Scalar>(lo + (hi - lo) * static_cast<double>(i * 7919 % n) / static_cast<double>(n - 1));
  }
  return x;
}

template <class Basis>
void check_contract(const Basis& basis) {
  const auto x = scattered<typename Basis::Scalar>(301, -1, 3);
  contract::check_basis(basis, x, Definition(basis).design(widened(x)));
}

TEST_CASE("B-splines keep the contract of a basis", "[bspline]") {
  check_contract(Spline({-1, -0.5, 1, 1.25, 3}));
  check_contract(Spline::uniform(-1, 3, 6, 2, Extension::periodic));
  check_contract(bl::BSpline<float, 7>::uniform(-1, 3));
}

TEST_CASE("B-splines match their recursive definition, inside the knots and out", "[bspline]") {
  const MatrixXd x = scattered(97, -4, 8);  // Eighths, so every knot is among them.
  for (const Extension extension :
       {Extension::constant, Extension::linear, Extension::polynomial, Extension::periodic}) {
    for (const Index degree : {0, 1, 2, 3, 5}) {
      std::vector<double> knots{-1, -0.25, 0, 0.125, 1, 2.5, 3};
      if (degree > 0) knots.insert(knots.begin() + 4, 1);
      const Spline basis(knots, degree, extension);
      const MatrixXd actual = basis(x);
      const LongMatrix expected = Definition(basis).design(widened(x));
      for (Index i = 0; i < x.rows(); ++i) {
        CAPTURE(extension, degree, x(i, 0));
        CHECK_NORMWISE(MatrixXd(actual.row(i)), LongMatrix(expected.row(i)), 16 * eps);
      }
    }
  }
}

TEST_CASE("B-splines in long double have its digits", "[bspline]") {
  const auto basis = bl::BSpline<long double>::uniform(-1, 3, 9);
  const LongMatrix x = scattered<long double>(50, -1, 3);
  CHECK_NORMWISE(basis(x), Definition(basis).design(x), 16 * std::numeric_limits<long double>::epsilon());
}

TEST_CASE("A periodic spline loses nothing at timestamps", "[bspline]") {
  const Spline daily = Spline::uniform(-100, 86'300, 12, 3, Extension::periodic);
  const MatrixXd x = scattered(65, -100, 86'300);
  CHECK_NORMWISE(daily(MatrixXd(x.array() + 86'400.0 * 2e10)), widened(daily(x)), 4 * eps);
}

TEST_CASE("A parabola is extended as asked", "[bspline]") {
  const MatrixXd x = VectorXd::LinSpaced(9, 0, 4);
  const VectorXd y = x.cwiseAbs2();
  const auto at_six = [&](Extension extension) {
    const bl::MleRegression model(bl::BSpline({0, 2, 4}, 3, extension));
    return model.fit(x, y).predict_one(6.0).mean();
  };
  CHECK_REFUSED(at_six(Extension::refuse), std::domain_error, "6 is outside the spline's knots, 0 to 4, by 2");
  CHECK_NORMWISE(at_six(Extension::constant), 16, 1e-13);
  CHECK_NORMWISE(at_six(Extension::linear), 32, 1e-13);
  CHECK_NORMWISE(at_six(Extension::polynomial), 36, 1e-13);
}

TEST_CASE("A spline and two harmonics predict held-out CO2", "[bspline]") {
  std::vector<double> years[2];   // NOLINT(modernize-avoid-c-arrays)
  std::vector<double> levels[2];  // NOLINT(modernize-avoid-c-arrays)
  int index = 0;
  for (const support::Row& row : support::read_table(support::data_file("co2.csv"))) {
    if (row.size() < 3 || std::stod(row[1]) >= 1996) continue;
    const int held_out = index++ % 5 == 4 ? 1 : 0;
    years[held_out].push_back(std::stod(row[1]));
    levels[held_out].push_back(std::stod(row[2]));
  }
  const auto column = [](const std::vector<double>& v) {
    return VectorXd(VectorXd::Map(v.data(), static_cast<Index>(v.size())));
  };
  const bl::EvidenceRegression model(bl::concat(bl::BSpline(VectorXd::LinSpaced(39, 1958, 1996)), bl::Fourier(1.0, 2)),
                                     bl::Prior<>::blocks({bl::Prior<>::differences(2), bl::Prior<>::flat()}));
  const auto fit = model.fit(column(years[0]), column(levels[0]));
  const VectorXd errors = fit.predict(column(years[1])).mean() - column(levels[1]);
  CHECK_NORMWISE(std::sqrt(errors.squaredNorm() / static_cast<double>(errors.size())), 0.418644, 2e-6);
}

TEST_CASE("A spline supplies the constant once", "[bspline]") {
  const Spline basis = Spline::uniform(0, 1, 3, 1);
  using Names = std::vector<std::string>;
  CHECK(bl::with_intercept(basis).feature_names({"t"}) == Names{"B0(t)", "B1(t)", "B2(t)"});
  CHECK(bl::concat(basis, basis).feature_names() == Names{"B0(x)", "B1(x)", "B2(x)", "B1(x)", "B2(x)"});
}

TEST_CASE("Knots are placed evenly or at quantiles", "[bspline]") {
  const auto knots = [](const Spline& basis) {
    const VectorXd t = basis.knots();
    return std::vector<double>(t.data(), t.data() + t.size());
  };
  VectorXd x(6);
  x << 16, 0, 4, 1, 2, 8;
  CHECK(knots(Spline::quantile(x, 7)) == std::vector<double>{0, 1.25, 3, 7, 16});
  CHECK(knots(Spline::uniform(1, 2, 7)) == std::vector<double>{1, 1.25, 1.5, 1.75, 2});
  CHECK(knots(Spline::uniform(1, 2, 4, 3, Extension::periodic)) == std::vector<double>{1, 1.25, 1.5, 1.75, 2});
}

TEST_CASE("Bad knots and inputs are refused by their cause", "[bspline]") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_REFUSED(Spline({0, 2, 1}), std::domain_error, "not sorted: knots(2) is 1");
  CHECK_REFUSED(Spline({0, nan, 1}), std::domain_error, "knots(1)");
  CHECK_REFUSED(Spline({1, 1, 1}), std::domain_error, "domain is empty");
  CHECK_REFUSED(Spline({0, 0, 1, 2}), std::domain_error, "end knot 0 is repeated");
  CHECK_REFUSED(Spline({0, 1, 1, 1, 2}, 1), std::domain_error, "knot 1 comes more than");
  CHECK_REFUSED(Spline({-1e308, 0, 1e308}), std::domain_error, "overflows");
  CHECK_REFUSED(Spline(VectorXd::Ones(1)), std::invalid_argument, "number of knots is 1");
  CHECK_REFUSED(Spline({0, 1, 2}, 16), std::invalid_argument, "degree is 16");
  CHECK_REFUSED(Spline({0, 1, 2}, 3, Extension::periodic), std::invalid_argument, "at least 4 features");
  CHECK_REFUSED((bl::BSpline<float, 7>({0, 1, 2})), std::invalid_argument, "fixes it at 7");
  CHECK_REFUSED(Spline::uniform(2, 2, 8), std::domain_error, "is empty");
  CHECK_REFUSED(Spline::uniform(0, 1, 3), std::invalid_argument, "at least 4 features");
  CHECK_REFUSED(Spline::uniform(0, 1, Index{1} << 40), std::invalid_argument, "limit");
  CHECK_REFUSED(Spline::uniform(1e16, 1e16 + 4, 20), std::domain_error, "apart");

  VectorXd x = VectorXd::Zero(10);
  CHECK_REFUSED(Spline::quantile(x, 6), std::domain_error, "x is always 0");
  x(9) = 2;
  CHECK_NORMWISE(Spline::quantile(x, 6).knots(), VectorXd::LinSpaced(4, 0, 2), 1e-15);
  CHECK_REFUSED(Spline::uniform(0, 1, 6)(x), std::domain_error, "2 is outside");
  x(9) = nan;
  CHECK_REFUSED(Spline::quantile(x, 6), std::domain_error, "x(9)");
  CHECK_REFUSED(Spline::uniform(0, 1, 6)(x), std::domain_error, "x(9)");
  CHECK_REFUSED(Spline::uniform(0, 1, 6, 3, Extension::constant)(x), std::domain_error, "x(9)");
}

}  // namespace bspline_test
