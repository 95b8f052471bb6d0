#include "design.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace fit_csv {
namespace {

using Shape = Factor::Shape;

Basis on_input(const Basis& basis, std::size_t input, const Columns& columns) {
  return bl::select_columns(basis, {static_cast<Index>(input)}, columns.width());
}

/// All but the first feature, or all but the last.
Basis all_but_one(const Basis& basis, Index first_kept) {
  std::vector<Index> rest(static_cast<std::size_t>(basis.size() - 1));
  std::iota(rest.begin(), rest.end(), first_kept);
  return bl::select_features(basis, rest);
}

/// Turns terms into features by R's rules.
class Designer {
 public:
  Designer(const Formula& formula, Table& table)
      : table_(table),
        columns_(table.columns()),
        formula_(without_lone_levels(formula)),
        has_constant_(formula_.intercept) {}

  Basis basis() {
    std::vector<Basis> parts;
    if (formula_.intercept) parts.push_back(on_input(bl::Polynomial<double>(0), 0, columns_));
    Index size = 0;
    for (auto term = formula_.terms.begin(); term != formula_.terms.end(); ++term) {
      if (is_within_a_spline(*term)) continue;
      std::optional<Basis> part;
      bool repeats_constant = has_constant_ && term->size() > 1;
      for (const std::size_t f : *term) {
        const Factor& factor = formula_.factors[f];
        const bool whole = keeps_constant(term, f);
        repeats_constant = repeats_constant && whole && factor.shape == Shape::plain;
        const Basis features = features_of(factor, term->size() > 1, whole);
        if (part) check_size(part->size() * features.size());
        part = part ? Basis(bl::product(*part, features)) : features;
      }
      if (repeats_constant) {
        note("left out " + support::cited(part->feature_names(columns_.labels()).back()) +
             ", which the intercept stands for");
        part = all_but_one(*part, 0);
      }
      check_size(size += part->size() - 1);
      parts.push_back(*part);
    }
    if (parts.empty()) throw std::runtime_error("no term of the formula is left");
    return bl::concat(parts);
  }

 private:
  /// A category of one level is the constant 1, so it drops out of a product, and alone it is the intercept.
  [[nodiscard]] Formula without_lone_levels(Formula formula) const {
    std::set<std::string> lone;
    const auto is_lone = [&](std::size_t f) {
      const Variable& input = columns_.inputs[formula.factors[f].input];
      if (input.levels.size() == 1 && lone.insert(input.column).second)
        note("left out " + support::cited(input.column) + ", which has only one level");
      return input.levels.size() == 1;
    };
    for (Term term : std::exchange(formula.terms, {})) {
      term.erase(std::remove_if(term.begin(), term.end(), is_lone), term.end());
      formula.intercept = formula.intercept || term.empty();
      if (!term.empty() && std::count(formula.terms.begin(), formula.terms.end(), term) == 0)
        formula.terms.push_back(term);
    }
    std::stable_sort(formula.terms.begin(), formula.terms.end(),
                     [](const Term& a, const Term& b) { return a.size() < b.size(); });
    return formula;
  }

  /// Whether it is x, beside s(x).
  [[nodiscard]] bool is_within_a_spline(const Term& term) const {
    const Factor& factor = formula_.factors[term[0]];
    const auto holds_it = [&](const Term& other) {
      return other.size() == 1 && formula_.factors[other[0]].shape == Shape::spline &&
             formula_.factors[other[0]].input == factor.input;
    };
    if (term.size() > 1 || factor.shape != Shape::plain ||
        std::none_of(formula_.terms.begin(), formula_.terms.end(), holds_it))
      return false;
    note("left out " + support::cited(columns_.inputs[factor.input].label()) + ", which its s() includes");
    return true;
  }

  static void check_size(Index size) {
    if (size > bl::max_features)
      throw std::runtime_error("the formula has more than " + std::to_string(bl::max_features) + " coefficients");
  }

  /// Whether all its features together add up to 1.
  [[nodiscard]] bool is_partition(const Factor& factor) const {
    return factor.shape == Shape::spline || columns_.inputs[factor.input].has_levels();
  }

  /// Whether factor `f` comes with its constant. In a product it does if no earlier term supplies the other factors.
  bool keeps_constant(std::vector<Term>::const_iterator term, std::size_t f) {
    const Factor& factor = formula_.factors[f];
    if (!has_constant_ && is_partition(factor)) return has_constant_ = true;
    // `concat` drops a constant that comes again, and a polynomial that has one can be fitted about any origin.
    if (term->size() == 1) return formula_.intercept;
    Term others = *term;
    others.erase(std::find(others.begin(), others.end(), f));
    const auto holds_others = [&](const Term& t) {
      return std::includes(t.begin(), t.end(), others.begin(), others.end());
    };
    return is_partition(factor) && std::none_of(formula_.terms.cbegin(), term, holds_others);
  }

