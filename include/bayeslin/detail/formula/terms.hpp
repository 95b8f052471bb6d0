// Multiplies out the right side of a formula, by the rules of Wilkinson and Rogers (1973) as R has them.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "bayeslin/detail/formula/factors.hpp"

namespace bayeslin::detail::formula {

/// Whether it is a term of the noise, an offset or the weights.
inline bool is_no_curve(const Node& node) {
  const auto names = {"serial", "robust", "varying", "known", "uncertain", "weights", "offset"};
  return (node.kind == Node::Kind::brackets && node.children[0].joins("|", "||")) ||
         std::any_of(names.begin(), names.end(), [&](const char* name) { return node.calls(name); });
}

/// A sum, multiplied out.
struct Sum {
  List<Term> terms;  // Main effects first, then pairs, and so on.
  bool intercept = true;
  List<const Node*> others{};  // What `is_no_curve`.
};

class Expander {
 public:
  static constexpr Index most_terms = 4096;
  static constexpr Index most_factors = 16;  // Of a term.

  /// @param factors where the factors of the terms are put, in the order in which they come.
  Expander(const std::string& text, List<Factor>& factors, List<std::string>& notes)
      : text_(text), factors_(factors), notes_(notes) {}

  /// @param dot the columns that `.` stands for.
  Sum expand(const Node& node, const std::vector<std::string>& dot) {
    dot_ = &dot;
    sum_ = {};
    List<Term> terms = terms_of(node, true);
    std::stable_sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return a.size() < b.size(); });
    sum_.terms = std::move(terms);
    return sum_;
  }

 private:
  /// In order, and each once.
  class Terms {
   public:
    void add(const Term& term) {
      if (known_.insert(term).second) list_.push_back(term);
    }
    void remove(const Term& term) {
      if (known_.erase(term) > 0) list_.erase(std::find(list_.begin(), list_.end(), term));
    }
    [[nodiscard]] const List<Term>& list() const { return list_; }

   private:
    List<Term> list_;
    std::set<Term> known_;
  };

  void check_count(Index count, const Node& node) const {
    if (count > most_terms) refuse_at(text_, node.place, join({"there are more than ", most_terms, " terms"}));
  }

  void add(Terms& terms, const List<Term>& more, const Node& node) const {
    for (const Term& term : more) terms.add(term);
    check_count(terms.list().size(), node);
  }

  Term term_of(const Node& node) {
    const auto [place, is_new] = places_.try_emplace(spelled(node, true), factors_.size());
    if (is_new) factors_.push_back(factor_of(text_, node));
    return Term(1, place->second);
  }

  [[nodiscard]] Term product(const Term& a, const Term& b, const Node& node) const {
    Term both;
    std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
    if (both.size() > most_factors)
      refuse_at(text_, node.place, join({"a term has more than ", most_factors, " factors"}));
    return both;
  }

  /// Each term of `a` times each of `b`.
  [[nodiscard]] List<Term> products(const List<Term>& a, const List<Term>& b, const Node& node) const {
    if (a.empty() || b.empty()) refuse_at(text_, node.place, "there is no term to multiply");
    check_count(a.size() * b.size() / 16, node);
    Terms all;
    for (const Term& p : a) {
      for (const Term& q : b) all.add(product(p, q, node));
    }
    check_count(all.list().size(), node);
    return all.list();
  }

  /// The one term that has every factor of these.
  [[nodiscard]] List<Term> merged(const List<Term>& terms, const Node& node) const {
    Term all;
    for (const Term& term : terms) all = product(all, term, node);
    return List<Term>(terms.empty() ? 0 : 1, all);
  }

  // NOLINTBEGIN(misc-no-recursion): `deepest` bounds it

  List<Term> subtracted(const Node& node, bool alone) {
    subtracting_ = !subtracting_;
    List<Term> terms = terms_of(node, alone);
    subtracting_ = !subtracting_;
    return terms;
  }

  List<Term> added_up(const Node& node, bool alone) {
    Terms all;
    for (const Node& child : node.children) {
      if (child.sign != "-") add(all, terms_of(child, alone), child);
      for (const Term& term : child.sign == "-" ? subtracted(child, alone) : List<Term>()) all.remove(term);
    }
    return all.list();
  }

  List<Term> multiplied(const Node& node) {
    List<Term> left = terms_of(node.children[0], false);
    for (std::size_t k = 1; k < node.children.size(); ++k) {
      const Node& child = node.children[k];
      const List<Term> right = terms_of(child, false);
      Terms all;
      if (child.sign == "*" || child.sign == "/") add(all, left, child);
      if (child.sign == "*") add(all, right, child);
      add(all,
          products(child.sign == "/" ? merged(left, child) : left, child.sign == "%in%" ? merged(right, child) : right,
                   child),
          child);
      left = all.list();
    }
    return left;
  }

  List<Term> raised(const Node& node) {
    const List<Term> base = terms_of(node.children[0], false);
    if (base.size() == 1 && base[0].size() == 1)
      notes_.push_back(spelled(node) + " is just " + spelled(node.children[0]) + ", as in R; for the power, write I(" +
                       spelled(node, true) + ")");
    List<Term> all = base;
    for (Index power = Arguments::whole_number(text_, node.children[1], 2, 100); power > 1; --power)
      all = products(base, all, node);
    return all;
  }

  /// @param alone whether the node is only added or subtracted, so that 0, 1 and a noise may stand there.
  List<Term> terms_of(const Node& node, bool alone) {
    using Kind = Node::Kind;
    if (is_no_curve(node)) {
      if (!alone || subtracting_) refuse_at(text_, node.place, "this can only be added to the formula, with +");
      sum_.others.push_back(&node);
      return {};
    }
    if (node.kind == Kind::name || node.kind == Kind::call) return {1, term_of(node)};
    if (node.kind == Kind::brackets) return terms_of(node.children[0], alone);
    if (node.joins("|", "||"))
      refuse_at(text_, node.children[1].place, "put a grouping in brackets of its own, as in (1 | g)");
    if (node.kind == Kind::chain)
      return node.joins("+", "-") ? added_up(node, alone) : node.joins("^") ? raised(node) : multiplied(node);
    List<Term> terms;
    if (node.kind == Kind::dot) {
      check_count(static_cast<Index>(dot_->size()), node);
      for (const std::string& name : *dot_) terms.push_back(term_of({Kind::name, name, node.place}));
    } else if (node.kind == Kind::negation && alone && (node.children[0].kind == Kind::number || !subtracting_)) {
      subtracted(node.children[0], alone);
    } else if (alone && Arguments::is_whole(node, 0, 1)) {
      sum_.intercept = (node.value == 1) != subtracting_;
    } else {
      refuse_at(text_, node.place,
                node.kind == Kind::text     ? "put the name of a column in `backquotes`"
                : node.kind == Kind::number ? "a number can only be 0 or 1, added or subtracted; put arithmetic in I()"
                                            : "a term can only be subtracted from a sum; put arithmetic in I()");
    }
    return terms;
  }

  // NOLINTEND(misc-no-recursion)

  const std::string& text_;
  List<Factor>& factors_;
  List<std::string>& notes_;
  std::map<std::string, Index> places_;
  const std::vector<std::string>* dot_ = nullptr;
  Sum sum_;
  bool subtracting_ = false;
};

}  // namespace bayeslin::detail::formula
