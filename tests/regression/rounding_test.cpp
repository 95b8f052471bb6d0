// What varies only by rounding does not vary, and what varies by more still does.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <cstdlib>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace rounding_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Eigen::VectorXd;
using support::Seeded;
using support::vector_of;

const VectorXd line_y = vector_of({2.3, 3.8, 6.4, 7.7, 10.3, 11.8, 14.4, 15.7});

/// 1 to 8, beside `value`, which is one step higher in three rows if it is to be `rounded`.
template <class T>
bl::Matrix<T> beside_constant(T value, bool rounded) {
  bl::Matrix<T> x(8, 2);
  for (Index i = 0; i < 8; ++i)
    x.row(i) << T(i + 1), rounded && i > 0 && i % 2 == 0 ? std::nextafter(value, 2 * value) : value;
  return x;
}

template <class T, class Basis>
void check_as_constant(const Basis& basis, T value) {
  CAPTURE(value, basis.size());
  const bl::Matrix<T> rounded = beside_constant(value, true);
  const bl::Matrix<T> exact = beside_constant(value, false);
  CHECK_REFUSED(bl::MleRegression(basis).fit(rounded, line_y), std::domain_error, "feature 2 is constant");
  const Eigen::Vector2d at(4, 1.03 * value);
  const bl::EvidenceRegression isotropic(basis);
  for (const auto& model : {isotropic, isotropic.with_scale_per_feature(),
                            bl::EvidenceRegression(basis, bl::Prior<double>::standardized())}) {
    const double expected = model.fit(exact, line_y).predict_one(at).mean();
    CHECK_NORMWISE(expected, 8.06, 5e-3);
    CHECK_NORMWISE(model.fit(rounded, line_y).predict_one(at).mean(), expected, 1e-5);
    CHECK_NORMWISE(model.fit(model.statistics(rounded, line_y)).predict_one(at).mean(), expected, 1e-5);
  }
}

TEST_CASE("A column that is constant but for rounding is constant", "[regression]") {
  for (const double value : {0.3, -1e-12, 70.1}) {
    check_as_constant(bl::with_intercept(bl::Linear(2)), value);
    check_as_constant(bl::MultivariatePolynomial(2, 1), value);
    check_as_constant(bl::with_intercept(bl::Linear(2)), static_cast<float>(value));
    CHECK_REFUSED(bl::standardize(bl::Linear(2), beside_constant(value, true)), std::domain_error,
                  "column 1 of x is constant");
    CHECK_REFUSED(bl::standardize(bl::Linear(2), beside_constant(static_cast<float>(value), true)), std::domain_error,
                  "constant");
    const VectorXd column = beside_constant(value, true).col(1);
    CHECK_REFUSED(bl::BSpline<>::quantile(column, 5), std::domain_error, "x is always");
    CHECK_REFUSED(bl::estimate_normal(column), std::domain_error, "constant");
    CHECK_REFUSED(bl::MleRegression(bl::Polynomial(1)).fit(line_y, column).r_squared(), std::domain_error,
                  "y is constant");
  }

  bl::SlidingWindow window(bl::MleRegression(bl::with_intercept(bl::Linear(2))), 8);
  window.add(beside_constant(0.3F, true), line_y);
  CHECK_REFUSED(window.fit(), std::domain_error, "feature 2 is constant");
}

TEST_CASE("Under a prior, a constant column of any size changes nothing", "[regression]") {
  const VectorXd x = VectorXd::LinSpaced(8, 1, 8);
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{10}).with_flat_intercept();
  const auto check = [&](const auto& basis, const MatrixXd& wide) {
    CHECK_NORMWISE(bl::EvidenceRegression(basis).fit(wide, line_y).predict_mean(wide),
                   bl::EvidenceRegression(bl::Polynomial(1)).fit(x, line_y).predict_mean(x), 1e-7);
    CHECK_NORMWISE(bl::BayesianRegression(basis, prior, bl::StdDev{0.3}).fit(wide, line_y).predict_mean(wide),
                   bl::BayesianRegression(bl::Polynomial(1), prior, bl::StdDev{0.3}).fit(x, line_y).predict_mean(x),
                   1e-7);
  };
  for (const bool rounded : {false, true}) {
    CAPTURE(rounded);
    check(bl::with_intercept(bl::Linear(2)), beside_constant(1.7e9, rounded));
    check(bl::MultivariatePolynomial(2, 1), beside_constant(1e14, rounded));
  }
  check(bl::MultivariatePolynomial(2, 1), beside_constant(1.7e18, false));

  const Eigen::ArrayXd i = Eigen::ArrayXd::LinSpaced(1000, 1, 1000);
  MatrixXd wide(1000, 2);
  wide << i, VectorXd::Constant(1000, 1.7e9);
  const VectorXd y = 2 * i + i.square().sin() / 1000;
  CHECK_NORMWISE(bl::EvidenceRegression(bl::MultivariatePolynomial(2, 1)).fit(wide, y).noise_variance(),
                 bl::MleRegression(bl::Polynomial(1)).fit(i.matrix(), y).unbiased_noise_variance(), 1e-6);
}