  [[nodiscard]] Basis features_of(const Factor& factor, bool in_product, bool with_constant) const {
    const Variable& input = columns_.inputs[factor.input];
    const std::string name = support::cited(input.column);
    if (input.has_levels() && factor.shape != Shape::plain)
      throw std::runtime_error("poly, s and season need numbers, but " + name + " holds categories");
    const auto placed = [&](const Basis& basis) { return on_input(basis, factor.input, columns_); };
    const auto coded = [&](const Basis& basis) { return placed(with_constant ? basis : all_but_one(basis, 1)); };

    if (input.has_levels()) {
      const bl::Categorical<double> levels(input.levels);
      return coded(with_constant && (in_product || !formula_.intercept) ? levels.all_levels() : levels);
    }
    if (factor.shape == Shape::plain) return placed(bl::Linear<double>(1));
    if (factor.shape == Shape::polynomial) return coded(bl::Polynomial<double>(factor.count));
    if (factor.shape == Shape::season) return placed(bl::Fourier<double>(factor.period, factor.count));
    const Extent& extent = table_.extent(factor.input);
    if (extent.sd() == 0 || extent.some_values.size() < 3)
      throw std::runtime_error(name + " has under 3 distinct values, too few for s()");
    const Index size = factor.count > 0 ? factor.count : in_product ? 8 : 20;
    return coded(spline_of(factor.input, size));
  }

  /// On even knots; or at quantiles, if a few far values would leave most rows in under a quarter of the pieces.
  [[nodiscard]] bl::BSpline<double> spline_of(std::size_t input, Index size) const {
    const Extent& extent = table_.extent(input);
    Eigen::VectorXd x = table_.sample(20'000).x.col(static_cast<Index>(input));
    std::sort(x.begin(), x.end());
    const Index tenth = x.size() / 10;
    if (4 * (x[x.size() - 1 - tenth] - x[tenth]) >= extent.greatest - extent.least)
      return bl::BSpline<double>::uniform(extent.least, extent.greatest, size, 3, bl::Extension::linear);
    x[0] = extent.least;
    x[x.size() - 1] = extent.greatest;
    return bl::BSpline<double>::quantile(x, size, 3, bl::Extension::linear);
  }

  Table& table_;
  Columns columns_;
  Formula formula_;
  bool has_constant_;
};

}  // namespace

Basis basis_of_formula(const Formula& formula, Table& table) { return Designer(formula, table).basis(); }

Basis line_or_levels(const Columns& columns, std::size_t input) {
  const Variable& variable = columns.inputs[input];
  if (!variable.has_levels()) return on_input(bl::Polynomial<double>(1), input, columns);
  return on_input(bl::Categorical<double>(variable.levels), input, columns);
}

Basis basis_of_flags(const Options& options, const Table& table) {
  const Columns columns = table.columns();
  if (options.spline || options.season || options.full_season || !options.plot.empty()) {
    if (columns.width() > 1) {
      throw std::runtime_error("--spline, --season, --full-season and --plot are for one input, but there are " +
                               std::to_string(columns.width()) + "; choose one with --inputs, or use --formula");
    }
    if (columns.inputs[0].has_levels())
      throw std::runtime_error("--spline, --season, --full-season and --plot need an input of numbers; use --formula");
  }
  if (const auto& knots = options.spline)
    return bl::BSpline<double>::uniform(knots->from, knots->to, Index{knots->pieces} + 3);

  std::vector<Index> numbers;
  std::vector<Basis> parts;
  for (std::size_t k = 0; k < columns.inputs.size(); ++k) {
    columns.inputs[k].has_levels() ? parts.push_back(line_or_levels(columns, k))
                                   : numbers.push_back(static_cast<Index>(k));
  }
  if (!numbers.empty()) {
    const Basis powers = bl::MultivariatePolynomial<double>(static_cast<Index>(numbers.size()), options.degree);
    parts.insert(parts.begin(), parts.empty() ? powers : bl::select_columns(powers, numbers, columns.width()));
  }
  if (const auto& season = options.season) parts.emplace_back(bl::Fourier<double>(season->period, season->harmonics));
  // The first row tells where the steps fall.
  if (const auto& season = options.full_season)
    parts.emplace_back(bl::Fourier<double>::season(season->period, season->steps, table.extent(0).first));
  return parts.size() == 1 ? parts[0] : bl::concat(parts);
}

}  // namespace fit_csv
