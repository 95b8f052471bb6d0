// The model that --target and its companions choose.
#include "choice.hpp"
#include "model.hpp"
#include "pictures.hpp"

namespace fit_csv {
namespace {

using Prior = bl::Prior<double>;
using Refused = bl::Refusal::Kind;
using support::cited;

bool has_categories(const std::vector<Variable>& inputs) {
  return std::any_of(inputs.begin(), inputs.end(), [](const Variable& input) { return input.has_levels(); });
}

/// The prior of `--prior-sd`.
Prior given_prior(const Options& options) {
  const bl::StdDev sd{options.prior_sd};
  return options.spline ? Prior::differences(2, sd) : Prior::isotropic(sd).with_flat_intercept();
}

/// The prior whose scale the evidence learns. The units and the origin of a column change nothing.
Prior prior_shape(const Table& table, Index features, const Options& options) {
  const std::vector<Variable> inputs = table.columns().inputs;
  if (options.spline) return Prior::differences(2);
  if (options.degree > 1 || has_categories(inputs)) return Prior::standardized();

  // The features are the intercept, the inputs (at degree 1) and any waves. Only the inputs have units to take out.
  std::vector<bl::Spread> spreads(static_cast<std::size_t>(features), bl::StdDev{1});
  for (std::size_t j = 0; options.degree == 1 && j < inputs.size(); ++j) {
    if (const double sd = table.extent(j).sd(); sd > 0) spreads[j + 1] = bl::StdDev{1 / sd};
  }
  return Prior::diagonal(spreads).with_flat_intercept();
}

/// What to do, in terms of flags, about a fit that the library has refused.
std::string remedy(Refused kind, const Options& options) {
  if (kind == Refused::out_of_range) return "rescale the data";
  if (kind == Refused::exact_fit) return "give the noise with --noise-sd";
  if (options.model == "mle") {
    if (!options.season || kind != Refused::dependent_wave) return "use fewer features, or --model evidence";
    return "use fewer harmonics, or --model evidence. If the input moves in equal steps, such as the 12 months of a "
           "year, --full-season PERIOD STEPS in place of --season gives all the waves that they can show";
  }
  if (options.spline) return "add rows, at other values of the input";
  if (options.model == "evidence") return "add rows, or use --model bayes with --prior-sd and --noise-sd";
  return "use fewer features, or a smaller --prior-sd";
}

AnyFit fit_on(const Basis& basis, Table& table, const Options& options) {
  const bl::Statistics<double> sums = sum_rows(basis, table);
  const bl::StdDev noise{options.noise_sd.value_or(1)};
  try {
    if (options.model == "mle") return bl::MleRegression(basis).fit(sums);
    if (options.model == "map") return bl::MapRegression(basis, given_prior(options), noise).fit(sums);
    if (options.model == "bayes") return bl::BayesianRegression(basis, given_prior(options), noise).fit(sums);
    const bl::EvidenceRegression evidence(basis, prior_shape(table, basis.size(), options));
    return (options.noise_sd ? evidence.with_fixed_noise(noise) : evidence).fit(sums);
  } catch (const bl::Refusal& refusal) {
    std::string message = refusal.cause() + "; " + remedy(refusal.kind(), options);
    if (refusal.kind() == Refused::dependent_feature ||
        refusal.kind() == Refused::dependent_wave) {  // The library numbers them.
      message += "\nThe features are:";
      int j = 0;
      for (const std::string& name : basis.feature_names(table.columns().labels())) {
        message += "\n  " + std::to_string(j++) + ": " + cited(name);
      }
    }
    throw std::runtime_error(message);
  }
}

/// The evidence takes what it learns as known, which is where its intervals fall short.
std::vector<std::string> advice_on(const bl::EvidenceFit<Basis>& fit) {
  constexpr double few_rows = 30;
  const bool pruned = fit.standard_errors().minCoeff() == 0;
  if (!pruned && fit.count() - fit.effective_parameters() >= few_rows) return {};
  return {std::string(pruned ? "this model pruned a coefficient" : "there are few rows") +
          ", so its intervals may be too narrow; those of --formula 'TARGET ~ .' allow for all that is unknown"};
}

}  // namespace

Model fit_by_flags(const Options& options, const std::string& picture) {
  support::CsvReader file(options.file, options.format);
  const std::size_t target = file.column(options.target);
  Others inputs =
      options.inputs.empty() ? other_columns(file, {options.target, options.weights}) : Others{options.inputs, {}};
  if (inputs.names.empty()) file.refuse_header("no column is left to be an input; check --separator and --skip");
  Columns columns{{options.target}, {}, options.weights};
  std::vector<bool> used(file.header().size());
  for (const std::string& name : inputs.names) {
    const std::size_t j = file.column(name);
    if (j == target) file.refuse_header(cited(name) + " is the --target, so it cannot be among the --inputs");
    if (used[j]) file.refuse_header("--inputs repeats " + cited(name));
    used[j] = true;
    columns.inputs.push_back({name});
  }

  Table table(file, columns, options, std::move(inputs.unnamed));
  if (has_categories(table.columns().inputs) || !picture.empty()) table.store();
  check_levels(table);
  const AnyFit fit = fit_on(basis_of_flags(options, table), table, options);
  Model model{table.columns(), fit, options.spline, ""};
  const auto* evidence = std::get_if<bl::EvidenceFit<Basis>>(&fit);
  if (evidence != nullptr && !options.noise_sd) model.warnings = advice_on(*evidence);
  if (!picture.empty()) draw_curve(model, table, options.level, picture);
  return model;
}

}  // namespace fit_csv
