#include "shorthand.hpp"

#include <bayeslin/formula.hpp>
#include <set>

namespace fit_csv {
namespace {

using bayeslin::Formula;
using support::cited;
using support::digits_of;

/// A word of --noise may be a number, or an expression such as log(dose) or plot/row.
bool may_be_more_than_a_name(const std::string& word) {
  return word.find_first_of("(/:") != word.npos || !std::isnan(support::parse_number(word));
}

std::string joined(const std::vector<std::string>& words, std::size_t first, const char* between) {
  std::string text;
  for (std::size_t k = first; k < words.size(); ++k) text += (k > first ? between : "") + words[k];
  return text;
}

std::vector<std::string> quoted(std::vector<std::string> names) {
  for (std::string& name : names) name = Formula::quoted(name);
  return names;
}

std::string term_of(const NoiseFlag& flag, const support::CsvReader& file) {
  std::vector<std::string> words = flag.words;
  for (std::string& word : words)
    word = may_be_more_than_a_name(word) && !file.has_column(word) ? word : Formula::quoted(word);
  if (flag.kind == "grouped") return "(" + (words.size() > 1 ? joined(words, 1, " + ") : "1") + " | " + words[0] + ")";
  if (flag.kind == "serial") return "serial(" + joined(words, 0, " | ") + ")";
  if (flag.kind == "known") return "known(" + words[0] + (flag.has_excess ? ", excess = TRUE)" : ")");
  if (flag.kind == "input") return "uncertain(" + joined(words, 0, ", ") + ")";
  return flag.kind + "(" + joined(words, 0, " + ") + ")";
}

std::string with_noise(std::string formula, const Options& options, const support::CsvReader& file) {
  for (const NoiseFlag& flag : options.noises) formula += " + " + term_of(flag, file);
  return options.weights.empty() ? formula : formula + " + weights(" + Formula::quoted(options.weights) + ")";
}

/// The terms of --spline, --season or --full-season.
std::string of_one_input(const Options& options, const std::string& x) {
  if (const auto& knots = options.spline)
    return "s(" + x + ", " + std::to_string(Eigen::Index{knots->pieces} + 3) + ", from = " + digits_of(knots->from) +
           ", to = " + digits_of(knots->to) + ")";
  const Season& season = options.season ? *options.season : *options.full_season;
  return "season(" + x + ", " + digits_of(season.period) + (options.season ? ", " : ", steps = ") +
         std::to_string(season.count) + ")";
}

}  // namespace

std::vector<std::string> asked_columns(const Options& options) {
  std::vector<std::string> names = options.formula.empty() ? options.inputs : Formula(options.formula).names();
  names.insert(names.end(), {options.target, options.weights});
  for (const NoiseFlag& flag : options.noises)
    std::remove_copy_if(flag.words.begin(), flag.words.end(), std::back_inserter(names), may_be_more_than_a_name);
  std::set<std::string> each(names.begin(), names.end());
  each.erase("");
  return {each.begin(), each.end()};
}

std::string plain_formula_of(const Options& options, const support::CsvReader& file) {
  if (!options.weights.empty()) static_cast<void>(file.column(options.weights));
  if (!options.formula.empty()) return with_noise(options.formula, options, file);
  const std::size_t target = file.column(options.target);
  std::set<std::size_t> used;
  for (const std::string& name : options.inputs) {
    if (file.column(name) == target)
      file.refuse_header(cited(name) + " is the --target, so it cannot be among the --inputs");
    if (!used.insert(file.column(name)).second) file.refuse_header("--inputs repeats " + cited(name));
  }
  return with_noise(
      Formula::quoted(options.target) + " ~ " + (used.empty() ? "." : joined(quoted(options.inputs), 0, " + ")),
      options, file);
}

std::string formula_of(const Options& options, const support::CsvReader& file, const std::vector<std::string>& inputs,
                       const bayeslin::Table& table) {
  if (options.formula.empty() && inputs.empty())
    file.refuse_header("no column is left to be an input; check --separator and --skip");
  const bool of_one = options.spline || options.season || options.full_season;
  if (!of_one && options.degree == 1) return plain_formula_of(options, file);
  std::vector<std::string> numbers;
  std::vector<std::string> terms;
  for (const std::string& name : inputs) {
    const bayeslin::Table::Kind kind = table.column(name).kind;
    (kind == bayeslin::Table::Kind::text || kind == bayeslin::Table::Kind::boolean ? terms : numbers)
        .push_back(Formula::quoted(name));
  }
  if (of_one && inputs.size() > 1)
    throw std::runtime_error("--spline, --season and --full-season are for one input, but there are " +
                             std::to_string(inputs.size()) + "; choose one with --inputs, or use --formula");
  if (of_one && numbers.empty())
    throw std::runtime_error("--spline, --season and --full-season need an input of numbers; use --formula");
  const std::string degree = (numbers.size() > 1 ? ", degree = " : ", ") + std::to_string(options.degree);
  terms.insert(terms.begin(), options.spline                           ? "0"
                              : numbers.empty() || options.degree == 0 ? "1"
                              : options.degree == 1                    ? numbers[0]
                                                    : "poly(" + joined(numbers, 0, ", ") + degree + ")");
  if (of_one) terms.push_back(of_one_input(options, numbers[0]));
  return with_noise(Formula::quoted(options.target) + " ~ " + joined(terms, 0, " + "), options, file);
}

}  // namespace fit_csv
