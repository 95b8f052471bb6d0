// Reads the calls of a formula: their arguments, and the factor that each makes.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>

#include "bayeslin/detail/formula/plan.hpp"

namespace bayeslin::detail::formula {

/// The arguments of a call, matched to its parameters by name and then by position, as in R.
class Arguments {
 public:
  /// @param usage how the call is written. The first `needed` of the `parameters` must be given.
  Arguments(const std::string& text, const Node& call, std::initializer_list<const char*> parameters, Index needed,
            const char* usage)
      : text_(text), given_(static_cast<Index>(parameters.size())) {
    for (const bool named : {true, false}) {
      for (const Node& argument : call.children) {
        if (argument.keyword.empty() == named) continue;
        const Index k = named ? std::find(parameters.begin(), parameters.end(), argument.keyword) - parameters.begin()
                              : std::find(given_.begin(), given_.end(), nullptr) - given_.begin();
        if (k == given_.size() || given_[k] != nullptr) refuse_at(text, argument.place, join({"write ", usage}));
        given_[k] = &argument;
      }
    }
    if (std::count(given_.begin(), given_.begin() + needed, nullptr) > 0)
      refuse_at(text, call.place, join({"write ", usage}));
  }

  [[nodiscard]] bool has(Index k) const { return given_[k] != nullptr; }
  [[nodiscard]] const Node& operator[](Index k) const { return *given_[k]; }

  [[nodiscard]] double number(Index k, bool positive = true) const {
    check_arithmetic(text_, *given_[k]);
    const double value = has_names(*given_[k]) ? infinity<double>() : constant_of(*given_[k]);
    if (!is_finite(value) || (positive && value <= 0))
      refuse_at(text_, given_[k]->place, positive ? "a positive number should be here" : "a number should be here");
    return value;
  }

  [[nodiscard]] Index whole_number(Index k, Index least, Index most) const {
    return whole_number(text_, *given_[k], least, most);
  }

  static Index whole_number(const std::string& text, const Node& node, Index least, Index most) {
    if (!is_whole(node, least, most))
      refuse_at(text, node.place, join({"a whole number from ", least, " to ", most, " should be here"}));
    return static_cast<Index>(node.value);
  }

  static bool is_whole(const Node& node, Index least, Index most) {
    return node.kind == Node::Kind::number && node.value >= static_cast<double>(least) &&
           node.value <= static_cast<double>(most) && node.value == std::floor(node.value);
  }

  /// False if it is not given.
  [[nodiscard]] bool truth(Index k) const {
    if (has(k) && given_[k]->word != "TRUE" && given_[k]->word != "FALSE")
      refuse_at(text_, given_[k]->place, "TRUE or FALSE should be here");
    return has(k) && given_[k]->word == "TRUE";
  }

 private:
  const std::string& text_;
  List<const Node*> given_;
};

inline Quantity number_of(const std::string& text, const Node& node) {
  check_arithmetic(text, node);
  return {node};
}

/// The same, but it must differ between rows.
inline Quantity input_of(const std::string& text, const Node& node) {
  if (!has_names(node)) refuse_at(text, node.place, "a column should be here");
  return number_of(text, node);
}

inline bool makes_levels(const Node& node) {
  return node.calls("factor") || node.calls("as.factor") || node.calls("relevel");
}

/// g, factor(g), or relevel(factor(g), "b").
inline Quantity levels_of(const std::string& text,
                          const Node& node) {  // NOLINT(misc-no-recursion): `deepest` bounds it
  if (node.kind == Node::Kind::name) return {node, Quantity::Use::levels};
  if (!makes_levels(node)) refuse_at(text, node.place, "a column should be here");
  if (!node.calls("relevel")) return levels_of(text, Arguments(text, node, {"x"}, 1, "factor(column)")[0]);
  const Arguments given(text, node, {"x", "ref"}, 2, "relevel(column, \"level\")");
  if (given[1].kind != Node::Kind::text)
    refuse_at(text, given[1].place, "the reference level should be here, in quotes");
  Quantity levels = levels_of(text, given[0]);
  levels.reference = given[1].word;
  return levels;
}

inline Factor polynomial_of(const std::string& text, const Node& call) {
  constexpr Index most = 30;
  Factor factor{Factor::Shape::powers};
  Node rest{call.kind, call.word, call.place};
  for (const Node& argument : call.children)
    argument.keyword.empty() && has_names(argument) ? factor.of.push_back(input_of(text, argument))
                                                    : rest.children.push_back(argument);
  const char* usage = "poly(column, degree), or poly(a, b, degree = 2)";
  const Arguments given(text, rest, {"degree", "raw"}, 1, usage);
  if (factor.of.empty()) refuse_at(text, call.place, join({"write ", usage}));
  factor.count = given.whole_number(0, 1, most);
  factor.says_raw = given.truth(1);
  if (given.has(1) && !factor.says_raw)
    refuse_at(text, given[1].place, "the powers are always raw, and need no centring; leave this out");
  return factor;
}

inline Factor spline_of(const std::string& text, const Node& call) {
  const char* usage =
      "s(column), s(column, functions) or s(column, functions, from = 0, to = 1), and a surface as s(a) * s(b)";
  const Arguments given(text, call, {"x", "k", "from", "to"}, 1, usage);
  if (given.has(2) != given.has(3) || (given.has(1) && has_names(given[1])))
    refuse_at(text, call.place, join({"write ", usage}));
  Factor factor{
      Factor::Shape::spline, {1, input_of(text, given[0])}, given.has(1) ? given.whole_number(1, 4, max_features) : 0};
  if (!given.has(2)) return factor;
  factor.of[0].least = given.number(2, false);
  factor.of[0].most = given.number(3, false);
  if (factor.of[0].least >= factor.of[0].most) refuse_at(text, given[3].place, "this should be above `from`");
  return factor;
}

inline Factor season_of(const std::string& text, const Node& call) {
  const char* usage = "season(column, period, harmonics), or season(column, period, steps = 12)";
  const Arguments given(text, call, {"x", "period", "harmonics", "steps"}, 2, usage);
  if (given.has(2) == given.has(3)) refuse_at(text, call.place, join({"write ", usage}));
  return {given.has(2) ? Factor::Shape::season : Factor::Shape::steps,
          {1, input_of(text, given[0])},
          given.has(2) ? given.whole_number(2, 1, max_features / 2) : given.whole_number(3, 2, max_features),
          given.number(1)};
}

/// Of a name or a call.
inline Factor factor_of(const std::string& text, const Node& node) {
  if (node.kind == Node::Kind::name) return {Factor::Shape::plain, {1, {node, Quantity::Use::either}}};
  if (makes_levels(node)) return {Factor::Shape::plain, {1, levels_of(text, node)}};
  if (node.calls("poly") || node.calls("polym")) return polynomial_of(text, node);
  if (node.calls("s")) return spline_of(text, node);
  if (node.calls("season")) return season_of(text, node);
  const Quantity whole = input_of(text, node);
  // A power stays tied to its input, so that it loses no digits to a far origin, and counts in a slope.
  const Node& inside = node.children[0];
  const bool is_power = node.calls("I") && inside.joins("^") && Arguments::is_whole(inside.children[1], 2, 30);
  if (!is_power) return {Factor::Shape::plain, {1, whole}};
  return {Factor::Shape::power, {1, {inside.children[0]}}, static_cast<Index>(inside.children[1].value)};
}

}  // namespace bayeslin::detail::formula
