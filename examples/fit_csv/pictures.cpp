#include "pictures.hpp"

#include <map>
#include <set>
#include <sstream>

#include "../support/plot.hpp"
#include "progress.hpp"

namespace fit_csv {
namespace {

using Eigen::VectorXd;
using support::Plot;
using Role = bl::ColumnUse::Role;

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

VectorXd vector_of(const std::vector<double>& values) {
  return VectorXd::Map(values.data(), static_cast<Index>(values.size()));
}

/// Values, and the ends of their intervals.
struct Curve {
  std::vector<double> x, mean, lower, upper;
};

/// A value for each column that a prediction needs.
using Point = std::map<std::string, double>;

/// Shows how the curve changes along one column, from a row in which every column is typical.
class Effects {
 public:
  Effects(const bl::FormulaFit& fit, const Sheet& sheet, const Options& options)
      : fit_(fit), options_(options), rows_(sheet.sample(most_points)) {
    const VectorXd weights = fit.coded(rows_).weights;
    std::vector<bool> fitted;
    for (const double weight : weights) fitted.push_back(weight > 0);
    rows_ = rows_.rows_where(fitted);
    if (rows_.rows() == 0) throw std::runtime_error("--plot found no row that was fitted in its sample");
    const bl::FormulaFit::Rows coded = fit.coded(rows_);
    fitted_ = fit.predict_mean(rows_);
    residuals_ = coded.y + coded.offsets - fitted_;
    Point first;
    for (const bl::ColumnUse& use : fit.columns()) {
      if (use.role == Role::target || use.role == Role::optional) continue;
      if (use.role != Role::input || use.kind == bl::Table::Kind::text || use.kind == bl::Table::Kind::boolean)
        levelled_.insert(use.name);
      first[use.name] = rows_.column(use.name).values[0];
      typical_[use.name] = has_levels(use.name) ? grid_of(use.name)[0] : quantile(use.name, 0.5);
    }
    if (!fit.can_predict(table_of(typical_))[0]) typical_ = first;
  }

  [[nodiscard]] bool has_levels(const std::string& name) const { return levelled_.count(name) > 0; }
  [[nodiscard]] bool is_of_one_number() const { return typical_.size() == 1 && levelled_.empty(); }

  /// The rows and the fit of the only column.
  [[nodiscard]] Plot of_the_target(bool is_a_sample) const {
    const std::string& name = typical_.begin()->first;
    const VectorXd x = vector_of(rows_.column(name).values);
    bl::Table grid;
    grid.add(name, VectorXd::LinSpaced(1500, x.minCoeff(), x.maxCoeff()).cwiseMin(x.maxCoeff()));
    grid = grid.rows_where(fit_.can_predict(grid));
    const VectorXd along = vector_of(grid.column(name).values);
    const bl::Prediction<double> curve = fit_.predict(grid);
    const auto [lower, upper] = curve.interval(options_.level);
    Plot plot(fit_.target() + " against " + name, name, fit_.target());
    plot.band(
        along, lower, upper,
        written(100 * options_.level) + "% prediction interval" + (options_.weights.empty() ? "" : " at weight 1"),
        support::sky);
    scatter(plot, x, fitted_ + residuals_, is_a_sample ? "a sample of the data" : "data", support::vermilion);
    return plot.line(along, curve.mean(), "fit", support::blue);
  }

  /// With its interval, and the residuals added to it.
  [[nodiscard]] Plot of_one(const std::string& name) const {
    const Curve curve = effect(name, typical_);
    Plot plot = axes(name, name);
    if (curve.x.empty()) return plot;
    const std::vector<double> grid = grid_of(name);
    VectorXd x = vector_of(rows_.column(name).values);
    VectorXd partial = residuals_;
    for (Index i = 0; i < x.size(); ++i) {
      if (has_levels(name)) x[i] = static_cast<double>(std::find(grid.begin(), grid.end(), x[i]) - grid.begin());
      const auto right =
          std::min(static_cast<std::size_t>(std::lower_bound(curve.x.begin(), curve.x.end(), x[i]) - curve.x.begin()),
                   curve.x.size() - 1);
      const std::size_t left = right > 0 ? right - 1 : 0;
      const double share = right > left ? (x[i] - curve.x[left]) / (curve.x[right] - curve.x[left]) : 0;
      partial[i] += (1 - share) * curve.mean[left] + share * curve.mean[right];
    }
    const std::string band = written(100 * options_.level) + "% interval";
    if (!has_levels(name))
      plot.band(vector_of(curve.x), vector_of(curve.lower), vector_of(curve.upper), band, support::sky);
    for (std::size_t i = 0; has_levels(name) && i < curve.x.size(); ++i) {
      const Eigen::Vector2d ends(curve.x[i] - 0.3, curve.x[i] + 0.3);
      const auto flat = [i](const std::vector<double>& values) { return VectorXd::Constant(2, values[i]); };
      plot.band(ends, flat(curve.lower), flat(curve.upper), band, support::sky)
          .line(ends, flat(curve.mean), "effect", support::blue);
    }
    scatter(plot, x, partial, "effect plus residual", support::grey);
    return has_levels(name) ? plot : plot.line(vector_of(curve.x), vector_of(curve.mean), "effect", support::blue);
  }

