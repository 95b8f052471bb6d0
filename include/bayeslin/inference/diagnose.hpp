/// @file
/// Whether the data agree with the model that was fitted to them.
#pragma once

#include <cmath>
#include <ostream>
#include <string>
#include <vector>

#include "bayeslin/detail/checks/group_tests.hpp"
#include "bayeslin/inference/finding.hpp"
#include "bayeslin/regression/summary.hpp"

namespace bayeslin {

/// The outcome of a test. One that could not be made, for want of rows, has the p-value 1.
struct TestResult {
  double statistic = 0;  ///< What was measured.
  double p_value = 1;    ///< The chance of so extreme a statistic, were the model true.
};

/// What `diagnose` finds. A row of weight 0 has 0 in every vector.
template <class Scalar = double>
class Diagnostics {
 public:
  /// Each target less its fitted value.
  [[nodiscard]] Vector<Scalar> residuals() const { return state_->residuals; }
  /// Each residual over its standard deviation, as estimated from the other rows. It is 0 at a leverage of 1.
  [[nodiscard]] Vector<Scalar> studentized_residuals() const { return state_->studentized; }
  /// The weight that each row has in the fit. `StudentNoise` gives an outlier little, and a typical row about 1;
  /// `VaryingNoise` gives a row the more, the less its noise. Your own weights are included.
  [[nodiscard]] Vector<Scalar> weights() const { return state_->weights; }

  /// The share that each target has in its own fitted value.
  [[nodiscard]] Vector<Scalar> leverages() const { return state_->leverages; }
  /// How far leaving out each row would move the fit, in units of its uncertainty.
  [[nodiscard]] Vector<Scalar> cooks_distances() const { return state_->cooks; }

  /// The correlation of each residual with the next, in the order of the rows: within each group, or in order of
  /// time, if the noise has those. Rows that are sorted by their targets, and by no input, are not tested.
  [[nodiscard]] TestResult serial_correlation() const { return result(state_->serial); }
  /// The noise's spread where it is high over where it is low, along the fitted values or an input.
  [[nodiscard]] TestResult uneven_variance() const { return result(state_->uneven); }
  /// The studentised residual that lies furthest out. The p-value allows for the number of rows.
  [[nodiscard]] TestResult outlier() const { return result(state_->outlier); }
  /// The excess kurtosis of the residuals.
  [[nodiscard]] TestResult heavy_tails() const { return result(state_->tails); }
  /// The share of the residuals' sum of squares that a curve in the fitted values or an input explains.
  [[nodiscard]] TestResult missed_curve() const { return result(state_->curve); }

  /// The share of it that a slope for each group explains, along an input in which a `GroupedNoise` has none.
  [[nodiscard]] TestResult uneven_slopes() const { return result(state_->slopes); }

  /// What is amiss. Data that follow the model get a finding about one time in thirty. Effects too small to matter get
  /// none.
  [[nodiscard]] std::vector<Finding> findings() const {
    using Kind = Finding::Kind;
    const State& s = *state_;
    std::vector<Finding> found;
    const auto report = [&](Kind kind, const detail::Tested& test, bool matters, Index place) {
      const bool modelled = kind == Kind::serial_correlation ? s.has_series
                            : kind == Kind::uneven_variance
                                ? s.has_spread
                                : (kind == Kind::outlier || kind == Kind::heavy_tails) && s.has_tails;
      const bool amiss = matters && test.p_value < level;
      if (amiss) found.push_back({kind, place, result(test).statistic, result(test).p_value, test.groups, modelled});
      return amiss;
    };
    report(Kind::missed_curve, s.curve, s.curve.statistic > 0.01L, s.curve.place);
    report(Kind::uneven_slopes, s.slopes, s.slopes.statistic > 0.01L, s.slopes.place);
    report(Kind::serial_correlation, s.serial, std::abs(s.serial.statistic) > 0.05L, -1);
    report(Kind::uneven_variance, s.uneven, s.uneven.statistic > 1.15L, s.uneven.place);
    if (!report(Kind::outlier, s.outlier, true, s.outlier.place))
      report(Kind::heavy_tails, s.tails, s.tails.statistic > 0.5L, -1);
    report(Kind::misstated_noise, s.stated, s.stated.p_value < level && std::abs(std::log(s.stated.statistic)) > 0.1L,
           -1);
    return found;
  }

  /// The description and the advice of each finding. Inputs are named after `input_names`, if it has one for each
  /// column of x.
  [[nodiscard]] std::vector<std::string> warnings(const std::vector<std::string>& input_names = {}) const {
    std::vector<std::string> all;
    for (const Finding& found : findings()) {
      const bool named = found.is_along_an_input() && found.place < static_cast<Index>(input_names.size());
      all.push_back(found.description(named ? input_names.data()[found.place] : "") + " " + found.advice());
    }
    return all;
  }

 private:
  friend detail::Access;

  static constexpr detail::Real level = 0.008L;  // Of each test.

  struct State {
    Vector<Scalar> residuals, studentized, leverages, cooks, weights;
    detail::Tested serial, uneven, outlier, tails, curve;
    detail::Tested stated;  // The spread of the residuals over that of a noise that was given.
    detail::Tested slopes{};
    bool has_series = false;  // Each of these: or could take none.
    bool has_spread = false;
    bool has_tails = false;
  };

