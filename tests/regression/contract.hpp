// What every model must do, whatever it assumes. Run a new one through `check_model`.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace contract {

template <class Fit, class = void>
inline constexpr bool has_covariance = false;
template <class Fit>
inline constexpr bool has_covariance<Fit, std::void_t<decltype(std::declval<const Fit&>().covariance())>> = true;

template <class Fit, class = void>
inline constexpr bool has_evidence = false;
template <class Fit>
inline constexpr bool has_evidence<Fit, std::void_t<decltype(std::declval<const Fit&>().log_evidence())>> = true;

/// Two fits agree in their coefficients, their variances at `x`, and their evidence if they have one.
template <class Fit>
void check_same_fit(const char* route, const Fit& fit, const Fit& expected, const Eigen::MatrixXd& x,
                    double tolerance) {
  INFO(route);
  CHECK_NORMWISE(fit.coefficients(), expected.coefficients(), tolerance);
  if constexpr (has_covariance<Fit>) {
    CHECK_NORMWISE(fit.covariance(), expected.covariance(), tolerance);
    CHECK_ENTRYWISE(fit.predict(x).epistemic_variance(), expected.predict(x).epistemic_variance(), tolerance);
    CHECK_ENTRYWISE(fit.predict(x).variance(), expected.predict(x).variance(), tolerance);
  } else {
    CHECK_ENTRYWISE(fit.predict_plug_in(x).variance(), expected.predict_plug_in(x).variance(), tolerance);
  }
  if constexpr (has_evidence<Fit>) CHECK_NORMWISE(fit.log_evidence(), expected.log_evidence(), tolerance);
}

/// Every route from the same observations leads to the same fit.
template <class Model>
void check_routes_agree(const Model& model, const support::Observations& data, double tolerance) {
  const auto check = [&](const char* route, const auto& fit, const auto& expected) {
    check_same_fit(route, fit, expected, data.x, tolerance);
  };
  const Eigen::Index n = data.y.size();
  const auto plain = model.fit(data.x, data.y);
  const auto weighted = model.fit(data.x, data.y, data.weights);
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(n);
  CHECK(support::normwise_error(support::widened(plain.coefficients()), support::widened(weighted.coefficients())) >
        1000 * tolerance);
  check("weights of 1", model.fit(data.x, data.y, ones), plain);
  check("statistics", model.fit(model.statistics(data.x, data.y)), plain);

  const support::Observations reversed{data.x.colwise().reverse(), data.y.reverse(), data.weights.reverse()};
  check("reversed rows", model.fit(reversed.x, reversed.y, reversed.weights), weighted);

  const auto sums_of = [&](const support::Observations& part) {
    return model.statistics(part.x, part.y, part.weights);
  };
  auto sums = sums_of(data.rows(0, 0));
  sums.merge(sums_of(data.rows(n / 2, n - n / 2)));
  sums.merge(sums_of(data.rows(0, n / 2)));
  check("merged statistics", model.fit(sums), weighted);

  const support::Observations kept = data.rows(5, n - 5);
  const auto of_kept = model.fit(kept.x, kept.y, kept.weights);
  sums.remove(sums_of(data.rows(0, 5)));
  check("removed rows", model.fit(sums), of_kept);

  // Weight 0 leaves a row out, whatever it holds, and even if it is the first.
  support::Observations masked = data;
  masked.weights.head(5).setZero();
  masked.x(0, 0) = masked.y(1) = std::numeric_limits<double>::quiet_NaN();
  masked.x(2, 0) = masked.y(3) = std::numeric_limits<double>::infinity();
  masked.x(4, 0) = masked.y(4) = 1e300;
  check("weights of 0", model.fit(masked.x, masked.y, masked.weights), of_kept);
}