TEST_CASE("A sine that is 0 but for rounding is 0", "[regression]") {
  const VectorXd months = VectorXd::LinSpaced(36, 0, 35);
  const VectorXd y = (months.array() * (EIGEN_PI / 6)).sin().matrix() + 0.1 * Seeded(1).normal(36, 1);
  const auto by_month = bl::EvidenceRegression(bl::with_intercept(bl::Fourier(12, 6))).with_scale_per_feature();
  const double expected = by_month.fit(months, y).predict_one(36.5).mean();

  const VectorXd years = 2020 + months.array() / 12;
  const VectorXd written = years.unaryExpr([](double t) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.15g", t);
    return std::strtod(text.data(), nullptr);
  });
  const auto basis = bl::with_intercept(bl::Fourier(1, 6));
  const auto relevance = bl::EvidenceRegression(basis).with_scale_per_feature();
  for (const VectorXd& t : {years, written}) {
    CHECK_REFUSED(bl::MleRegression(basis).fit(t, y), std::domain_error, "feature 11 is 0 in every row");
    CHECK_NORMWISE(relevance.fit(t, y).predict_one(2020 + 36.5 / 12).mean(), expected, 1e-7);
    // Away from the starts of the months, that sine is a multiple of its cosine.
    CHECK_REFUSED(bl::MleRegression(basis).fit((t.array() + 0.01).matrix(), y), std::domain_error, "Fourier::season");
  }
  CHECK_REFUSED(bl::MleRegression(basis).fit(years.cast<float>(), y), std::domain_error,
                "feature 11 is 0 in every row");
}

TEST_CASE("A full season fits the mean of each step", "[regression]") {
  for (const Index steps : {2, 7, 12}) {
    for (const double first : {2020.0, 2020.04}) {
      CAPTURE(steps, first);
      const VectorXd t = first + VectorXd::LinSpaced(3 * steps, 0, double(3 * steps - 1)).array() / double(steps);
      const MatrixXd y = Seeded(2).normal(steps, 3);
      const auto fit =
          bl::MleRegression(bl::with_intercept(bl::Fourier<>::season(1, steps, first))).fit(t, VectorXd(y.reshaped()));
      CHECK_NORMWISE(fit.predict_mean(VectorXd(t.head(steps))), y.rowwise().mean(), 1e-10);
    }
  }
  CHECK_REFUSED(bl::Fourier<>::season(12, 1), std::invalid_argument, "steps is 1");
}

TEST_CASE("Columns that are dependent to the precision of their own type are dependent", "[regression]") {
  MatrixXd shares = Seeded(3).uniform(50, 3, 0.1, 1);
  shares.array().colwise() /= shares.rowwise().sum().eval().array();
  const VectorXd y = Seeded(4).normal(50, 1);
  const bl::MleRegression model(bl::with_intercept(bl::Linear(3)));
  const char* cause = "feature 3 is a linear combination of features 0 to 2";
  CHECK_REFUSED(model.fit(shares, y), std::domain_error, cause);
  CHECK_REFUSED(model.fit(MatrixXf(shares.cast<float>()), y), std::domain_error, cause);
  CHECK_REFUSED(bl::MleRegression(bl::MultivariatePolynomial(3, 1)).fit(MatrixXf(shares.cast<float>()), y),
                std::domain_error, cause);

  // The rounding of a far-off column is large beside its spread.
  MatrixXd clocks(50, 2);
  clocks << 1.7e9 + shares.col(0).array(), (1.7e9 + shares.col(0).array()) / 3600;
  CHECK_REFUSED(bl::MleRegression(bl::MultivariatePolynomial(2, 1)).fit(clocks, y), std::domain_error,
                "feature 2 is a");
  CHECK_REFUSED(bl::MleRegression(bl::standardize(bl::Linear(2), clocks)).fit(clocks, y), std::domain_error,
                "feature 1 is a");

  MatrixXd degrees(50, 2);
  degrees << 30 * shares.col(0), 30 * shares.col(0).array() + 273.15;
  CHECK_REFUSED(bl::MleRegression(bl::MultivariatePolynomial(2, 1)).fit(degrees, y), std::domain_error,
                "features 0 and 1");
}

