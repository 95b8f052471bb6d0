// Which features of each factor a term takes.
//
// A term without a spline is coded as R codes it. One with a spline takes the whole of each factor, and with that the
// lower terms that it then holds, so that no reference level and no origin has a say in how it is smoothed.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "bayeslin/detail/formula/plan.hpp"

namespace bayeslin::detail::formula {

/// A factor within a term.
struct Slice {
  enum class Coded {
    bare,           // It has no constant, or for levels no reference level.
    with_constant,  // That and the constant.
    whole,          // All the levels, or all the functions of a spline.
  };

  Index factor;
  Coded coded;
};

using Slices = List<Slice>;

class TermCoder {
  using Shape = Factor::Shape;

 public:
  /// @param shrunk whether a prior will shrink the terms, and so needs no level to be left out of a product.
  TermCoder(Plan& plan, List<Term> terms, bool with_intercept, bool shrunk)
      : intercept(with_intercept), plan_(plan), terms_(std::move(terms)), shrunk_(shrunk) {
    drop_lone_levels();
    List<Term> smooth;
    std::copy_if(terms_.begin(), terms_.end(), std::back_inserter(smooth),
                 [this](const Term& term) { return is_smooth(term); });
    std::stable_sort(smooth.begin(), smooth.end(), [](const Term& a, const Term& b) { return a.size() > b.size(); });
    for (const Term& term : smooth) {
      if (term.size() == 1 || !is_held(term)) smooth_parts.push_back(smooth_slices(term));
    }
    bool has_constant = intercept;
    for (Index t = 0; t < terms_.size(); ++t) {
      if (!is_smooth(terms_[t]) && !is_held(terms_[t]) && !is_within_a_spline(terms_[t]))
        flat_parts.push_back(flat_slices(t, has_constant));
    }
  }

  bool intercept;
  List<Slices> flat_parts;
  List<Slices> smooth_parts;

 private:
  [[nodiscard]] const Quantity& input_of(Index f) const { return plan_.coding.inputs[plan_.factors[f].inputs[0]]; }
  [[nodiscard]] Shape shape_of(Index f) const { return plan_.factors[f].shape; }
  [[nodiscard]] bool is_smooth(const Term& term) const {
    return std::any_of(term.begin(), term.end(), [this](Index f) { return shape_of(f) == Shape::spline; });
  }

  static Term without(Term term, Index f) {
    term.erase(std::find(term.begin(), term.end(), f));
    return term;
  }

  /// A category of one level is the constant 1, so it drops out of a product, and alone it is the intercept.
  void drop_lone_levels() {
    std::set<Index> lone;
    std::set<Term> known;
    const auto is_lone = [&](Index f) {
      const bool one = input_of(f).levels.names().size() == 1;
      if (one && lone.insert(f).second)
        plan_.notes.push_back("left out " + cited(input_of(f).label()) + ", which has only one level");
      return one;
    };
    for (Term term : std::exchange(terms_, {})) {
      term.erase(std::remove_if(term.begin(), term.end(), is_lone), term.end());
      intercept = intercept || term.empty();
      if (!term.empty() && known.insert(term).second) terms_.push_back(term);
    }
    std::stable_sort(terms_.begin(), terms_.end(), [](const Term& a, const Term& b) { return a.size() < b.size(); });
  }

  /// Whether a smooth part so far spans it.
  [[nodiscard]] bool is_held(const Term& term) const {
    return std::any_of(smooth_parts.begin(), smooth_parts.end(), [&](const Slices& slices) {
      Index shared = 0;
      for (const Slice& slice : slices) {
        const bool has = std::binary_search(term.begin(), term.end(), slice.factor);
        if (!has && slice.coded == Slice::Coded::bare) return false;
        shared += has ? 1 : 0;
      }
      return shared == term.size();
    });
  }

  /// Whether it is x, beside s(x).
  bool is_within_a_spline(const Term& term) {
    const auto holds_it = [&](const Slices& slices) {
      return slices.size() == 1 && plan_.factors[slices[0].factor].inputs == plan_.factors[term[0]].inputs;
    };
    if (term.size() > 1 || shape_of(term[0]) != Shape::plain ||
        std::none_of(smooth_parts.begin(), smooth_parts.end(), holds_it))
      return false;
    plan_.notes.push_back("left out " + cited(input_of(term[0]).label()) + ", which its s() includes");
    return true;
  }

  /// A number has its constant if the model has every term that this adds, and no other product supplies them.
  [[nodiscard]] Slices smooth_slices(const Term& term) const {
    Slices slices;
    List<Term> spanned(1, term);
    for (const Index f : term) {
      const bool whole = shape_of(f) == Shape::spline || input_of(f).has_levels();
      const auto is_wanted = [&](const Term& above) {
        return std::count(terms_.begin(), terms_.end(), without(above, f)) > 0 && !is_held(without(above, f));
      };
      const bool lower = !whole && (shape_of(f) == Shape::plain || shape_of(f) == Shape::powers) &&
                         std::all_of(spanned.begin(), spanned.end(), is_wanted);
      for (Index k = 0, count = lower ? spanned.size() : 0; k < count; ++k) spanned.push_back(without(spanned[k], f));
      slices.push_back({f, whole ? Slice::Coded::whole : lower ? Slice::Coded::with_constant : Slice::Coded::bare});
    }
    return slices;
  }

  /// A category leaves out its reference if an earlier term has the other factors. With no intercept, the first to do
  /// so keeps it after all.
  Slices flat_slices(Index t, bool& has_constant) {
    const Term& term = terms_[t];
    Slices slices;
    for (const Index f : term) {
      // `concat` drops a constant that comes again, and a polynomial that has one can be fitted about any origin.
      const bool may_have_it = input_of(f).has_levels() || shape_of(f) == Shape::powers;
      Slice::Coded coded =
          term.size() == 1 && intercept && may_have_it ? Slice::Coded::with_constant : Slice::Coded::bare;
      if (input_of(f).has_levels()) {
        const Term others = without(term, f);
        const auto holds = [&](const Term& other) {
          return std::includes(other.begin(), other.end(), others.begin(), others.end());
        };
        const bool contrasts = others.empty() || std::any_of(terms_.begin(), terms_.begin() + t, holds);
        if (others.empty() && has_constant && has_levels_alone_) coded = Slice::Coded::with_constant;
        if (!contrasts || !has_constant || (shrunk_ && !others.empty())) coded = Slice::Coded::whole;
        has_levels_alone_ = has_levels_alone_ || others.empty();
        has_constant = true;
      }
      slices.push_back({f, coded});
    }
    return slices;
  }

  Plan& plan_;
  List<Term> terms_;
  bool shrunk_;
  bool has_levels_alone_ = false;  // Whether a category is a term so far, and so the constant is spanned.
};

}  // namespace bayeslin::detail::formula