/// Several targets at once are fitted as each is alone.
template <class Model>
void check_targets_are_separate(const Model& model, const support::Observations& data, double tolerance) {
  Eigen::MatrixXd targets(data.y.size(), 2);
  targets << data.y, data.y + data.weights;
  const auto plain = model.fit_each(data.x, targets);
  const auto weighted = model.fit_each(data.x, targets, data.weights);
  REQUIRE(plain.size() == 2);
  for (std::size_t t = 0; t < 2; ++t) {
    const Eigen::VectorXd y = targets.col(static_cast<Eigen::Index>(t));
    const auto alone = model.fit(data.x, y);
    CHECK_NORMWISE(plain[t].coefficients(), alone.coefficients(), tolerance);
    CHECK_NORMWISE(plain[t].leave_one_out(data.x, y).residuals(), alone.leave_one_out(data.x, y).residuals(),
                   tolerance);
    CHECK_NORMWISE(weighted[t].coefficients(), model.fit(data.x, y, data.weights).coefficients(), tolerance);
  }
  targets(3, 1) = std::numeric_limits<double>::infinity();
  CHECK_REFUSED(model.fit_each(data.x, targets), std::domain_error, "y(3, 1) is inf");
  CHECK_REFUSED(model.fit_each(data.x, Eigen::MatrixXd(data.y.size(), 0)), std::invalid_argument, "targets is 0");
}

/// A fit outlives its model and its data, and can be copied and assigned.
template <class Model>
void check_fit_is_a_value(const Model& model, const support::Observations& data) {
  const Eigen::VectorXd expected = model.fit(data.x, data.y).predict_mean(data.x);
  auto assigned = model.fit(data.x, data.y, data.weights);
  {
    const Model copy = model;  // NOLINT(performance-unnecessary-copy-initialization)
    support::Observations doomed = data;
    const auto fit = copy.fit(doomed.x, doomed.y);
    assigned = fit;
    doomed.x.setZero();
    doomed.y.setZero();
  }
  CHECK(assigned.predict_mean(data.x) == expected);
  CHECK(assigned.predict_mean(data.rows(0, 0).x).size() == 0);
  STATIC_REQUIRE(!std::is_reference_v<decltype(model.fit(data.x, data.y).coefficients())>);
}

/// A refusal names the argument, the place and the value.
template <class Model>
void check_bad_input_is_refused(const Model& model, const support::Observations& data) {
  const Eigen::Index n = data.y.size();
  const support::Observations fewer = data.rows(0, n - 1);
  CHECK_REFUSED(model.fit(data.x, fewer.y), std::invalid_argument, "y has " + std::to_string(n - 1));
  CHECK_REFUSED(model.fit(data.x, data.y, fewer.weights), std::invalid_argument,
                "weights has " + std::to_string(n - 1));

  const auto fit = model.fit(data.x, data.y);
  for (const Eigen::Index row : {Eigen::Index{0}, n / 2, n - 1}) {
    for (const std::string& name : std::vector<std::string>{"nan", "inf", "-inf"}) {
      const std::string place = "(" + std::to_string(row);
      support::Observations bad = data;
      bad.x(row, 0) = bad.y(row) = bad.weights(row) = std::stod(name);
      CHECK_REFUSED(model.fit(bad.x, data.y), std::domain_error, "x" + place);
      CHECK_REFUSED(model.fit(bad.x, data.y), std::domain_error, ") is " + name);
      CHECK_REFUSED(model.fit(data.x, bad.y), std::domain_error, "y" + place + ") is " + name);
      CHECK_REFUSED(model.fit(data.x, data.y, bad.weights), std::domain_error, "weights" + place + ") is " + name);
      CHECK_REFUSED(model.statistics(bad.x, data.y, data.weights), std::domain_error, "x" + place);
      CHECK_REFUSED(fit.predict_mean(bad.x), std::domain_error, "x" + place);
    }
  }
  support::Observations negative = data;
  negative.weights(3) = -0.5;
  CHECK_REFUSED(model.fit(data.x, data.y, negative.weights), std::domain_error, "weights(3) is -0.5");
}

/// `data` must be well conditioned and noisy, with at least 5 rows to spare.
template <class Model>
void check_model(const Model& model, const support::Observations& data, double tolerance = 1e-13) {
  check_routes_agree(model, data, tolerance);
  check_targets_are_separate(model, data, tolerance);
  check_fit_is_a_value(model, data);
  check_bad_input_is_refused(model, data);
}

}  // namespace contract
