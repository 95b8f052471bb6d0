#include "model.hpp"

#include "advice.hpp"
#include "pictures.hpp"
#include "progress.hpp"
#include "sheet.hpp"
#include "shorthand.hpp"

namespace fit_csv {
namespace {

/// The header as a formula sees it.
struct Names {
  std::vector<std::string> named;
  std::vector<std::size_t> unnamed;  ///< Those that `.` would take if they had names.
};

Names names_of(const support::CsvReader& file, const bl::Formula& formula) {
  std::vector<std::string> header = file.header();
  for (const std::string& name : formula.names()) {
    if (file.has_column(name) && !support::same_letters(header[file.column(name)], name))
      header[file.column(name)] = name;
  }
  if (file.has_row_names() && header[0] == file.header()[0] && !formula.reads(header[0])) header[0].clear();
  Names names;
  for (std::size_t j = 0; j < header.size(); ++j)
    header[j].empty() ? names.unnamed.push_back(j) : names.named.push_back(header[j]);
  if (!formula.reads(".")) return {names.named, {}};
  if (header[0].empty()) {
    note("left out the first column, which holds the names of the rows");
    names.unnamed.erase(names.unnamed.begin());
  }
  return names;
}

bl::FormulaFit fitted(const bl::Formula& formula, const bl::Chunks& rows, const Options& options) {
  const bl::StdDev noise{options.noise_sd.value_or(1)};
  const bl::StdDev spread{options.prior_sd};
  if (options.model == "regression") return options.shrink ? formula.shrunk().fit(rows) : formula.fit(rows);
  if (options.model == "mle")
    return formula.fit(rows, [](const bl::Design& design) { return bl::MleRegression(design.basis()); });
  if (options.model == "map")
    return formula.shrunk().fit(
        rows, [&](const bl::Design& design) { return bl::MapRegression(design.basis(), design.prior(spread), noise); });
  if (options.model == "bayes")
    return formula.shrunk().fit(rows, [&](const bl::Design& design) {
      return bl::BayesianRegression(design.basis(), design.prior(spread), noise);
    });
  return formula.shrunk().fit(rows, [&](const bl::Design& design) {
    const bl::EvidenceRegression evidence(design.basis(), bl::Design::shrinkage());
    return options.noise_sd ? evidence.with_fixed_noise(noise) : evidence;
  });
}

/// With no noise in the formula, only a sample of a long file is examined. That has a fit of its own.
std::vector<std::string> examined(const bl::Formula& formula, const bl::FormulaFit& fit, const Sheet& sheet,
                                  const Options& options) {
  constexpr Index most = 20'000;
  const bl::Table rows = sheet.sample(fit.has_noise_terms() ? sheet.rows() : most);
  if (rows.rows() == sheet.rows()) return warnings_of(fit, rows, "");
  try {
    const auto whole = [&rows](const std::function<void(const bl::Table&)>& use) { use(rows); };
    return warnings_of(fitted(formula, whole, options), rows,
                       " (in a sample of " + std::to_string(rows.rows()) + " rows)");
  } catch (const bl::Refusal& refusal) {
    return {"the residuals were not examined, since a sample of the rows could not be fitted: " + refusal.cause()};
  }
}

}  // namespace

Model fit_file(const Options& options, const std::string& picture) {
  support::CsvReader file(options.file, options.format);
  file.read_header(asked_columns(options));
  const bl::Formula plain(plain_formula_of(options, file));
  const Names names = names_of(file, plain);
  const bl::Formula first = plain.on_columns(names.named);
  const Sheet sheet(file, first.columns(), names.unnamed);
  std::vector<std::string> inputs;
  for (const std::vector<std::string>& term : first.terms()) inputs.push_back(term[0]);
  const bl::Formula formula = bl::Formula(formula_of(options, file, inputs, sheet.sample(0))).on_columns(names.named);

  Model model{fitted(
      formula, [&sheet](const std::function<void(const bl::Table&)>& use) { sheet.for_each_chunk(use); }, options)};
  for (const std::string& text : model.fit.notes()) note(text);
  model.warnings = examined(formula, model.fit, sheet, options);
  for (const std::string& text : advice_on_the_model(model.fit, options)) model.warnings.push_back(text);
  if (!picture.empty()) draw(model.fit, sheet, options, picture);
  return model;
}

}  // namespace fit_csv
