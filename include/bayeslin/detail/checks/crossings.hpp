// Finds where a smooth function of one number changes sign, in a range that may be vastly wider than its features.
//
// Each cell of a grid is sampled at five points. It is passed over if the function there is too straight to reach 0,
// and is otherwise halved, until only rounding is left of the function's changes.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

/// An even grid over the range, and a finer one wherever the features of `layout` have their detail.
BAYESLIN_DECL List<double> search_grid(const Layout& layout, double from, double to);

class Crossings {
 public:
  /// @param negligible a change in `f` that may be only its rounding.
  Crossings(Where where, FunctionRef<double(double)> f, double negligible)
      : where_(where), f_(f), negligible_(negligible) {}

  /// In rising order.
  [[nodiscard]] BAYESLIN_DECL List<double> among(const List<double>& nodes) &&;

 private:
  static constexpr Index most_samples = 1'000'000;

  struct Sample {
    double x;
    double value;
  };

  Sample at(double x) {
    if (++samples_ > most_samples) refuse_value(where_, {"the curve turns too often to be followed; narrow the range"});
    return {x, f_(x)};
  }

  Sample between(Sample a, Sample b) { return at(a.x + (b.x - a.x) / 2); }

  void search(Sample left, Sample middle,
              Sample right) {  // NOLINT(misc-no-recursion): a double can be halved 2,100 times
    const Sample first = between(left, middle);
    const Sample third = between(middle, right);
    const auto [least, most] = std::minmax({left.value, first.value, middle.value, third.value, right.value});
    const auto bend = [](Sample a, Sample b, Sample c) { return std::abs((a.value - b.value) + (c.value - b.value)); };
    const double reach =
        2 * (std::max)({bend(left, first, middle), bend(first, middle, third), bend(middle, third, right)});
    if (least > reach || most < -reach) return;
    const bool straight = reach < (most - least) / 8;
    if (most - least <= (straight ? 1e5 : 1) * negligible_ || first.x == left.x || first.x == middle.x ||
        third.x == middle.x || third.x == right.x)
      return bisect(left, right);
    search(left, first, middle);
    search(middle, third, right);
  }

  void bisect(Sample left, Sample right) {
    if (right.value != 0 && (left.value == 0 || (left.value < 0) == (right.value < 0))) return;
    while (right.value != 0) {
      const Sample middle = between(left, right);
      if (middle.x == left.x || middle.x == right.x) break;
      (middle.value != 0 && (middle.value < 0) == (left.value < 0) ? left : right) = middle;
    }
    found_.push_back(right.x);
  }

  Where where_;
  FunctionRef<double(double)> f_;
  double negligible_;
  Index samples_ = 0;
  List<double> found_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<double> search_grid(const Layout& layout, double from, double to) {
  constexpr int cells = 512;
  List<double> nodes;
  const auto cover = [&](double lower, double upper) {
    for (int k = 0; lower < upper && k <= cells; ++k)
      nodes.push_back(k == cells ? upper : lower + (upper - lower) / cells * k);
  };
  cover(from, to);
  for (const Support& support : layout.supports) {
    if (4 * (support.upper - support.lower) < Real{to} - from)
      cover(static_cast<double>(std::max<Real>(from, support.lower)),
            static_cast<double>(std::min<Real>(to, support.upper)));
  }
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

BAYESLIN_DECL List<double> Crossings::among(const List<double>& nodes) && {
  Sample left = at(nodes[0]);
  if (left.value == 0) found_.push_back(left.x);
  for (Index k = 1; k < nodes.size(); ++k) {
    const Sample right = at(nodes[k]);
    search(left, between(left, right), right);
    left = right;
  }
  return std::move(found_);
}

#endif

}  // namespace bayeslin::detail
