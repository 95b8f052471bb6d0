// One fit of each kind that has a file in fixtures/, on data that need no random numbers.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace saved_fits {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Any = bl::AnyBasis<double>;

/// A document as it was written under that version. These files must never change.
inline nlohmann::json fixture(const std::string& name, const std::string& version = "v1_") {
  const std::string here = __FILE__;
  std::ifstream file(here.substr(0, here.rfind("saved_fits.hpp")) + "fixtures/" + version + name + ".json");
  return nlohmann::json::parse(file);
}

inline Eigen::VectorXd column(const std::vector<double>& values) {
  return Eigen::VectorXd::Map(values.data(), static_cast<Index>(values.size()));
}

/// The rows and the basis of the fixtures named "crossed": a line whose coefficients are splines, and a quadratic in
/// years.
struct Crossed {
  MatrixXd x = MatrixXd::NullaryExpr(90, 3, [](Index i, Index j) {
    return std::fmod(static_cast<double>(i * (i + j) * (j + 1)) * 0.618, 1.0) + (j == 2 ? 2000 : 0);
  });
  Eigen::VectorXd y = (3 * x.col(0).array()).sin() * x.col(1).array() + x.col(2).array() +
                      Eigen::ArrayXd::LinSpaced(90, 0, 89).square().sin() / 5;
  Any spline = bl::select_columns(Any(bl::BSpline<>::uniform(0, 1, 4, 2)), {0}, 3);
  Any line = bl::select_columns(Any(bl::with_intercept(bl::Linear(1))), {1}, 3);
  Any years = bl::select_columns(Any(bl::Polynomial(2)), {2}, 3);
  Any basis = bl::concat(
      std::vector<Any>{bl::select_columns(Any(bl::Polynomial(0)), {0}, 3), bl::product(line, spline), years});
  /// The same span, with the product's origin borrowed from the spline beside it.
  Any borrowing =
      bl::concat(std::vector<Any>{spline, bl::product(bl::select_columns(Any(bl::Linear(1)), {1}, 3), spline), years});
};

/// Calls `visit(name, fit, x)`.
template <class Visit>
void for_each(const Visit& visit) {
  const auto scrambled = [](Index i, Index j) {
    return static_cast<double>((i * i * (j + 3) + 7 * i * j * j + j) % 101) / 101;
  };
  const MatrixXd x =
      MatrixXd::NullaryExpr(36, 2, [](Index i, Index j) { return static_cast<double>(j == 0 ? i : i % 4); });
  const MatrixXd y = MatrixXd::NullaryExpr(
      36, 1, [&](Index i, Index /*j*/) { return std::sin(x(i, 0) / 6) + x(i, 1) * x(i, 1) / 8 + scrambled(i, 0); });
  const Any line = bl::select_columns(Any(bl::Polynomial(1)), {0}, 2);
  const Any levels = bl::select_columns(Any(bl::Categorical<double>({"a", "b", "c", "d"})), {1}, 2);
  const Any spline = bl::select_columns(Any(bl::BSpline<>::uniform(0, 35, 5)), {0}, 2);
  const Any mixed =
      bl::concat(std::vector<Any>{spline, bl::select_features(Any(bl::product(line, levels)), {2, 3, 4})});
  const bl::Regression<Any> model(line);

  visit("regression_fit", bl::Regression(mixed).fit(x, y), x);
  visit("serial_fit", model.with_noise(bl::SerialNoise(0)).fit(x, y), x);
  visit("grouped_fit", model.with_noise(bl::GroupedNoise(1)).fit(x, y), x);
  visit("student_fit", model.with_noise(bl::StudentNoise()).fit(x, y), x);
  visit("varying_fit", model.with_noise(bl::VaryingNoise(line)).fit(x, y), x);
  const MatrixXd known = MatrixXd::Identity(36, 36).array() + 0.5;
  visit("known_fit", model.with_noise(bl::KnownNoise(known)).fit(x, y), x);
  visit("constrained_fit", bl::through(model.fit(x, y), Eigen::Vector2d(0, 0), 1), x);
  visit("bounded_fit", bl::nonnegative(model.fit(x, y)), x);

  const MatrixXd many = MatrixXd::NullaryExpr(36, 32, scrambled);
  const auto prior = bl::Prior<double>::isotropic(bl::StdDev{1});
  visit("refined_fit", bl::BayesianRegression(Any(bl::Linear<double>{32}), prior, bl::StdDev{1}).fit(many, y), many);
}

}  // namespace saved_fits
