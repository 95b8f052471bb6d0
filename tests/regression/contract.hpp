// What every model must do, whatever it assumes. Run a new one through `check_model`.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <limits>
#include <string>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace contract {

/// Every route from the same observations leads to the same fit.
template <class Model>
void check_routes_agree(const Model& model, const support::Observations& data, double tolerance) {
  const Eigen::Index n = data.y.size();
  const Eigen::VectorXd plain = model.fit(data.x, data.y).coefficients();
  const Eigen::VectorXd weighted = model.fit(data.x, data.y, data.weights).coefficients();
  const Eigen::VectorXd ones = Eigen::VectorXd::Ones(n);
  CHECK(support::normwise_error(support::widened(plain), support::widened(weighted)) > 1000 * tolerance);
  CHECK_NORMWISE(model.fit(data.x, data.y, ones).coefficients(), plain, tolerance);
  CHECK_NORMWISE(model.fit(model.statistics(data.x, data.y)).coefficients(), plain, tolerance);

  const support::Observations reversed{data.x.colwise().reverse(), data.y.reverse(), data.weights.reverse()};
  CHECK_NORMWISE(model.fit(reversed.x, reversed.y, reversed.weights).coefficients(), weighted, tolerance);

  const auto sums_of = [&](const support::Observations& part) {
    return model.statistics(part.x, part.y, part.weights);
  };
  auto sums = sums_of(data.rows(0, 0));
  sums.merge(sums_of(data.rows(n / 2, n - n / 2)));
  sums.merge(sums_of(data.rows(0, n / 2)));
  CHECK_NORMWISE(model.fit(sums).coefficients(), weighted, tolerance);

  const support::Observations kept = data.rows(5, n - 5);
  const Eigen::VectorXd of_kept = model.fit(kept.x, kept.y, kept.weights).coefficients();
  sums.remove(sums_of(data.rows(0, 5)));
  CHECK_NORMWISE(model.fit(sums).coefficients(), of_kept, tolerance);

  // Weight 0 leaves a row out, whatever it holds, and even if it is the first.
  support::Observations masked = data;
  masked.weights.head(5).setZero();
  masked.x(0, 0) = masked.y(1) = std::numeric_limits<double>::quiet_NaN();
  masked.x(2, 0) = masked.y(3) = std::numeric_limits<double>::infinity();
  masked.x(4, 0) = masked.y(4) = 1e300;
  CHECK_NORMWISE(model.fit(masked.x, masked.y, masked.weights).coefficients(), of_kept, tolerance);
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
    for (const std::string name : {"nan", "inf", "-inf"}) {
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
