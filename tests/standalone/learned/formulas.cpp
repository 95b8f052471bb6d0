// Random formulas, whole or damaged. Each is refused with a message, or has a fit that the order of the rows does not
// change.
#include <array>
#include <bayeslin/formula.hpp>

#include "trial.hpp"

namespace learned {
namespace {

template <std::size_t Count>
std::string one_of(Draws& draws, const std::array<const char*, Count>& choices) {
  return choices.at(static_cast<std::size_t>(draws.seeded.below(Count)));
}

std::string some_terms(Draws& draws, Index depth) {  // NOLINT(misc-no-recursion): it stops at depth 0
  static constexpr std::array atoms{"a",
                                    "b",
                                    "g",
                                    "h",
                                    "`a`",
                                    "factor(k)",
                                    "log(a)",
                                    "I(a^2)",
                                    "I(-b / (1 + a))",
                                    "poly(b, 2)",
                                    "s(a, 5)",
                                    "season(b, 3, 1)",
                                    "relevel(g, 'q')",
                                    "."};
  if (depth == 0) return one_of(draws, atoms);
  std::string text = some_terms(draws, draws.seeded.below(depth));
  text += one_of(draws, std::array{" + ", " + ", " + ", " - ", ":", " * ", " * ", " / ", " %in% "});
  text += some_terms(draws, draws.seeded.below(depth));
  return draws.seeded.below(3) > 0 ? text : "(" + text + (draws.seeded.below(4) == 0 ? ")^2" : ")");
}

std::string some_formula(Draws& draws) {
  static constexpr std::array extras{"", "", "", "", " - 1", " + offset(b)", " + weights(a)", " + known(a)"};
  static constexpr std::array junk{"(",   ")",       "`",         "\"",    ",",    "|",    "||",   "~",
                                   "^",   "-",       "=",         "1e",    ".",    "0",    "9999", "I(",
                                   "s()", "serial(", "varying(a", "(a | ", "x = ", "\xC3", "\n"};
  std::string text = "y ~ " + some_terms(draws, draws.seeded.below(3));
  text += one_of(draws, extras);
  for (Index blows = draws.seeded.below(3) == 0 ? 1 + draws.seeded.below(3) : 0; blows > 0 && !text.empty(); --blows) {
    const auto place = static_cast<std::size_t>(draws.seeded.below(static_cast<Index>(text.size())));
    const auto length = static_cast<std::size_t>(draws.seeded.below(3));
    text.replace(place, length, draws.seeded.below(4) > 0 ? one_of(draws, junk) : "");
  }
  return text;
}

bl::Table table_of(const MatrixXd& values) {
  std::vector<std::string> g;
  std::vector<bool> h;
  for (Index i = 0; i < values.rows(); ++i) {
    g.emplace_back(values(i, 2) < 1 ? "p" : values(i, 2) < 2 ? "q" : "r");
    h.push_back(values(i, 3) < 1.5);
  }
  bl::Table table;
  table.add("a", VectorXd(values.col(0).array() + 1)).add("b", values.col(1)).add("g", g).add("h", h);
  table.add("k", VectorXd((values.col(4) / 1.5).array().floor()))
      .add("y", VectorXd(values.col(5).array() + values.col(0).array().sin()));
  return table;
}

}  // namespace

Verdict fit_a_formula(Draws& draws, bool plant) {
  const std::string text = some_formula(draws);
  draws.text << ", " << text;
  const MatrixXd values = draws.seeded.uniform(300, 6, 0, 3);
  const bl::Table table = table_of(values);
  std::optional<bl::FormulaFit> fit;
  try {
    const bl::Formula formula(text);
    if (formula.on_columns(table.names()).terms().size() > 8) return {0, true};
    fit = formula.fit(table);
  } catch (const bl::Refusal&) {
    return {0, true};
  }
  const auto curve = [&](const bl::FormulaFit& of) {
    const bl::Prediction<double> prediction = of.predict(table);
    return Curve{prediction.mean(), prediction.standard_error()};
  };
  const bl::FormulaFit reversed = bl::Formula(text).fit(table_of(values.colwise().reverse()));
  // R's coding of a product whose lower terms are missing depends on the reference level, which the order decides.
  const bool same_span =
      reversed.coefficient_names() == fit->coefficient_names() || text.find_first_of(":-%/") == text.npos;
  return {same_span ? distance(planted(curve(reversed), plant), curve(*fit)) / 0.05 : 0, !same_span};
}

}  // namespace learned
