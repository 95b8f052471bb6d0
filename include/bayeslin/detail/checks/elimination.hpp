// Gauss's elimination among linear constraints on the working coefficients.
//
// Far from the origin, constraints on a polynomial's own coefficients are all but parallel: at x near 1e9, those on 1
// and on x^3 differ by 1e-27. No orthogonal method can tell them apart. But their entries are graded, by powers of the
// origin, and elimination on the largest entry keeps the digits of each. What it leaves is well conditioned.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/checks/constraint.hpp"
#include "bayeslin/detail/solver/solution.hpp"

namespace bayeslin::detail {

/// A constraint, less the multiples of earlier ones that make it 0 at their pivots.
struct Reduced {
  WideMatrix row;    // c, and then the value.
  Reals terms;       // The sum of the sizes of all that went into each entry.
  Reals mix;         // The multiple that it holds of each constraint as that was given.
  Index pivot = -1;  // Its largest entry; -1 if only rounding is left.

  [[nodiscard]] Index size() const { return row.rows() - 1; }
  /// value - c . w
  [[nodiscard]] Real shortfall(WidePointer<const double> w) const {
    return rounded(row(size()) - dot(w, row.col(0), size()));
  }

  /// What rounding may add to that, for coefficients of these sizes.
  [[nodiscard]] Real rounding(const Reals& sizes) const {
    return 16 * epsilon<double> * (terms.back() + inner(sizes, terms));
  }
};

class Elimination {
 public:
  /// Starts with the coefficients that `s` holds at 0.
  explicit Elimination(const Solution& s) : units_(s.size()), is_power_(s.size()) {
    for (Index j = 0; j < s.size(); ++j) units_[j] = 1 / std::sqrt(s.norms[j]);
    for (const Chain& chain : s.data.layout->chains) {
      for (Index k = 1; k < chain.features.size(); ++k) is_power_[chain.features[k]] = 1;
    }
    for (const Index j : s.zeros) {
      Constraint zero{WideMatrix(s.size(), 1), 0};
      zero.c.set(j, 0, widen(1.0));
      s.data.layout->move_features(zero.c, s.zeros_origins, s.data.origins);
      if (Reduced rest = reduce(zero); rest.pivot >= 0) rows_.push_back(std::move(rest));
      held_ = rows_.size();
    }
  }

  /// Those that were added.
  [[nodiscard]] Index count() const { return rows_.size() - held_; }
  [[nodiscard]] const Reduced& operator[](Index k) const { return rows_[held_ + k]; }

  [[nodiscard]] Reduced reduce(const Constraint& given) const {
    const Index size = units_.size();
    Reduced rest{WideMatrix(size + 1, 1), Reals(size + 1, std::abs(given.value)), Reals(count())};
    rest.row.set(size, 0, widen(given.value));
    Real largest = 0;  // A feature that is no power is computed only to the rounding of the largest such.
    for (Index j = 0; j < size; ++j) {
      rest.row.set(j, 0, given.c(j));
      rest.terms[j] = std::abs(given.c(j).hi.v);
      if (is_power_[j] == 0) largest = (std::max)(largest, rest.terms[j] * units_[j]);
    }
    for (const Reduced& earlier : rows_) {
      if (rest.row(earlier.pivot).hi.v != 0) subtract(rest, earlier);
    }
    Real best = 0;
    for (Index j = 0; j < size; ++j) {
      const Real entry = std::abs(rest.row(j).hi.v) * units_[j];
      if (entry <= best || (is_power_[j] == 0 && entry <= cancelled * largest)) continue;
      best = entry;
      rest.pivot = j;
    }
    return rest;
  }

  /// @param rest the latest result of `reduce`, which has a pivot.
  void add(Reduced rest) {
    rest.mix.push_back(1);
    rows_.push_back(std::move(rest));
  }

  /// Forgets all but the first `kept` that were added.
  void keep(Index kept) { rows_.erase(rows_.begin() + held_ + kept, rows_.end()); }

  /// Sets each pivot's coefficient from the others, so that it has all its digits however small it has become.
  void substitute_back(Solution& s) const {
    for (const Reduced* rest = rows_.end(); rest != rows_.begin();) {
      --rest;
      const Index p = rest->pivot;
      const auto solve_for = [&](WidePointer<double> w, Index entries, const DoubleDouble& value) {
        (w + p).store(DoubleDouble{});
        (w + p).store((value - dot(w, rest->row.col(0), entries)) / rest->row(p));
      };
      solve_for(s.means.col(0), s.size(), rest->row(s.size()));
      for (Index k = p; k < s.size(); ++k) solve_for(s.tall.m.col(k) + s.tall.inverse_row, k + 1, {});
    }
  }

 private:
  static constexpr Real cancelled = 1e-13L;  // The share of its terms below which an entry is their rounding.

  static void subtract(Reduced& rest, const Reduced& earlier) {
    const DoubleDouble factor = -rest.row(earlier.pivot) / earlier.row(earlier.pivot);
    add_scaled(rest.row.col(0), factor, earlier.row.col(0), rest.row.rows());
    add_to(rest.terms, std::abs(rounded(factor)), earlier.terms);
    for (Index k = 0; k < earlier.mix.size(); ++k) rest.mix[k] += rounded(factor) * earlier.mix[k];
    for (Index j = 0; j < rest.size(); ++j) {
      if (std::abs(rest.row(j).hi.v) <= cancelled * rest.terms[j]) rest.row.set(j, 0, {});
    }
    rest.terms[earlier.pivot] = 0;
  }

  Reals units_;  // A typical size of each coefficient.
  List<char> is_power_;
  List<Reduced> rows_;
  Index held_ = 0;  // So many of `rows_` were there from the start.
};

}  // namespace bayeslin::detail
