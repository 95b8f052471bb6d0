// Which rows a fit can predict, once features have been left out as combinations of others.
//
// Each such feature gives a relation that all the fitted rows obey. A row that breaks one, such as a cell of a * b that
// no row was in, has a prediction that depends on which feature was left out. One sum of the relations, with factors
// that have no pattern, tests them all.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/basis/any_basis.hpp"
#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"

namespace bayeslin::detail::formula {

struct Relation {
  AnyBasis<double> basis;  // With all its features.
  List<double> origins;
  List<double> factors;  // Of the features about those.
  double typical;        // The size of a term of the sum.
  double tolerance = 1e-10;

  /// @param penalised as `penalised_sums` gives them.
  static Relation of(Where where, AnyBasis<double> basis, Moments penalised, const List<Index>& gone) {
    Gram& gram = penalised.gram;
    const Index y = penalised.features();
    Relation relation{std::move(basis), penalised.origins, List<double>(y),
                      1 / std::sqrt(static_cast<double>(penalised.count))};
    gram.clear_column(y);
    gram.scales[y] = {};
    for (const Index j : gone) {
      const Real size = (std::max)(std::sqrt(gram.scales[j].magnitude),
                                   penalised.layout->features[j].bound * std::sqrt(penalised.count));
      relation.factors[j] =
          static_cast<double>((2 + std::sin(static_cast<Real>(j * j + 1))) / (size > 0 ? size : 1e-100L));
      gram.add_multiple(y, widen(-relation.factors[j]), j);
    }
    for (const Index j : gone) set_aside(gram, j);
    const Solution others = solve(where, std::move(penalised), {}, Attempt::exact);
    for (Index j = 0; others && j < y; ++j) relation.factors[j] += others.means(j, 0).hi.v;
    return relation;
  }

  /// By how much each row misses it, as a share of the terms.
  [[nodiscard]] List<double> misses(Where where, const Matrix<double>& x) const {
    List<double> result(x.rows());
    for_each_block(where, basis, x, origins.data(), [&](Index first, const Block<double>& features) {
      List<double> sizes(features.rows(), typical);
      for (Index j = 0; j < factors.size(); ++j) {
        for (Index i = 0; factors[j] != 0 && i < features.rows(); ++i) {
          result[first + i] += factors[j] * features[j].hi[i];
          sizes[i] += std::abs(factors[j] * features[j].hi[i]);
        }
      }
      for (Index i = 0; i < features.rows(); ++i) result[first + i] = std::abs(result[first + i]) / sizes[i];
    });
    return result;
  }
};

}  // namespace bayeslin::detail::formula
