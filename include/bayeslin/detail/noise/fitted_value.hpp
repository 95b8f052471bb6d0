// The basis of a spread that follows the fitted value.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/settings.hpp"

namespace bayeslin::detail {

/// The features 1 and asinh((m - centre) / spread), where m is a fitted curve. The noise is then nearly exponential in
/// m among the middle rows, and a power of m far from them.
///
/// A noise that is a share of the reading is a power of m all the way down. The centre is then anchored at one end of
/// the fitted values, and beyond that the spread stays level. Over decades a floor may take over anywhere, so skewed
/// values have a third feature, with a higher `knee` for its unit. Readings of both signs have it `folded` at the
/// centre.
struct FittedValue {
  WideMatrix curve;  // About the origins of the plain sums.
  double centre = 0;
  double spread = 0;  // 0 if m is as good as constant.
  /// m by the caller's indices, if it includes shared noise and so is not `curve`.
  std::shared_ptr<const List<double>> given{};
  double side = 0;  // Of the centre, on which the rows lie if it is anchored: 1 or -1.
  double knee = 0;  // 0 if there is no third feature.
  bool folded = false;
  double cost = 0;  // In log evidence, of a form that the residuals chose.

  [[nodiscard]] double feature(Real m, double unit) const {
    const Real off = folded ? std::abs(m - centre) : m - centre;
    return unit > 0 && side * off >= 0 ? std::asinh(static_cast<double>(off / unit)) : 0;
  }

  [[nodiscard]] Real at(RowReader& reader, Index i) const {
    return given ? (*given)[reader.row(i)] : curve_at(reader.block(), i, curve);
  }

  /// Calls `use(row, m)` for each of the rows.
  void for_each(const NoiseProblem& problem, FunctionRef<void(Index, double)> use) const {
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) use(reader.row(i), static_cast<double>(at(reader, i)));
    });
  }

  static FittedValue of(const NoiseProblem& problem, const InnerFit& inner) {
    const Estimate& fit = *inner.fit;
    FittedValue value{fit.posterior.mean(problem.plain.origins), 0, 0, inner.fitted_values()};
    List<double> all;
    value.for_each(problem, [&](Index /*row*/, double m) { all.push_back(m); });
    value.centre = quantile_of(all, 0.5);
    const double range = quantile_of(all, 1) - quantile_of(all, 0);
    const Real least = 1e-6L * std::sqrt(fit.noise.variance * problem.plain.count / problem.plain.weight_sum());
    const auto within = [&](double tail) { return quantile_of(all, 1 - tail) - quantile_of(all, tail); };
    // Values that span decades are skewed, and in units of their shorter side the asinh is nearly their logarithm.
    const double side = (std::min)(quantile_of(all, 0.8) - value.centre, value.centre - quantile_of(all, 0.2));
    // Most of the values may tie; but a few that are far out must not make all the rest look alike.
    if (range > least + 16 * epsilon<double> * std::abs(value.centre))
      value.spread = (std::max)({2 * side, within(0.2) / 4, within(0.03) / 100, range / 1e5}) / 1.7;
    return value;
  }

  [[nodiscard]] SpreadBasis basis() const {
    Layout layout = Layout::unstructured(knee > 0 ? 3 : 2, Feature::exact());
    layout.constant = layout.parts[0].constant = index_range(0, 1);
    const auto expand = [](const void* any, Where /*where*/, RowReader& reader, Origins /*origins*/,
                           Block<double>& out) {
      const auto& own = *static_cast<const FittedValue*>(any);
      List<Column<double>> columns(1, {Block<double>::ones()});
      for (Index k = 0; k < (own.knee > 0 ? 2 : 1); ++k) {
        double* column = out.scratch();
        for (Index i = 0; i < out.rows(); ++i)
          column[i] = own.feature(own.at(reader, i), k == 0 ? own.spread : own.knee);
        out.pad(column);
        columns.push_back({column});
      }
      out.columns = std::move(columns);
    };
    SpreadBasis basis{share_unseen<const FittedValue>(*this), nullptr,
                      std::make_shared<const Layout>(std::move(layout)), 0, expand};
    if (knee == 0) return basis;
    basis.headroom = std::log(10.0);  // The curve passes through a lone top standard, a decade above the next.
    // A noise that is even, a share of the reading, or a floor and then a share, has slopes >= 0 that sum to <= 1.
    basis.limits.append(
        {List<double>::of({0, -side, 0, 0}), List<double>::of({0, 0, -side, 0}), List<double>::of({0, side, side, 1})});
    return basis;
  }
};

}  // namespace bayeslin::detail
