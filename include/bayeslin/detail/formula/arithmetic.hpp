// The arithmetic of a formula: expressions such as log(x + 1) and I(a / b), and their inverses.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "bayeslin/detail/formula/syntax.hpp"
#include "bayeslin/formula/table.hpp"

namespace bayeslin::detail::formula {

struct Function {
  const char* name;
  double (*value)(double);
  double (*inverse)(
      double);  // Null unless it always rises. A value that it cannot have goes to the nearest that it can.
};

/// Null unless `node` calls one.
inline const Function* function_of(const Node& node) {
  static constexpr std::array<Function, 10> all{{
      {"I", [](double x) { return x; }, [](double y) { return y; }},
      {"log", [](double x) { return std::log(x); }, [](double y) { return std::exp(y); }},
      {"log2", [](double x) { return std::log2(x); }, [](double y) { return std::exp2(y); }},
      {"log10", [](double x) { return std::log10(x); }, [](double y) { return std::pow(10.0, y); }},
      {"log1p", [](double x) { return std::log1p(x); }, [](double y) { return std::expm1(y); }},
      {"exp", [](double x) { return std::exp(x); }, [](double y) { return std::log((std::max)(y, 0.0)); }},
      {"sqrt", [](double x) { return std::sqrt(x); }, [](double y) { return y > 0 ? y * y : 0; }},
      {"abs", [](double x) { return std::abs(x); }, nullptr},
      {"sin", [](double x) { return std::sin(x); }, nullptr},
      {"cos", [](double x) { return std::cos(x); }, nullptr},
  }};
  for (const Function& function : all) {
    if (node.calls(function.name)) return &function;
  }
  return nullptr;
}

inline bool has_names(const Node& node) {
  bool found = false;
  for_each_name(node, [&](const Node& /*name*/) { found = true; });
  return found;
}

/// Makes a name that is no column a number, if it is "pi".
inline bool take_as_constant(Node& name) {
  if (name.word != "pi") return false;
  name.kind = Node::Kind::number;
  name.value = pi<double>;
  return true;
}

inline double operated(double a, char sign, double b) {
  return sign == '+' ? a + b : sign == '-' ? a - b : sign == '*' ? a * b : sign == '/' ? a / b : std::pow(a, b);
}

// NOLINTBEGIN(misc-no-recursion): `deepest` bounds it

/// Refuses what is not arithmetic. `text` is that of the formula.
inline void check_arithmetic(const std::string& text, const Node& node) {
  const bool is_call = node.kind == Node::Kind::call;
  if (is_call && function_of(node) == nullptr)
    refuse_at(text, node.place,
              "the functions are log, log2, log10, log1p, exp, sqrt, abs, sin, cos and I; and for a whole term, "
              "factor, relevel, poly, s and season");
  if (is_call && (node.children.size() != 1 || !node.children[0].keyword.empty()))
    refuse_at(text, node.place, node.word + "() takes one argument, with no name");
  if (node.kind == Node::Kind::text || node.kind == Node::Kind::dot || node.joins("|", "||") || node.joins(":", "%in%"))
    refuse_at(text, node.place, "a column, a number or arithmetic on them should be here");
  for (const Node& child : node.children) check_arithmetic(text, child);
}

/// Its value in each of so many rows. `column(name)` gives the values of a column.
template <class Columns>
List<double> values_of(const Node& node, Index rows, const Columns& column) {
  if (node.kind == Node::Kind::name) return column(node.word);
  if (node.kind == Node::Kind::number) return List<double>(rows, node.value);
  List<double> values = values_of(node.children[0], rows, column);
  const Function* function = function_of(node);
  for (double& value : values)
    value = function != nullptr ? function->value(value) : node.kind == Node::Kind::negation ? -value : value;
  for (std::size_t k = 1; k < node.children.size(); ++k) {
    const List<double> next = values_of(node.children[k], rows, column);
    for (Index i = 0; i < rows; ++i) values[i] = operated(values[i], node.children[k].sign[0], next[i]);
  }
  return values;
}

/// Of an expression that has no names.
inline double constant_of(const Node& node) {
  return values_of(node, 1, [](const std::string& /*name*/) { return List<double>(1); })[0];
}

/// The value of the column at which `node` is y. Nothing unless it names one column once, and always rises with it.
inline std::optional<double> inverse_of(const Node& node, double y) {
  if (node.kind == Node::Kind::name) return y;
  if (node.kind == Node::Kind::brackets) return inverse_of(node.children[0], y);
  if (const Function* function = function_of(node))
    return function->inverse != nullptr ? inverse_of(node.children[0], function->inverse(y)) : std::nullopt;
  if (node.kind != Node::Kind::chain || node.joins("^")) return std::nullopt;
  const Node* inner = nullptr;
  const bool adds = node.joins("+", "-");
  double constant = adds ? 0 : 1;
  for (const Node& child : node.children) {
    const char sign = !child.sign.empty() ? child.sign[0] : adds ? '+' : '*';
    if (has_names(child) && (inner != nullptr || sign == '-' || sign == '/')) return std::nullopt;
    has_names(child) ? static_cast<void>(inner = &child)
                     : static_cast<void>(constant = operated(constant, sign, constant_of(child)));
  }
  if (inner == nullptr || (!adds && !(constant > 0))) return std::nullopt;
  return inverse_of(*inner, adds ? y - constant : y / constant);
}

// NOLINTEND(misc-no-recursion)

}  // namespace bayeslin::detail::formula
