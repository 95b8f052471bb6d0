/// @file
/// The questions of inference/, put to a `FormulaFit` by name. A point is a table of one row.
#pragma once

#include <string>
#include <vector>

#include "bayeslin/formula/fit.hpp"
#include "bayeslin/inference/diagnose.hpp"
#include "bayeslin/inference/f_test.hpp"
#include "bayeslin/inference/inverse_predict.hpp"
#include "bayeslin/regression/comparison.hpp"

namespace bayeslin {
namespace detail::formula {

inline Coded point_of(Where where, const FormulaFit& fit, const Table& table) {
  if (table.rows() != 1) refuse_shape(where, {"a point is a table of one row, but this has ", table.rows()});
  return Access::state(fit).all_rows(where, table);
}

/// The column of x that has this name. No other input or offset may move with it.
inline Index moved_input(Where where, const FormulaFit& fit, const std::string& name) {
  const Coding& coding = Access::state(fit).coding;
  const auto is_it = [&](const Quantity& input) { return !input.has_levels() && input.label() == name; };
  const auto found = std::find_if(coding.inputs.begin(), coding.inputs.end(), is_it);
  if (found == coding.inputs.end())
    refuse_shape(where, {"no input that is a number is called ", cited(name), "; input_names() lists them"});
  for (const List<Quantity>* others : {&coding.inputs, &coding.offsets}) {
    for (const Quantity& other : *others) {
      for_each_name(other.expression, [&](const Node& column) {
        for_each_name(found->expression, [&](const Node& own) {
          if (&other != &*found && own.word == column.word)
            refuse_shape(where, {cited(other.label()), " moves with ", cited(name),
                                 " too; use difference, or poly() or s() of the one input"});
        });
      });
    }
  }
  return found - coding.inputs.begin();
}

/// Refuses an input that the fitted rows never saw move apart from the others, at some row of `x`.
inline void check_free(Where where, const FormulaFit& fit, Matrix<double> x, Index input) {
  const Fitted& state = Access::state(fit);
  if (!state.relation) return;
  x.col(input).array() += (x.col(input).array().abs() + 1) / 1031;
  const List<double> misses = state.relation->misses(where, within_range(state.coding, x));
  if (std::any_of(misses.begin(), misses.end(), [&](double miss) { return miss > state.relation->tolerance; }))
    refuse_value(where, {"the fitted rows say nothing of ", cited(state.coding.inputs[input].label()),
                         " apart from the other inputs, since a term was left out; use difference"});
}

/// `at`, which may lack the columns of the input that is moved.
inline Coded point_beside(Where where, const FormulaFit& fit, Table at, Index input, double value) {
  const Node& moved = Access::state(fit).coding.inputs[input].expression;
  for_each_name(moved, [&](const Node& name) {
    if (find_column(at, name.word) == nullptr) at.add(name.word, {inverse_of(moved, value).value_or(value)});
  });
  Coded point = point_of(where, fit, at);
  check_free(where, fit, point.x, input);
  return point;
}

/// Refuses fits of different targets or offsets, whose likelihoods are of different things.
inline void check_comparable(Where where, const FormulaFit& a, const FormulaFit& b) {
  const auto left_side = [](const FormulaFit& fit) {
    std::string text = Access::state(fit).coding.target.label();
    for (const Quantity& offset : Access::state(fit).coding.offsets) text += " less " + offset.label();
    return text;
  };
  if (left_side(a) != left_side(b))
    refuse_value(where, {"one fit is of ", left_side(a), " and another of ", left_side(b),
                         "; give them the same target and offsets"});
}

}  // namespace detail::formula

/// Examines the residuals. `table` must be the one that was fitted; a row that was left out has the weight 0.
[[nodiscard]] inline Diagnostics<double> diagnose(const FormulaFit& fit, const Table& table) {
  const FormulaFit::Rows rows = fit.coded(table);
  return diagnose(detail::Access::state(fit).point(), rows.x, rows.y, rows.weights);
}

/// The findings of `diagnose` as sentences, which name the columns and say what to write in the formula.
[[nodiscard]] inline std::vector<std::string> warnings(const FormulaFit& fit, const Table& table) {
  using Kind = Finding::Kind;
  const std::vector<std::string> names = fit.input_names();
  const auto name = [&](Index k) { return names.at(static_cast<std::size_t>(k)); };
  const auto advice = [&](const Finding& found) -> std::string {
    if (found.kind == Kind::missed_curve) return "Give the formula more freedom, as with s().";
    if (found.kind == Kind::misstated_noise)
      return "Check the uncertainties, or let the fit learn the noise, as with known(u, excess = TRUE).";
    if (found.is_modelled) return "That is what its noise leaves.";
    if (found.kind == Kind::uneven_slopes) return "Write (" + name(found.place) + " | " + name(found.groups) + ").";
    if (found.kind == Kind::uneven_variance)
      return "Add varying(" + (found.is_along_an_input() ? name(found.place) : "") + ").";
    if (found.kind != Kind::serial_correlation) return "If such rows are to be expected, add robust().";
    return found.groups >= 0 ? "Add serial(time | " + name(found.groups) + ")."
                             : "Add serial(time) if the rows are in time, or (1 | group) if they come in groups.";
  };
  std::vector<std::string> all;
  for (const Finding& found : diagnose(fit, table).findings())
    all.push_back(found.description(found.is_along_an_input() ? name(found.place) : "") + " " + advice(found));
  return all;
}

/// The slope of the curve at each row, along one of `input_names()`. So for `log(dose)` it is along the log.
[[nodiscard]] inline Prediction<double> derivative(const FormulaFit& fit, const Table& table,
                                                   const std::string& input) {
  const char* where = "derivative";
  const Index k = detail::formula::moved_input(where, fit, input);
  const Matrix<double> x = detail::Access::state(fit).all_rows(where, table).x;
  detail::formula::check_free(where, fit, x, k);
  return derivative(detail::Access::state(fit).uncertain(where), x, k);
}

/// The integral of the curve along an input, with the others as they are in `at`.
[[nodiscard]] inline PointPrediction<double> integral(const FormulaFit& fit, double from, double to, const Table& at,
                                                      const std::string& input) {
  const char* where = "integral";
  const Index k = detail::formula::moved_input(where, fit, input);
  const detail::formula::Coded point = detail::formula::point_beside(where, fit, at, k, from + (to - from) / 2);
  return integral(detail::Access::state(fit).uncertain(where), from, to, Vector<double>(point.x.row(0)), k)
      .plus(point.offsets[0] * (to - from));
}

/// The curve at `a` less the curve at `b`.
[[nodiscard]] inline PointPrediction<double> difference(const FormulaFit& fit, const Table& a, const Table& b) {
  const char* where = "difference";
  const detail::formula::Coded first = detail::formula::point_of(where, fit, a);
  detail::formula::Coded second = detail::formula::point_of(where, fit, b);
  const detail::formula::Coding& coding = detail::Access::state(fit).coding;
  for (Index k = 0; k < coding.inputs.size(); ++k) {  // Two groups that were not fitted may not be the same one.
    const auto label = [&](const Table& table) {
      const Table::Column& column = detail::formula::column_of(where, table, coding.inputs[k].expression.word);
      return detail::formula::text_of(column, column.values[0]);
    };
    if (coding.inputs[k].has_levels() && second.x(0, k) < 0 && label(a) != label(b)) second.x(0, k) = -2;
  }
  return difference(detail::Access::state(fit).uncertain(where), Vector<double>(first.x.row(0)),
                    Vector<double>(second.x.row(0)))
      .plus(first.offsets[0] - second.offsets[0]);
}

/// The sum of new observations at the rows of `table`, each with the noise that `predict` gives it.
[[nodiscard]] inline PointPrediction<double> total(const FormulaFit& fit, const Table& table) {
  const detail::formula::Coded rows = detail::Access::state(fit).all_rows("total", table);
  const auto& inner = detail::Access::state(fit).uncertain("total");
  const Prediction<double> each = inner.predict(rows.x);
  double plain = 0;
  double weighted = 0;
  double known = 0;
  for (Index i = 0; i < table.rows(); ++i) {
    const double own = detail::Access::scatters(each[i])[1].squared_scale;
    known += rows.known_variance(i);
    plain += own;
    weighted += rows.weights[i] > 0 ? own / rows.weights[i] : 0;
  }
  return total(inner, rows.x)
      .weighted(weighted > 0 ? plain / weighted : 1)
      .plus(detail::formula::as_vector(rows.offsets).sum(), known);
}

/// The value of an input, between `from` and `to`, that gave a reading. The other inputs are as in `at`, which is empty
/// if there are none.
[[nodiscard]] inline InversePrediction<double> inverse_predict(const FormulaFit& fit, const Reading& reading,
                                                               double from, double to, const Table& at,
                                                               const std::string& input) {
  const char* where = "inverse_predict";
  const detail::formula::Fitted& state = detail::Access::state(fit);
  if (!state.coding.offsets.empty())
    detail::refuse_shape(where, {"the formula has an offset; subtract it from the target instead"});
  const Index k = detail::formula::moved_input(where, fit, input);
  const Vector<double> point = detail::formula::point_beside(where, fit, at, k, from + (to - from) / 2).x.row(0);
  return inverse_predict(state.uncertain(where), reading, from, to, point, k);
}

/// Whether the terms that `larger` adds explain anything. Both must be least-squares fits of the same rows.
[[nodiscard]] inline FTest f_test(const FormulaFit& smaller, const FormulaFit& larger) {
  detail::formula::check_comparable("f_test", smaller, larger);
  const std::vector<ColumnUse> all = larger.columns();
  for (const ColumnUse& use : smaller.columns()) {
    if (use.role != ColumnUse::Role::optional &&
        std::none_of(all.begin(), all.end(), [&](const ColumnUse& other) { return other.name == use.name; }))
      detail::refuse_value("f_test", {"only the smaller formula has ", detail::formula::cited(use.name),
                                      ", so they are not nested; use model_probabilities"});
  }
  return f_test(detail::Access::state(smaller).uncertain("f_test"), detail::Access::state(larger).uncertain("f_test"));
}

/// The posterior probability of each formula, by its evidence. They must be fits of the same rows.
[[nodiscard]] inline Vector<double> model_probabilities(const std::vector<FormulaFit>& fits) {
  std::vector<RegressionFit<AnyBasis<double>>> each;
  for (const FormulaFit& fit : fits) {
    detail::formula::check_comparable("model_probabilities", fits[0], fit);
    each.push_back(fit.underlying());
  }
  return model_probabilities(each);
}

}  // namespace bayeslin
