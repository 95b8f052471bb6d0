// What a FormulaFit holds, and which new rows it can answer for.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bayeslin/detail/formula/coding.hpp"
#include "bayeslin/detail/formula/estimable.hpp"
#include "bayeslin/regression/summary.hpp"

namespace bayeslin::detail::formula {

using AnyFit =
    std::variant<RegressionFit<AnyBasis<double>>, MleFit<AnyBasis<double>>, MapFit<AnyBasis<double>>,
                 BayesianFit<AnyBasis<double>>, EvidenceFit<AnyBasis<double>>, ConjugateFit<AnyBasis<double>>>;

/// x with values that the basis takes, even in the rows that are not used.
inline Matrix<double> within_range(const Coding& coding, Matrix<double> x) {
  for (Index k = 0; k < coding.inputs.size(); ++k)
    x.col(k) = x.col(k).cwiseMax(coding.inputs[k].least).cwiseMin(coding.inputs[k].most);
  return x;
}

struct Fitted {
  std::string text;  // Empty if an old file has none.
  Coding coding;
  AnyFit fit;
  std::optional<Relation> relation{};  // If features were left out.
  std::vector<std::string> notes{};
  std::vector<std::vector<std::string>> terms{};

  [[nodiscard]] const PointFit<AnyBasis<double>>& point() const {
    return std::visit([](const auto& own) -> const PointFit<AnyBasis<double>>& { return own; }, fit);
  }

  [[nodiscard]] bool is_at_the_mode() const { return std::holds_alternative<MapFit<AnyBasis<double>>>(fit); }

  [[nodiscard]] const UncertainFit<AnyBasis<double>>& uncertain(Where where) const {
    if (is_at_the_mode())
      refuse_shape(where, {"a MapFit does not know how uncertain it is; fit with BayesianRegression"});
    return static_cast<const UncertainFit<AnyBasis<double>>&>(point());
  }

  /// The rows as they are for a prediction, with those left out that have none.
  [[nodiscard]] Coded new_rows(Where where, const Table& table) const {
    Coded coded = coding.code(where, table, false);
    if (!relation) return coded;
    const List<double> misses = relation->misses(where, within_range(coding, coded.x));
    for (Index i = 0; i < table.rows(); ++i) {
      if (coded.used[i] != 0 && !(misses[i] <= relation->tolerance))
        Coding::leave_out(coded, i,
                          table.place_of(i) +
                              ": the fitted rows say nothing of these inputs together, since a term that was left out "
                              "would count here");
    }
    return coded;
  }

  /// The same, but each must have a prediction.
  [[nodiscard]] Coded all_rows(Where where, const Table& table) const {
    Coded coded = new_rows(where, table);
    if (!coded.first_gap.empty())
      refuse_value(where, {coded.first_gap, "; for the other rows, use table.rows_where(fit.can_predict(table))"});
    return coded;
  }
};

}  // namespace bayeslin::detail::formula
