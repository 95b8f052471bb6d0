/// @file
/// A fit that knows its columns by name.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "bayeslin/detail/formula/fitted.hpp"
#include "bayeslin/inference/functionals.hpp"
#include "bayeslin/regression/summary.hpp"

namespace bayeslin {
namespace detail::formula {

/// A coefficient's name without what differs between R's spelling and ours.
inline std::string loosely(std::string name) {
  if (name == "(Intercept)") return "1";
  for (const std::string_view call : {"as.factor(", "factor(", "I("}) {
    for (std::size_t at = 0; (at = name.find(call, at)) != std::string::npos;)
      at == 0 || name[at - 1] == ':' ? static_cast<void>(name.erase(at, call.size())) : static_cast<void>(++at);
  }
  name.erase(std::remove_if(name.begin(), name.end(),
                            [](char c) { return std::string(" `()[]").find(c) != std::string::npos; }),
             name.end());
  return name;
}

}  // namespace detail::formula

/// What a fit has learned of each group, by its name.
struct NamedEffects {
  std::vector<std::string> groups;  ///< In the order in which they first came. A nested one is "outer:inner".
  Matrix<double> effects;           ///< A row for each: its offset where the inputs are 0, and then each of its slopes.
  Matrix<double> standard_errors;   ///< Of those.
};

/// The fit of a `Formula`, with the coding of its columns. Its answers are on the scale of the target as the formula
/// has it.
class FormulaFit {
 public:
  /// The type of its numbers.
  using Scalar = double;

  /// The text of the formula.
  [[nodiscard]] std::string formula() const { return state_->text; }
  /// What was left out or taken in a way that you may not expect. `<<` prints them too.
  [[nodiscard]] std::vector<std::string> notes() const { return state_->notes; }
  /// The number of rows that were fitted.
  [[nodiscard]] double count() const { return state_->point().count(); }

  /// "1" for the intercept, and then such as "x", "g[b]" and "x:g[b]".
  [[nodiscard]] std::vector<std::string> coefficient_names() const {
    return state_->point().basis().feature_names(input_names());
  }
  /// In the order of their names.
  [[nodiscard]] Vector<double> coefficients() const { return state_->point().coefficients(); }
  /// Of those.
  [[nodiscard]] Vector<double> standard_errors() const {
    return state_->uncertain("FormulaFit::standard_errors").standard_errors();
  }
  /// Of those.
  [[nodiscard]] Matrix<double> covariance() const { return state_->uncertain("FormulaFit::covariance").covariance(); }

  /// One coefficient, as a prediction with no noise. R's name for it will do too, such as "(Intercept)" or "gb".
  /// @throws std::invalid_argument if there is none.
  [[nodiscard]] PointPrediction<double> coefficient(const std::string& name) const { return contrast({{name, 1}}); }

  /// The sum of coefficients times factors, as in `{{"g[b]", 1}, {"g[c]", -1}}`.
  [[nodiscard]] PointPrediction<double> contrast(const std::vector<std::pair<std::string, double>>& factors) const {
    const char* where = "FormulaFit::coefficient";
    const std::vector<std::string> names = coefficient_names();
    Vector<double> c = Vector<double>::Zero(static_cast<Index>(names.size()));
    for (const auto& factor : factors) {
      const auto alike = [loose = detail::formula::loosely(factor.first)](const std::string& other) {
        return detail::formula::loosely(other) == loose;
      };
      const Index place = detail::formula::place_among(names, factor.first, alike);
      if (place < 0)
        detail::refuse_shape(where, {"there is no coefficient ", detail::formula::cited(factor.first),
                                     "; coefficient_names() lists them"});
      c(place) += factor.second;
    }
    return bayeslin::contrast(state_->uncertain(where), c);
  }

  /// Whether each row of `table` has a prediction. It has none if an input is missing, if it has a level that was never
  /// fitted, or if its inputs come together in a way that the fitted rows say nothing of.
  [[nodiscard]] std::vector<bool> can_predict(const Table& table) const {
    const detail::List<char> used = state_->new_rows("FormulaFit::can_predict", table).used;
    std::vector<bool> result(used.begin(), used.end());
    return result;
  }

  /// Why some row of `table` has no prediction; empty if all have one.
  [[nodiscard]] std::string why_unpredictable(const Table& table) const {
    return state_->new_rows("FormulaFit::why_unpredictable", table).first_gap;
  }