  /// Along one column, at a few values of the other.
  [[nodiscard]] Plot of_two(const std::string& name, const std::string& by) const {
    const support::Colour colours[] = {support::orange, support::green, support::vermilion, support::purple,
                                       support::black};
    const std::vector<double> values =
        has_levels(by) ? grid_of(by) : std::vector{quantile(by, 0.1), quantile(by, 0.5), quantile(by, 0.9)};
    Plot plot = axes(name, name + " by " + by);
    for (std::size_t i = 0; i < std::min(values.size(), std::size(colours)); ++i) {
      Point at = typical_;
      at[by] = values[i];
      const Curve curve = effect(name, at);
      if (!curve.x.empty())
        plot.line(vector_of(curve.x), vector_of(curve.mean), by + " = " + text_of(by, values[i]), colours[i]);
    }
    return plot;
  }

  [[nodiscard]] Plot residuals() const {
    Plot plot("residuals", "fitted " + fit_.target(), "residual");
    scatter(plot, fitted_, residuals_, "", support::grey);
    return plot.thin(Eigen::Vector2d(fitted_.minCoeff(), fitted_.maxCoeff()), Eigen::Vector2d::Zero(), "",
                     support::black);
  }

 private:
  [[nodiscard]] double quantile(const std::string& name, double share) const {
    std::vector<double> x = rows_.column(name).values;
    const auto found = x.begin() + static_cast<Index>(share * static_cast<double>(x.size()));
    std::nth_element(x.begin(), found, x.end());
    return *found;
  }

  /// The levels in the order in which they come, or even steps.
  [[nodiscard]] std::vector<double> grid_of(const std::string& name) const {
    const std::vector<double>& x = rows_.column(name).values;
    const auto [least, most] = std::minmax_element(x.begin(), x.end());
    std::vector<double> grid;
    std::set<double> seen;
    if (has_levels(name))
      std::copy_if(x.begin(), x.end(), std::back_inserter(grid),
                   [&seen](double level) { return seen.insert(level).second; });
    for (int k = 0; !has_levels(name) && k <= 400; ++k)
      grid.push_back(std::min(*least + (*most - *least) * k / 400, *most));
    return grid;
  }

  [[nodiscard]] std::string text_of(const std::string& name, double value) const {
    const bl::Table::Column& column = rows_.column(name);
    if (column.kind == bl::Table::Kind::text) return column.levels->at(static_cast<std::size_t>(value));
    return column.kind != bl::Table::Kind::boolean ? written(value) : value > 0 ? "TRUE" : "FALSE";
  }

  [[nodiscard]] bl::Table table_of(const Point& point) const {
    bl::Table table;
    table.with_lines({0});
    for (const auto& [name, value] : point)
      table.add({name, rows_.column(name).kind, {value}, rows_.column(name).levels});
    return table;
  }

  [[nodiscard]] Plot axes(const std::string& name, const std::string& title) const {
    Plot plot(title, has_levels(name) ? "" : name, "change in " + fit_.target());
    std::vector<std::string> names;
    for (const double level : has_levels(name) ? grid_of(name) : std::vector<double>())
      names.push_back(text_of(name, level));
    return has_levels(name) ? plot.x_names(names) : plot;
  }

  /// The curve at `at`, with one column moved along its grid, less the curve at the typical row.
  [[nodiscard]] Curve effect(const std::string& name, Point at) const {
    const bl::Table from = table_of(typical_);
    const double start = fit_.predict_mean(from)[0];
    const std::vector<double> grid = grid_of(name);
    Curve curve;
    for (std::size_t i = 0; i < grid.size(); ++i) {
      at[name] = grid[i];
      const bl::Table to = table_of(at);
      if (!fit_.can_predict(to)[0]) continue;
      const double change = fit_.predict_mean(to)[0] - start;
      const auto [lower, upper] = options_.model == "map" ? bl::Interval<double>{change, change}
                                                          : bl::difference(fit_, to, from).interval(options_.level);
      curve.x.push_back(has_levels(name) ? static_cast<double>(i) : grid[i]);
      curve.mean.push_back(change);
      curve.lower.push_back(lower);
      curve.upper.push_back(upper);
    }
    return curve;
  }

  const bl::FormulaFit& fit_;
  const Options& options_;
  bl::Table rows_;
  VectorXd fitted_;
  VectorXd residuals_;
  std::set<std::string> levelled_;
  Point typical_;  // Medians, and first levels.
};

/// Terms of the same columns share a panel. It runs along a number, if there is one.
std::vector<Plot> panels_of(const bl::FormulaFit& fit, const Effects& effects) {
  std::vector<std::vector<std::string>> panels;
  for (std::vector<std::string> columns : fit.terms()) {
    std::stable_partition(columns.begin(), columns.end(),
                          [&](const std::string& name) { return !effects.has_levels(name); });
    if (columns.size() <= 2 && std::count(panels.begin(), panels.end(), columns) == 0) panels.push_back(columns);
  }
  if (panels.size() > most_panels) note("--plot shows the first " + std::to_string(most_panels) + " terms");
  panels.resize(std::min(panels.size(), most_panels));
  std::vector<Plot> plots;
  for (const auto& columns : panels)
    plots.push_back(columns.size() == 1 ? effects.of_one(columns[0]) : effects.of_two(columns[0], columns[1]));
  plots.push_back(effects.residuals());
  return plots;
}

}  // namespace

void draw(const bl::FormulaFit& fit, const Sheet& sheet, const Options& options, const std::string& path) {
  const Effects effects(fit, sheet, options);
  const std::vector<Plot> plots = options.formula.empty() && effects.is_of_one_number()
                                      ? std::vector{effects.of_the_target(sheet.rows() > most_points)}
                                      : panels_of(fit, effects);
  if (!support::save(path, plots, plots.size() > 1 ? 2 : 1)) throw std::runtime_error("--plot needs gnuplot");
}

}  // namespace fit_csv
