#include "pictures.hpp"

#include <bayeslin/inference/functionals.hpp>
#include <sstream>

#include "../support/plot.hpp"

namespace fit_csv {
namespace {

using Eigen::VectorXd;
using support::Plot;

constexpr Index most_points = 3000;
constexpr std::size_t most_panels = 11;

std::string written(double value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

void scatter(Plot& plot, const VectorXd& x, const VectorXd& y, const std::string& label, support::Colour colour) {
  x.size() > 300 ? plot.dots(x, y, label, colour) : plot.points(x, y, label, colour);
}

void save_plots(const std::string& path, const std::vector<Plot>& plots) {
  if (!support::save(path, plots, plots.size() > 1 ? 2 : 1)) throw std::runtime_error("--plot needs gnuplot");
}

/// Shows how the curve changes along one input, from a row in which every input is typical.
class Effects {
 public:
  Effects(const Model& model, Table& table, double level)
      : fit_(std::get<FormulaFit>(model.fit)),
        columns_(model.columns),
        table_(table),
        rows_(table.sample(most_points)),
        level_(level),
        fitted_(fit_.predict_mean(rows_.x)),
        typical_(VectorXd::Zero(columns_.width())) {
    for (std::size_t k = 0; k < columns_.inputs.size(); ++k) {
      if (!columns_.inputs[k].has_levels()) typical_[place(k)] = quantile(k, 0.5);
    }
  }

  /// With its interval, and the residuals added to it.
  [[nodiscard]] Plot of_one(std::size_t k) const {
    const VectorXd grid = grid_of(k);
    const Forecast curve = effect(k, grid, typical_);
    const VectorXd x = rows_.x.col(place(k));
    VectorXd partial = rows_.y - fitted_;
    for (Index i = 0; i < x.size(); ++i) {
      const Index right =
          std::min<Index>(std::upper_bound(grid.begin(), grid.end(), x[i]) - grid.begin(), grid.size() - 1);
      const double span = grid[right] - grid[right - 1];
      const double share = span > 0 ? (x[i] - grid[right - 1]) / span : 0;
      partial[i] += (1 - share) * curve.mean[right - 1] + share * curve.mean[right];
    }
    Plot plot = axes(k, columns_.inputs[k].label());
    const std::string band = written(100 * level_) + "% interval";
    if (!columns_.inputs[k].has_levels()) {
      plot.band(grid, curve.lower, curve.upper, band, support::sky);
      scatter(plot, x, partial, "effect plus residual", support::grey);
      return plot.line(grid, curve.mean, "effect", support::blue);
    }
    for (Index i = 0; i < grid.size(); ++i) {
      const Eigen::Vector2d ends(grid[i] - 0.3, grid[i] + 0.3);
      const auto flat = [i](const VectorXd& values) { return VectorXd::Constant(2, values[i]); };
      plot.band(ends, flat(curve.lower), flat(curve.upper), band, support::sky)
          .line(ends, flat(curve.mean), "effect", support::blue);
    }
    scatter(plot, x, partial, "effect plus residual", support::grey);
    return plot;
  }

  /// Along input k, at a few values of the other.
  [[nodiscard]] Plot of_two(std::size_t k, std::size_t other) const {
    const support::Colour colours[] = {support::orange, support::green, support::vermilion, support::purple,
                                       support::black};
    const Variable& by = columns_.inputs[other];
    const VectorXd grid = grid_of(k);
    Plot plot = axes(k, columns_.inputs[k].label() + " by " + by.label());
    for (std::size_t i = 0; i < (by.has_levels() ? std::min(by.levels.size(), std::size(colours)) : 3); ++i) {
      VectorXd at = typical_;
      at[place(other)] = by.has_levels() ? static_cast<double>(i) : quantile(other, 0.1 + 0.4 * static_cast<double>(i));
      plot.line(grid, effect(k, grid, at).mean,
                by.label() + " = " + (by.has_levels() ? by.levels[i] : written(at[place(other)])), colours[i]);
    }
    return plot;
  }

  [[nodiscard]] Plot residuals() const {
    Plot plot("residuals", "fitted " + columns_.target.label(), "residual");
    scatter(plot, fitted_, rows_.y - fitted_, "", support::grey);
    return plot.thin(Eigen::Vector2d(fitted_.minCoeff(), fitted_.maxCoeff()), Eigen::Vector2d::Zero(), "",
                     support::black);
  }

 private:
  static Index place(std::size_t k) { return static_cast<Index>(k); }

  [[nodiscard]] double quantile(std::size_t k, double share) const {
    VectorXd x = rows_.x.col(place(k));
    const auto found = x.begin() + static_cast<Index>(share * static_cast<double>(x.size()));
    std::nth_element(x.begin(), found, x.end());
    return *found;
  }

  [[nodiscard]] VectorXd grid_of(std::size_t k) const {
    const auto levels = static_cast<Index>(columns_.inputs[k].levels.size());
    if (levels > 0) return VectorXd::LinSpaced(levels, 0, static_cast<double>(levels - 1));
    return VectorXd::LinSpaced(600, table_.extent(k).least, table_.extent(k).greatest);
  }

  [[nodiscard]] Plot axes(std::size_t k, const std::string& title) const {
    const Variable& input = columns_.inputs[k];
    Plot plot(title, input.has_levels() ? "" : input.label(), "change in " + columns_.target.label());
    return input.has_levels() ? plot.x_names(input.levels) : plot;
  }

  /// The curve at `at`, with input k moved to each point of `grid`, less the curve at the typical row.
  [[nodiscard]] Forecast effect(std::size_t k, const VectorXd& grid, VectorXd at) const {
    Forecast curve{grid, grid, grid};
    for (Index i = 0; i < grid.size(); ++i) {
      at[place(k)] = grid[i];
      const auto change = bl::difference(fit_, at, typical_);
      const auto interval = change.interval(level_);
      curve.mean[i] = change.mean();
      curve.lower[i] = interval.lower;
      curve.upper[i] = interval.upper;
    }
    return curve;
  }

  const FormulaFit& fit_;
  const Columns& columns_;
  const Table& table_;
  Rows rows_;
  double level_;
  VectorXd fitted_;
  VectorXd typical_;  // Medians, and reference levels.
};

}  // namespace

void draw_curve(const Model& model, Table& table, double level, const std::string& path) {
  const Extent& extent = table.extent(0);
  const VectorXd grid = VectorXd::LinSpaced(1500, extent.least, extent.greatest).cwiseMin(extent.greatest);
  const Forecast curve = model.predict(grid, VectorXd::Ones(grid.size()), level);
  const auto& [target, inputs, weights] = model.columns;
  const Rows rows = table.sample(most_points);

  Plot plot(target.column + " against " + inputs[0].column, inputs[0].column, target.column);
  plot.band(grid, curve.lower, curve.upper,
            written(100 * level) + "% prediction interval" + (weights.empty() ? "" : " at weight 1"), support::sky);
  scatter(plot, rows.x, rows.y, rows.y.size() < table.count() ? "a sample of the data" : "data", support::vermilion);
  save_plots(path, {plot.line(grid, curve.mean, "fit", support::blue)});
}

void draw_terms(const Model& model, const Formula& formula, Table& table, double level, const std::string& path) {
  // Terms of the same inputs share a panel. It runs along a number, if there is one.
  std::vector<std::vector<std::size_t>> panels;
  for (const Term& term : formula.terms) {
    std::vector<std::size_t> inputs;
    for (const std::size_t f : term) inputs.push_back(formula.factors[f].input);
    inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
    std::stable_partition(inputs.begin(), inputs.end(),
                          [&](std::size_t k) { return !model.columns.inputs[k].has_levels(); });
    if (inputs.size() <= 2 && std::count(panels.begin(), panels.end(), inputs) == 0) panels.push_back(inputs);
  }
  if (panels.size() > most_panels) note("--plot shows the first " + std::to_string(most_panels) + " terms");
  panels.resize(std::min(panels.size(), most_panels));

  const Effects effects(model, table, level);
  std::vector<Plot> plots;
  for (const auto& inputs : panels)
    plots.push_back(inputs.size() == 1 ? effects.of_one(inputs[0]) : effects.of_two(inputs[0], inputs[1]));
  plots.push_back(effects.residuals());
  save_plots(path, plots);
}

}  // namespace fit_csv