  Diagnostics(const detail::Rows& rows, const detail::Estimate& estimate) : state_(examine(rows, estimate)) {}

  static TestResult result(const detail::Tested& found) {
    return {static_cast<double>(found.statistic), static_cast<double>(found.p_value)};
  }

  static State examine(const detail::Rows& rows, const detail::Estimate& estimate) {
    using detail::Real;
    const detail::Residuals residuals(rows, estimate.central);
    const detail::ResidualTests<Scalar> tests(residuals, estimate, rows);
    const Vector<Scalar> zeros = Vector<Scalar>::Zero(rows.count);
    State s{zeros, zeros, zeros, zeros, zeros, tests.serial, tests.uneven, tests.outlier, tests.tails, tests.curve, {}};
    if (const detail::LearnedNoise* noise = estimate.learned_noise.get()) {
      s.has_series = noise->has(detail::NoiseKind::serial);
      s.has_spread = noise->has(detail::NoiseKind::varying) || noise->has(detail::NoiseKind::known);
      s.has_tails = noise->has(detail::NoiseKind::student) || noise->has(detail::NoiseKind::known);
      if (!noise->groupings.empty()) s.serial.groups = noise->groupings[0].labels[0];
    }
    if (!s.has_series && detail::is_sorted_by_target(rows, estimate)) s.serial = {};
    s.slopes = detail::test_slopes(rows, estimate, residuals.rows(), tests.dof);
    const bool mixed_weights = rows.mixing != nullptr && !rows.mixing->weights.empty();
    for (const detail::Residual& row : residuals.rows()) {
      s.studentized(row.index) = static_cast<Scalar>(tests.studentized(row));
      s.weights(row.index) =
          static_cast<Scalar>(mixed_weights ? rows.mixing->weights[row.index] : detail::square(row.root_weight));
      s.leverages(row.index) = static_cast<Scalar>(1 - row.slack);
      const Real squared = detail::square(tests.standardized(row)) * (1 - row.slack);
      if (squared > 0) s.cooks(row.index) = static_cast<Scalar>(squared / row.slack / tests.effective_parameters);
    }
    // The tests are of the fit at its most probable scales, but the residuals are those of its predictions.
    const detail::Residuals own =
        estimate.learned.log_evidence ? detail::Residuals(rows, estimate.posterior) : residuals;
    for (const detail::Residual& row : own.rows())
      s.residuals(row.index) = detail::round_to<Scalar>(rows.where, "a residual", row.scaled / row.root_weight);
    if (estimate.assumptions.noise == detail::Assumptions::NoiseIs::known && tests.dof >= 1) {
      const Real statistic = tests.residual_sum / estimate.assumptions.weight;
      const Real above = detail::chi_squared_tail(statistic, tests.dof);
      s.stated = {std::sqrt(statistic / tests.dof), 2 * (std::min)(above, 1 - above)};
    }
    return s;
  }

  detail::Owned<State> state_;
};

/// Examines the residuals of any fit, in O(N D^2). If the fit has a model of its noise, they are whitened first: what
/// is examined is what that model leaves. `x` and `y` must be the data of that fit.
/// @throws std::domain_error if they are not.
template <class Basis, class X, class Y, detail::IfData<X, Y> = 0>
[[nodiscard]] Diagnostics<typename Basis::Scalar> diagnose(const detail::PointFit<Basis>& fit, const X& x, const Y& y) {
  return detail::made_from_rows<Diagnostics<typename Basis::Scalar>>("diagnose", fit, detail::as_matrix(x),
                                                                     detail::as_matrix(y), detail::Absent{});
}

/// The same for a fit with weights.
template <class Basis, class X, class Y, class W, detail::IfData<X, Y, W> = 0>
[[nodiscard]] Diagnostics<typename Basis::Scalar> diagnose(const detail::PointFit<Basis>& fit, const X& x, const Y& y,
                                                           const W& weights) {
  return detail::made_from_rows<Diagnostics<typename Basis::Scalar>>(
      "diagnose", fit, detail::as_matrix(x), detail::as_matrix(y),
      detail::one_column("diagnose", "weights", detail::as_matrix(weights)));
}

/// Writes a table of the tests, and then the warnings. The layout is for people, and may change.
template <class Traits, class Scalar>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Diagnostics<Scalar>& found) {
  const detail::List<TestResult> tests(std::vector<TestResult>{found.serial_correlation(), found.uneven_variance(),
                                                               found.outlier(), found.heavy_tails(),
                                                               found.missed_curve(), found.uneven_slopes()});
  std::vector<std::string> names{"Serial correlation", "Uneven spread, high over low", "Largest studentised residual",
                                 "Excess kurtosis", "Share of a missed curve"};
  if (tests.back().statistic > 0) names.emplace_back("Share of the groups' slopes");
  detail::Report report(names);
  report.add_column("Found", [&](Index j) {
    return tests[j].p_value == 1 && tests[j].statistic == (j == 1 ? 1 : 0) ? "none"
                                                                           : detail::figure(tests[j].statistic, 3);
  });
  report.add_column("p-value", [&](Index j) { return detail::p_value(tests[j].p_value); });
  const std::vector<std::string> warnings = found.warnings();
  for (const std::string& warning : warnings) report.add_note({"Warning: ", warning});
  if (warnings.empty()) report.add_note({"Nothing was found amiss."});
  return out << report.text().c_str();
}

}  // namespace bayeslin