TEST_CASE("Signal just above rounding still fits", "[regression]") {
  const VectorXd i = VectorXd::LinSpaced(40, 0, 39);
  for (const VectorXd& x :
       {VectorXd(1.7e18 + 1024 * i.array()), VectorXd(1e-200 * i), VectorXd(1 + 0x1p-50 * i.array())}) {
    CHECK_NORMWISE(bl::MleRegression(bl::Polynomial(1)).fit(x, i).predict_mean(x), i, 1e-13);
    CHECK_NORMWISE(bl::MleRegression(bl::standardize(bl::Polynomial(3), x)).fit(x, i).predict_mean(x), i, 1e-13);
  }
  // Rounding x moves all its powers together, so they may be far more nearly dependent than x is precise.
  const MatrixXf years = (1980 + i.array()).cast<float>();
  CHECK_NORMWISE(bl::MleRegression(bl::Polynomial(12)).fit(years, i).predict_mean(years), i, 1e-10);
}

TEST_CASE("A float basis tells apart doubles that float cannot", "[regression]") {
  const VectorXd y = VectorXd::LinSpaced(12, 0, 11);
  const auto check = [&](const auto& basis, const VectorXd& x) {
    const bl::BayesianRegression model(basis, bl::Prior<float>::flat(), bl::StdDev{0.1});
    const auto fit = model.fit(x, y);
    CHECK_NORMWISE(fit.predict_one(x[5]).mean(), 5, 1e-5);
    CHECK_NORMWISE(fit.predict_one(x[5]).epistemic_variance(), 0.01 * (1.0 / 12 + 0.25 / 143), 1e-4);
    CHECK_NORMWISE(fit.predict(x).mean(), y, 1e-5);
    bl::SlidingWindow window(model, 12);
    for (Index i = 0; i < 12; ++i) window.add_one(x[i], static_cast<float>(y[i]));
    CHECK_NORMWISE(window.fit().predict_one(x[5]).mean(), 5, 1e-5);
    bl::OnlineRegression online(fit);
    online.add_one(x[3], 3);
    CHECK_NORMWISE(online.predict_one(x[5]).mean(), 5, 1e-5);
  };
  check(bl::Polynomial<float>(1), 1.7e9 + 10 * y.array());
  check(bl::with_intercept(bl::Linear<float>(1)), 1e6 + 10.01 * y.array());
}

TEST_CASE("A standardized prior gives the same fit in any units and from any origin", "[regression]") {
  const VectorXd y = vector_of({1.1, 1.8, 5.3, 9.9, 17.2, 25.7, 37.3});
  const VectorXd k = VectorXd::LinSpaced(7, 0, 6);
  const bl::EvidenceRegression model(bl::Polynomial(2), bl::Prior<double>::standardized());

  // The same model, written out: the columns are 1, u and u^2 over their standard deviations, 2 and root 12.
  MatrixXd design(8, 2);
  const Eigen::ArrayXd u = Eigen::ArrayXd::LinSpaced(8, -3, 4);
  design << u / 2, u.square() / std::sqrt(12.0);
  const auto plain = bl::EvidenceRegression(bl::with_intercept(bl::Linear(2))).fit(MatrixXd(design.topRows(7)), y);
  const auto expected = plain.predict_one(Eigen::Vector2d(design.row(7)));
  CHECK_NORMWISE(expected.mean(), 50.2, 1e-3);

  for (const auto& [origin, unit] : {std::pair{0.0, 1.0}, {2020.0, 1.0}, {1.7e9, 60.0}, {0.0, -1e-9}}) {
    const auto fit = model.fit(VectorXd(origin + unit * k.array()), y);
    CHECK_NORMWISE(fit.predict_one(origin + unit * 7).mean(), expected.mean(), 1e-10);
    CHECK_NORMWISE(fit.predict_one(origin + unit * 7).variance(), expected.variance(), 1e-9);
    CHECK_NORMWISE(fit.log_evidence(), plain.log_evidence(), 1e-10);
  }
  CHECK_REFUSED(bl::BayesianRegression(bl::Polynomial(2), bl::Prior<double>::standardized(), bl::StdDev{1}),
                std::invalid_argument, "only a shape");
}

}  // namespace rounding_test