  /// The distribution of a new observation at each row. If the table has the columns of `weights()` or `known()`, each
  /// row has that noise, and an infinite one where it is missing or the weight is 0. That of a `MapFit` is the noise
  /// alone.
  /// @throws std::domain_error unless it `can_predict` every row.
  [[nodiscard]] Prediction<double> predict(const Table& table) const {
    const char* where = "FormulaFit::predict";
    const detail::formula::Coded rows = state_->all_rows(where, table);
    Prediction<double> plain = state_->is_at_the_mode() ? std::get<MapFit<Basis>>(state_->fit).predict_plug_in(rows.x)
                                                        : state_->uncertain(where).predict(rows.x);
    if (!state_->coding.weights && rows.known.empty() && state_->coding.offsets.empty()) return plain;
    detail::PredictionState<double> all{plain.mean() + detail::formula::as_vector(rows.offsets)};
    for (Index i = 0; i < table.rows(); ++i)
      all.points.push_back(
          plain[i].weighted(rows.weights[i] > 0 ? rows.weights[i] : 1).plus(rows.offsets[i], rows.known_variance(i)));
    return detail::Access::make<Prediction<double>>(std::move(all));
  }

  /// The curve at each row.
  [[nodiscard]] Vector<double> predict_mean(const Table& table) const {
    const detail::formula::Coded rows = state_->all_rows("FormulaFit::predict_mean", table);
    return state_->point().predict_mean(rows.x) + detail::formula::as_vector(rows.offsets);
  }

  /// The target as the formula has it, such as "log(y)".
  [[nodiscard]] std::string target() const { return state_->coding.target.label(); }

  /// The column whose values `in_units_of_the_column` gives; or the target as the formula has it, if that is no rising
  /// function of one column.
  [[nodiscard]] std::string target_name() const {
    std::string name = state_->coding.target.label();
    if (detail::formula::inverse_of(state_->coding.target.expression, 1))
      detail::formula::for_each_name(state_->coding.target.expression, [&](const auto& column) { name = column.word; });
    return name;
  }

  /// Undoes the function of the target, such as its log. That makes a mean a median, and an interval stays one.
  [[nodiscard]] double in_units_of_the_column(double target) const {
    return detail::formula::inverse_of(state_->coding.target.expression, target).value_or(target);
  }

  /// Whether the formula has groups, a series, or any other term of the noise.
  [[nodiscard]] bool has_noise_terms() const { return detail::Access::state(state_->point()).learned_noise != nullptr; }

  /// What is known of the noise, under the names that the summary shows.
  [[nodiscard]] std::map<std::string, double> noise_parameters() const {
    std::map<std::string, double> named;
    for (const auto& [name, value] : state_->uncertain("FormulaFit::noise_parameters").noise_parameters())
      named[detail::with_input_names(name, input_names())] = value;
    return named;
  }

  /// Those of the groups in this column. For `(1 | a / b)`, "a" gives the outer groups and "b" or "a:b" the inner.
  [[nodiscard]] NamedEffects group_effects(const std::string& column) const {
    const char* where = "FormulaFit::group_effects";
    const detail::LearnedNoise* noise = detail::Access::state(state_->point()).learned_noise;
    for (Index g = 0; noise != nullptr && g < noise->groupings.size(); ++g) {
      const detail::List<Index>& labels = noise->groupings[g].labels;
      std::string path;
      for (const Index k : labels) path = state_->coding.inputs[k].label() + (path.empty() ? "" : ":") + path;
      if (state_->coding.inputs[labels[0]].label() != column && path != column) continue;
      const GroupEffects<double> found = state_->uncertain(where).group_effects(labels[0]);
      NamedEffects named{{}, found.effects, found.standard_errors};
      for (Index i = 0; i < found.labels.rows(); ++i) {
        std::string& name = named.groups.emplace_back();
        for (Index k = labels.size() - 1; k >= 0; --k)
          name += state_->coding.inputs[labels[k]].levels.name_of(found.labels(i, k)) + (k > 0 ? ":" : "");
      }
      return named;
    }
    detail::refuse_shape(where, {"the formula has no groups in ", detail::formula::cited(column)});
  }

  /// 1 - RSS / TSS, of the target less any offset.
  [[nodiscard]] double r_squared() const { return state_->point().r_squared(); }
  /// How many coefficients the data determine.
  [[nodiscard]] double effective_parameters() const { return state_->point().effective_parameters(); }
  /// Whether the residuals are as small as the uncertainties of `known()` say.
  [[nodiscard]] ChiSquared chi_squared() const { return state_->point().chi_squared(); }

