#include "advice.hpp"

namespace fit_csv {
namespace {

using bayeslin::Finding;
using Refused = bayeslin::Refusal::Kind;

std::string advice_on(const Finding& found, const std::vector<std::string>& inputs) {
  using Found = Finding::Kind;
  const auto name = [&](Eigen::Index k) { return inputs.at(static_cast<std::size_t>(k)); };
  if (found.kind == Found::missed_curve) return "Give the formula more freedom, as with s().";
  if (found.kind == Found::misstated_noise)
    return "Check the --noise-sd or the uncertainties that were given; --noise known COLUMN excess learns the rest.";
  if (found.is_modelled) return "That is what --noise leaves.";
  if (found.kind == Found::uneven_slopes)
    return "Add " + name(found.place) + " after --noise grouped " + name(found.groups) + ".";
  if (found.kind == Found::serial_correlation) {
    return found.groups >= 0
               ? "Use --noise serial TIME " + name(found.groups) + " too."
               : "Use --noise serial TIME if the rows are in time, or --noise grouped GROUP if they come in groups.";
  }
  if (found.kind == Found::uneven_variance)
    return std::string("Use --noise varying") + (found.is_along_an_input() ? ", or give it that column." : ".");
  return found.kind == Found::outlier ? "If such rows are to be expected, use --noise robust." : "Use --noise robust.";
}

/// A formula words its own refusals in its notation, which needs no translation.
bool is_of_a_formula(const bayeslin::Refusal& refusal) { return refusal.function().rfind("Formula", 0) == 0; }

std::string remedy_for(Refused kind, const Options& options) {
  if (kind == Refused::out_of_range) return "rescale the data";
  if (kind == Refused::too_large) return "use fewer terms or groups";
  if (!options.noises.empty())
    return kind == Refused::too_few_rows ? "add rows, or leave out --noise" : "leave out --noise, or choose another";
  if (kind == Refused::ties || kind == Refused::bad_value) return "check the rows, and any noise in the formula";
  if (kind == Refused::exact_fit) return "give the noise with --noise-sd";
  if (options.model == "map" || options.model == "bayes")
    return "add rows, use fewer terms, or give a smaller --prior-sd";
  if (options.model == "evidence") return "add rows, or use --model bayes with --prior-sd and --noise-sd";
  return "add rows, use fewer terms, or fit with --shrink; or under even noise, with --model evidence and --noise-sd";
}

}  // namespace

std::vector<std::string> warnings_of(const bayeslin::FormulaFit& fit, const bayeslin::Table& rows,
                                     const std::string& where) {
  const std::vector<std::string> inputs = fit.input_names();
  std::vector<std::string> warnings;
  for (const Finding& found : bayeslin::diagnose(fit, rows).findings()) {
    std::string place = found.is_along_an_input() ? inputs.at(static_cast<std::size_t>(found.place)) : "";
    if (found.kind == Finding::Kind::outlier) place = 'L' + rows.place_of(found.place).substr(1);
    warnings.push_back("warning" + where + ": " + found.description(place) + " " + advice_on(found, inputs));
  }
  return warnings;
}

std::vector<std::string> advice_on_the_model(const bayeslin::FormulaFit& fit, const Options& options) {
  constexpr double few_rows = 30;
  if (options.model != "evidence" || options.noise_sd) return {};
  const bool pruned = fit.standard_errors().minCoeff() == 0;
  if (!pruned && fit.count() - fit.effective_parameters() >= few_rows) return {};
  return {std::string(pruned ? "this model pruned a coefficient" : "there are few rows") +
          ", so its intervals may be too narrow; without --model they allow for all that is unknown"};
}

bool is_a_mistake(const bayeslin::Refusal& refusal) {
  return is_of_a_formula(refusal) && refusal.kind() == Refused::bad_shape;
}

std::string message_of(const bayeslin::Refusal& refusal, const Options& options) {
  if (!is_of_a_formula(refusal)) return refusal.cause() + "; " + remedy_for(refusal.kind(), options);
  return refusal.remedy().empty() ? refusal.cause() : refusal.cause() + "; " + refusal.remedy();
}

}  // namespace fit_csv
