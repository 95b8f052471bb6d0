// The model that --formula chooses.
#include <bayeslin/inference/diagnose.hpp>

#include "choice.hpp"
#include "model.hpp"
#include "noise.hpp"
#include "pictures.hpp"

namespace fit_csv {
namespace {

using Regression = bl::Regression<Basis>;

/// The most rows whose residuals are examined, unless the noise has needed them all.
constexpr Index most_examined = 20'000;

Regression model_of(const Basis& basis, const Options& options) {
  return options.shrink ? Regression(basis, bl::Prior<double>::standardized()) : Regression(basis);
}

Basis without(const Basis& basis, const std::vector<Index>& gone) {
  std::vector<Index> kept;
  for (Index j = 0; j < basis.size(); ++j) {
    if (!std::binary_search(gone.begin(), gone.end(), j)) kept.push_back(j);
  }
  if (kept.empty()) throw std::runtime_error("every term of the formula is 0 in these rows");
  return gone.empty() ? basis : bl::select_features(basis, kept);
}

void report_dependent(const Basis& basis, const std::vector<Index>& gone, const Table& table) {
  const std::vector<std::string> names = basis.feature_names(table.columns().labels());
  std::string list;
  for (std::size_t k = 0; k < gone.size() && k <= 20; ++k)
    list += " " + (k < 20 ? support::cited(names[static_cast<std::size_t>(gone[k])]) : "...");
  note("left out what is a combination of the terms before it:" + list +
       (basis.size() > table.count() ? "; with more coefficients than rows, try --shrink" : ""));
}

/// What to do about a fit that the library has refused, in terms of flags.
std::string remedy_for(const bl::Refusal& refusal, const Options& options) {
  if (refusal.kind() == bl::Refusal::Kind::out_of_range) return "rescale the data";
  const bool few = refusal.kind() == bl::Refusal::Kind::too_few_rows;
  if (!options.noises.empty() && refusal.kind() != bl::Refusal::Kind::too_large)
    return few ? "add rows, or leave out --noise" : "leave out --noise, or choose another";
  return few ? "add rows, or use fewer terms" : "use fewer terms";
}

/// What is amiss with `fit`, whose rows are `rows`.
std::vector<std::string> warnings_of(const FormulaFit& fit, const Rows& rows, const Table& table, const Noise& noise) {
  const auto found = bl::diagnose(fit, rows.x, rows.y, rows.weights);
  const std::string sample =
      rows.y.size() < table.count() ? " (in a sample of " + std::to_string(rows.y.size()) + " rows)" : "";
  const Columns columns = table.columns();
  std::vector<std::string> warnings;
  for (const bl::Finding& finding : found.findings()) {
    std::string place;
    if (finding.is_along_an_input()) place = columns.labels().at(static_cast<std::size_t>(finding.place));
    if (finding.kind == bl::Finding::Kind::outlier)
      place = "Line " + std::to_string(static_cast<std::size_t>(rows.lines[finding.place]));
    warnings.push_back("warning" + sample + ": " + finding.description(place) + " " +
                       noise.advice_on(finding, columns));
  }
  return warnings;
}

Model fit_and_check(const Formula& formula, Table& table, const Noise& noise, const Options& options) try {
  Basis basis = basis_of_formula(formula, table);
  bl::Statistics<double> sums = sum_rows(basis, table);
  if (const std::vector<Index> gone = model_of(basis, options).dependent_features(sums); !gone.empty()) {
    report_dependent(basis, gone, table);
    basis = without(basis, gone);
    sums = sum_rows(basis, table);
  }
  const Regression model = model_of(basis, options);
  const bool white = noise.is_white();
  const Rows rows = table.sample(white ? most_examined : table.count());
  noise.check_times(rows.x);
  const FormulaFit fit =
      white ? model.fit(sums) : noise.added_to(model, table.columns()).fit(rows.x, rows.y, rows.weights);
  Model result{table.columns(), fit, {}, options.formula};
  if (fit.degrees_of_freedom() <= 0) return result;
  if (rows.y.size() == table.count()) {
    result.warnings = warnings_of(fit, rows, table, noise);
  } else {  // The sample has a fit of its own, in which a rare level may be missing.
    const Basis seen = without(basis, model.dependent_features(model.statistics(rows.x, rows.y, rows.weights)));
    result.warnings = warnings_of(model_of(seen, options).fit(rows.x, rows.y, rows.weights), rows, table, noise);
  }
  return result;
} catch (const bl::Refusal& refusal) {
  throw std::runtime_error(refusal.cause() + "; " + remedy_for(refusal, options));
}

}  // namespace

Model fit_by_formula(const Options& options, const std::string& picture) {
  support::CsvReader file(options.file, options.format);
  std::vector<std::string> groups;  // Of the --noise flags.
  for (const NoiseFlag& flag : options.noises) {
    if (flag.kind == "grouped") groups.push_back(flag.columns[0]);
  }
  std::optional<Others> others;
  const auto find = [&](const std::string& name) { return file.header()[file.column(name)]; };
  const auto dot = [&](const std::string& target) {
    std::vector<std::string> taken = groups;
    taken.insert(taken.end(), {target, options.weights});
    if (!others) others = other_columns(file, taken);
    return others->names;
  };
  const Formula formula = parse_formula(options.formula, {find, dot});
  const auto is_spline = [](const Factor& factor) { return factor.shape == Factor::Shape::spline; };
  if (options.shrink && std::any_of(formula.factors.begin(), formula.factors.end(), is_spline))
    throw FormulaError("--shrink would replace the prior that makes s() smooth; use one or the other");

  Columns columns{formula.target, formula.inputs, options.weights};
  const Noise noise(options.noises, file, columns);
  Table table(file, columns, options, others ? others->unnamed : std::vector<std::size_t>());
  table.store();
  check_levels(table);
  columns = table.columns();
  for (const Term& term : formula.terms) {
    const Variable& input = columns.inputs[formula.factors[term[0]].input];
    const auto is_it = [&](const std::string& group) { return input.column == find(group); };
    if (term.size() == 1 && input.has_levels() && std::any_of(groups.begin(), groups.end(), is_it))
      throw FormulaError(support::cited(input.column) +
                         " cannot be both a term and the groups of --noise; leave it out of the formula");
  }
  Model model = fit_and_check(formula, table, noise, options);
  if (!picture.empty()) draw_terms(model, formula, table, options.level, picture);
  return model;
}

}  // namespace fit_csv