  /// Cross-validation, on the table that was fitted.
  [[nodiscard]] LeaveOneOut<double> leave_one_out(const Table& table) const {
    const Rows rows = coded(table);
    return state_->point().leave_one_out(rows.x, rows.y, rows.weights);
  }

  /// The formula, the table of the coefficients, and the reference levels. The layout is for people, and may change.
  [[nodiscard]] std::string summary() const {
    std::string text = state_->text.empty() ? state_->coding.target.label() + ": " : state_->text + '\n';
    text += std::visit([this](const auto& own) { return bayeslin::summary(own, input_names()); }, state_->fit);
    const std::vector<std::string> names = coefficient_names();
    const auto shows = [&](const std::string& part) {
      return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
        return name.rfind(part, 0) == 0 || name.find(':' + part) != std::string::npos;
      });
    };
    for (const detail::formula::Quantity& input : state_->coding.inputs) {
      if (input.use != detail::formula::Quantity::Use::levels) continue;
      const std::string& first = input.levels.names()[0];
      const std::string alone = input.label() + '[' + input.levels.names().back() + ']';
      const bool as_a_term = std::count(names.begin(), names.end(), alone) > 0 &&
                             std::count(names.begin(), names.end(), input.label() + '[' + first + ']') == 0;
      if (as_a_term || (shows(input.label() + '[') && !shows(input.label() + '[' + first + ']')))
        text += "The reference level of " + input.label() + " is " + detail::formula::cited(first) + ".\n";
    }
    return text;
  }

  // The rest leads to the fit of numbers that lies beneath, for any question that has no form here.

  /// A table as that fit takes it. A row that was left out has the weight 0.
  struct Rows {
    Matrix<double> x;        ///< A column for each of `input_names`.
    Vector<double> y;        ///< The target, less any offset.
    Vector<double> weights;  ///< 1, unless the formula has `weights()`.
    Vector<double> offsets;  ///< 0, unless it has `offset()`.
  };

  /// That fit.
  /// @throws std::invalid_argument if it is of another type.
  template <class Fit = RegressionFit<AnyBasis<double>>>
  [[nodiscard]] Fit underlying() const {
    if (!std::holds_alternative<Fit>(state_->fit))
      detail::refuse_shape("FormulaFit::underlying",
                           {"the fit is a ", detail::Access::state(state_->point()).name, "; ask for that type"});
    return std::get<Fit>(state_->fit);
  }

  /// The rows of a table that has the target.
  [[nodiscard]] Rows coded(const Table& table) const {
    detail::formula::Coded rows = state_->coding.code("FormulaFit::coded", table, true);
    return {std::move(rows.x), detail::formula::as_vector(rows.y), detail::formula::as_vector(rows.weights),
            detail::formula::as_vector(rows.offsets)};
  }

  /// The x of a table that is to be predicted. A group that was not fitted has a negative label.
  [[nodiscard]] Matrix<double> inputs(const Table& table) const {
    return state_->all_rows("FormulaFit::inputs", table).x;
  }
  /// What the columns of x are, such as "log(dose)".
  [[nodiscard]] std::vector<std::string> input_names() const { return state_->coding.labels(); }
  /// The names that 0, 1, 2 and so on stand for in a column of x; none if it is a number.
  [[nodiscard]] std::vector<std::string> levels(Index input) const {
    if (input < 0 || input >= state_->coding.inputs.size())
      detail::refuse_shape("FormulaFit::levels", {"there is no input ", input});
    return detail::to_vector(state_->coding.inputs[input].levels.names());
  }
  /// The columns of a table that each term has. A fit that was loaded does not say.
  [[nodiscard]] std::vector<std::vector<std::string>> terms() const { return state_->terms; }
  /// The columns of a table that it reads.
  [[nodiscard]] std::vector<ColumnUse> columns() const { return state_->coding.columns; }

 private:
  friend detail::Access;
  using Basis = AnyBasis<double>;

  explicit FormulaFit(detail::formula::Fitted fitted) : state_(std::move(fitted)) {}

  detail::Owned<detail::formula::Fitted> state_;
};

/// `fit.summary()`, and then its notes.
[[nodiscard]] inline std::string summary(const FormulaFit& fit) {
  std::string text = fit.summary();
  for (const std::string& note : fit.notes()) text += "Note: " + note + ".\n";
  return text;
}

/// Writes `summary(fit)`.
inline std::ostream& operator<<(std::ostream& out, const FormulaFit& fit) { return out << summary(fit).c_str(); }

}  // namespace bayeslin
