// What a formula asks for, once it has been multiplied out.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "bayeslin/detail/formula/coding.hpp"

namespace bayeslin::detail::formula {

/// Features of one input, or for `poly` of several.
struct Factor {
  enum class Shape {
    plain,   // The input, or its levels.
    power,   // I(x^count)
    powers,  // All up to the degree `count`.
    spline,  // Of `count` functions, or 0 to choose.
    season,  // Of `count` harmonics,
    steps,   // or with a level for each of `count` steps.
  };

  Shape shape = Shape::plain;
  List<Quantity> of{};
  Index count = 0;
  double period = 0;
  bool says_raw = false;
  List<Index> inputs{};  // The places of `of` in x, if a term uses it.
};

/// A product of factors, by their places among the plan's, which rise.
using Term = List<Index>;

/// One term of the noise. Its columns are those of x.
struct NoiseTerm {
  enum class Kind { groups, serial, robust, varying, known, uncertain };

  Kind kind;
  List<Index> labels{};   // Of the groups, or of the series.
  List<Index> columns{};  // The slopes, the time, or the uncertain input.
  double number = 0;      // A season's period or the degrees of freedom; 0 for none.
  bool flag = false;      // Whether the effects of a group are correlated, or known noise has an excess.
  List<Index> choices{};  // The `SerialTerm`s; none for the default.
  List<Term> terms{};     // Of a spread; none to follow the fitted value.
};

struct Plan {
  Coding coding;
  List<Factor> factors;
  List<Term> terms;  // Main effects first, then pairs, and so on.
  bool intercept = true;
  List<NoiseTerm> noises;
  List<std::string> notes;

  [[nodiscard]] std::vector<std::vector<std::string>> columns_of_terms() const {
    std::vector<std::vector<std::string>> all;
    for (const Term& term : terms) {
      std::set<std::string> columns;
      for (const Index f : term) {
        for (const Quantity& input : factors[f].of)
          for_each_name(input.expression, [&](const Node& name) { columns.insert(name.word); });
      }
      all.emplace_back(columns.begin(), columns.end());
    }
    return all;
  }
};

}  // namespace bayeslin::detail::formula
