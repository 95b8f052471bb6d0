#include "model.hpp"

#include <bayeslin/regression/summary.hpp>

namespace fit_csv {
namespace {

bl::Prediction<double> predictive(const bl::MapFit<Basis>& fit, const Eigen::MatrixXd& x) {
  return fit.predict_plug_in(x);
}

template <class Fit>
bl::Prediction<double> predictive(const Fit& fit, const Eigen::MatrixXd& x) {
  if (fit.degrees_of_freedom() <= 0) {
    throw std::runtime_error(
        std::string("there are no more rows than coefficients, so the noise is unknown and there are no intervals; add "
                    "rows, or ") +
        (std::is_same_v<Fit, FormulaFit> ? "fit with --shrink" : "fit with --model evidence and --noise-sd"));
  }
  return fit.predict(x);
}

}  // namespace

std::string Model::summary() const {
  std::string text = formula.empty() ? columns.target.column + ": " : formula + '\n';
  text += std::visit([&](const auto& one) { return bl::summary(one, columns.labels()); }, fit);
  const Basis basis = std::visit([](const auto& one) { return one.basis(); }, fit);
  const std::vector<std::string> names = basis.feature_names(columns.labels());
  std::set<std::string> references;
  for (const Variable& input : columns.inputs) {
    const auto named = [&](const std::string& part) {
      return std::any_of(names.begin(), names.end(),
                         [&](const std::string& name) { return name.find(part) != name.npos; });
    };
    if (input.has_levels() && input.kind != Kind::group && named(input.column + '[') &&
        !named(input.column + '[' + input.levels[0] + ']'))
      references.insert("The reference level of " + input.column + " is " + support::cited(input.levels[0]) + ".\n");
  }
  for (const std::string& line : references) text += line;
  return text;
}

Forecast Model::predict(const Eigen::MatrixXd& x, const Eigen::VectorXd& weights, double level) const {
  const auto prediction = std::visit([&](const auto& one) { return predictive(one, x); }, fit).weighted(weights);
  auto interval = prediction.interval(level);
  Forecast forecast{prediction.mean(), std::move(interval.lower), std::move(interval.upper)};
  if (!columns.target.logged) return forecast;
  for (Eigen::VectorXd* values : {&forecast.mean, &forecast.lower, &forecast.upper}) {
    for (double& value : *values) value = std::exp(value);
  }
  return forecast;
}

bl::Statistics<double> sum_rows(const Basis& basis, Table& table) {
  const bl::Regression<Basis> model(basis);  // Every model of a basis takes the same sums.
  bl::Statistics<double> sums(basis.size());
  table.for_each_block([&](const Rows& rows) { sums.merge(model.statistics(rows.x, rows.y, rows.weights)); });
  return sums;
}

}  // namespace fit_csv
