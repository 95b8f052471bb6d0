// The text of a formula as a tree, by the part of R's grammar that formulas use.
#pragma once

#include <algorithm>
#include <array>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/list.hpp"

namespace bayeslin::detail::formula {

inline constexpr int deepest = 32;

struct Node {
  enum class Kind {
    name,
    number,
    text,  // In quotes.
    dot,
    call,
    brackets,
    negation,
    chain,  // Operands of one precedence, however many, so that a long sum makes no deep tree.
  };

  Kind kind = Kind::name;
  std::string word{};
  std::size_t place = 0;  // In the text.
  std::vector<Node> children{};
  double value = 0;
  std::string sign{};     // The operator before it in its chain.
  std::string keyword{};  // Its name as an argument.

  [[nodiscard]] bool calls(const char* function) const { return kind == Kind::call && word == function; }
  /// Whether it is a chain in which the second operand has one of these signs.
  [[nodiscard]] bool joins(const char* sign_a, const char* sign_b = "") const {
    return kind == Kind::chain && (children[1].sign == sign_a || children[1].sign == sign_b);
  }
};

/// Text as it stands in a message: in quotes, on one line, and short.
inline std::string cited(const std::string& text) {
  std::string shown = text.substr(0, 60);
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return "'" + shown + (text.size() > 60 ? "...'" : "'");
}

/// The number that is the whole of `text`, in any locale.
inline std::optional<double> number_in(const std::string& text) {
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  double value = 0;
  return in >> value && in.eof() && is_finite(value) ? std::optional(value) : std::nullopt;
}

/// Digits that read back as `value`.
inline std::string digits_of(double value) {
  for (int digits = 15;; ++digits) {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out.precision(digits);
    out << (value == 0 ? 0 : value);
    if (digits == 17 || number_in(out.str()) == value) return out.str();
  }
}

/// Shows the text, with a mark under the place.
[[noreturn]] inline void refuse_at(const std::string& text, std::size_t place, const std::string& why) {
  const std::size_t from = place > 60 ? place - 60 : 0;
  std::string shown = text.substr(from, 100);
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  const auto width =
      std::count_if(text.data() + from, text.data() + place, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
  refuse_shape("Formula", {why, "\n  ", shown, "\n  ", std::string(static_cast<std::size_t>(width), ' '), "^"});
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80U;
}
inline bool is_of_a_word(char c) { return is_letter(c) || is_digit(c) || c == '.'; }

/// A column's name as a formula must spell it.
inline std::string quoted_name(const std::string& name) {
  if (is_letter(name.c_str()[0]) && std::all_of(name.begin(), name.end(), is_of_a_word)) return name;
  std::string result = "`";
  for (const char c : name) result.append(c == '`' ? 2 : 1, c);
  return result + '`';
}

// NOLINTBEGIN(misc-no-recursion): `deepest` bounds it

/// As R would print it. With `exact` it can be parsed again.
inline std::string spelled(const Node& node, bool exact = false) {
  std::string inside;
  for (const Node& child : node.children) {
    if (&child != node.children.data()) {
      const bool tight = child.sign == "/" || child.sign == "^" || child.sign == ":";
      inside += node.kind == Node::Kind::call ? ", " : tight ? child.sign : " " + child.sign + " ";
    }
    inside += (child.keyword.empty() ? "" : child.keyword + " = ") + spelled(child, exact);
  }
  switch (node.kind) {
    case Node::Kind::name:
      return exact ? quoted_name(node.word) : node.word;
    case Node::Kind::text:
      return '"' + node.word + '"';
    case Node::Kind::call:
    case Node::Kind::brackets:
      return node.word + '(' + inside + ')';
    case Node::Kind::negation:
      return '-' + inside;
    default:
      return node.word + inside;
  }
}

/// Calls `visit` on each name within `node`.
template <class Tree, class Visit>
void for_each_name(Tree& node, const Visit& visit) {
  if (node.kind == Node::Kind::name) visit(node);
  for (auto& child : node.children) for_each_name(child, visit);
}

inline bool has_dot(const Node& node) {
  return node.kind == Node::Kind::dot || std::any_of(node.children.begin(), node.children.end(), has_dot);
}

/// By recursive descent.
class Parser {
 public:
  explicit Parser(const std::string& text) : text_(text) {}

  /// The target and the terms.
  std::pair<Node, Node> formula() {
    if (takes("~")) refuse_at(text_, 0, "the target should be before the ~");
    Node target = chain(0);
    if (!takes("~")) refuse("a ~ should follow the target; a name with spaces or signs needs `backquotes`");
    return {std::move(target), rest()};
  }

  /// All that is left, as one expression.
  Node rest() {
    Node node = chain(0);
    skip_spaces();
    if (at_ < text_.size()) refuse("one of + - * : should be here; a name with spaces or signs needs `backquotes`");
    return node;
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const { refuse_at(text_, at_, why); }
  [[nodiscard]] char next(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }

  void skip_spaces() {
    while (next() == ' ' || (next() >= '\t' && next() <= '\r')) ++at_;
  }

  bool takes(const std::string& sign) {
    skip_spaces();
    if (sign.empty() || text_.compare(at_, sign.size(), sign) != 0) return false;
    at_ += sign.size();
    return true;
  }

  template <class Parse>
  Node deeper(const Parse& parse) {
    if (++depth_ > deepest) refuse(join({"brackets and signs are nested more than ", deepest, " deep"}));
    Node node = parse();
    --depth_;
    return node;
  }

  static Node over(Node::Kind kind, std::size_t place, Node child) {
    Node node{kind, "", place};
    node.children.push_back(std::move(child));
    return node;
  }

  Node chain(std::size_t level) {
    static constexpr std::array<std::array<const char*, 2>, 5> signs{
        {{"||", "|"}, {"+", "-"}, {"*", "/"}, {"%in%", ""}, {":", ""}}};
    if (level == signs.size()) return signed_power();
    skip_spaces();
    const std::size_t place = at_;
    Node all = over(Node::Kind::chain, place, chain(level + 1));
    while (const char* sign = takes(signs[level][0])   ? signs[level][0]
                              : takes(signs[level][1]) ? signs[level][1]
                                                       : nullptr)
      all.children.emplace_back(chain(level + 1)).sign = sign;
    return std::move(all.children.size() > 1 ? all : all.children[0]);
  }

  Node signed_power() {
    const auto operand = [this] { return signed_power(); };
    if (takes("+")) return deeper(operand);
    const std::size_t place = at_;
    if (takes("-")) return over(Node::Kind::negation, place, deeper(operand));
    Node base = atom();
    if (!takes("^") && !takes("**")) return base;
    Node power = over(Node::Kind::chain, place, std::move(base));
    power.children.emplace_back(deeper(operand)).sign = "^";
    return power;
  }

  Node atom() {
    const std::size_t place = at_;
    if (takes("(")) return closed(over(Node::Kind::brackets, place, deeper([this] { return chain(0); })));
    if (next() == '`' || next() == '"' || next() == '\'') return in_quotes();
    if (is_digit(next()) || (next() == '.' && is_digit(next(1)))) return number();
    if (!is_of_a_word(next())) refuse("a term should be here");
    Node node{Node::Kind::name, word(), place};
    if (node.word == ".") node.kind = Node::Kind::dot;
    if (!takes("(")) return node;
    node.kind = Node::Kind::call;
    if (takes(")")) return node;
    do {
      node.children.push_back(deeper([this] { return argument(); }));
    } while (takes(","));
    return closed(std::move(node));
  }

  Node argument() {
    skip_spaces();
    const std::size_t place = at_;
    std::string keyword = word();
    if (keyword.empty() || takes("==") || !takes("=")) {
      keyword.clear();
      at_ = place;
    }
    Node node = chain(0);
    node.keyword = std::move(keyword);
    const bool is_truth =
        node.kind == Node::Kind::name && !node.keyword.empty() && (node.word == "TRUE" || node.word == "FALSE");
    if (is_truth) node.kind = Node::Kind::text;
    return node;
  }

  Node closed(Node node) {
    if (takes(")")) return node;
    const bool compares = next() == '<' || next() == '>' || next() == '=' || next() == '!';
    refuse(compares ? "a formula makes no comparisons; add a column of TRUE and FALSE" : "a ) should be here");
  }

  std::string word() {
    const std::size_t first = at_;
    while (is_of_a_word(next())) ++at_;
    return text_.substr(first, at_ - first);
  }

  Node number() {
    Node node{Node::Kind::number, "", at_};
    node.word = word();
    if ((node.word.back() == 'e' || node.word.back() == 'E') && (next() == '+' || next() == '-')) {
      node.word += text_[at_++];
      node.word += word();
    }
    const std::optional<double> value = number_in(node.word);
    if (!value) refuse_at(text_, node.place, "this is no number; a name that begins with a digit needs `backquotes`");
    node.value = *value;
    return node;
  }

  /// A quote within is doubled.
  Node in_quotes() {
    const char quote = next();
    Node node{quote == '`' ? Node::Kind::name : Node::Kind::text, "", at_++};
    for (; next() != quote || next(1) == quote; ++at_) {
      if (at_ >= text_.size()) refuse_at(text_, node.place, "the quote is never closed");
      if (next() == quote) ++at_;
      node.word += next();
    }
    if (node.word.empty()) refuse("a name should be here");
    ++at_;
    return node;
  }

  const std::string& text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

// NOLINTEND(misc-no-recursion)

}  // namespace bayeslin::detail::formula
