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
/// values have a third feature, with a higher `knee` for its unit.
struct FittedValue {
  WideMatrix curve;  // About the origins of the plain sums.
  double centre = 0;
  double spread = 0;  // 0 if m is as good as constant.
  /// m by the caller's indices, if it includes shared noise and so is not `curve`.
  std::shared_ptr<const List<double>> given{};
  double side = 0;  // Of the centre, on which the rows lie if it is anchored: 1 or -1.
  double knee = 0;  // 0 if there is no third feature.
  double cost = 0;  // In log evidence, of a form that the residuals chose.

  [[nodiscard]] double feature(Real m, double unit) const {
    return unit > 0 && side * (m - centre) >= 0 ? std::asinh(static_cast<double>((m - centre) / unit)) : 0;
  }

  [[nodiscard]] Real at(RowReader& reader, Index i) const {
    return given ? (*given)[reader.row(i)] : curve_at(reader.block(), i, curve);
  }

  static FittedValue of(const NoiseProblem& problem, const InnerFit& inner) {
    const Estimate& fit = *inner.fit;
    FittedValue value{fit.posterior.mean(problem.plain.origins), 0, 0, inner.fitted_values()};
    List<double> all;
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) all.emplace_back(static_cast<double>(value.at(reader, i)));
    });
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

  /// Skewed values are anchored at their crowded end. Any other form must be worth its cost to the residuals.
  /// @param eta the log standard deviations under which those were scaled.
  void choose_form(const NoiseProblem& problem, const List<Residual>& residuals, const List<double>& eta) {
    if (spread == 0) return;
    const List<Pool> pools = pools_of(problem, residuals, eta);
    const double range = pools.back().value - pools[0].value;
    List<double> distinct(1, pools[0].value);
    for (const Pool& pool : pools) {
      if (pool.value > distinct.back() + range / 1e9) distinct.push_back(pool.value);
    }
    if (distinct.size() < 3) return;
    List<FittedValue> forms;
    for (const double way : {1.0, -1.0}) {
      const auto nth = [way](const auto& rising, Index k) { return rising[way > 0 ? k : rising.size() - 1 - k]; };
      const double end = nth(pools, 0).value;
      // Neither one row nor one value has a spread of its own.
      const double least =
          (std::max)({way * (nth(pools, 2).value - end) / 2, way * (nth(distinct, 1) - end) / 16, range / 1e6});
      const auto anchored = [&](double unit) { return FittedValue{curve, end, (std::max)(unit, least), given, way}; };
      const double a = way * (median_of(distinct) - end);
      const bool skewed = a < range / 5;
      if (skewed) forms.clear();
      for (int halvings = 1; halvings < 20 && std::ldexp(range, 1 - halvings) > least; ++halvings)
        forms.push_back(anchored(std::ldexp(range, -halvings)));
      if (!skewed) continue;
      // The logarithm of the distance from a point d beyond the end puts the median halfway if d = a^2 / (range - 2 a).
      const FittedValue symmetric = *this = anchored(2 * square(a) / (range - 2 * a));
      take_best_of(forms, pools);
      knee = spread > 2 * symmetric.spread ? spread : (std::max)(std::sqrt(a * range), 2 * symmetric.spread);
      spread = (std::min)(spread, symmetric.spread);
      return;
    }
    take_best_of(forms, pools);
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

 private:
  /// Rows of about one fitted value.
  struct Pool {
    double value;
    double dof;      // The sum of 1 - h,
    double squares;  // and that of the squared residuals.
  };

  void take_best_of(const List<FittedValue>& forms, const List<Pool>& pools) {
    constexpr double price = 2;
    double best = likelihood(pools) + price;
    for (const FittedValue& form : forms) {
      const double height = form.likelihood(pools);
      if (height <= best + 0.05) continue;
      best = height;
      *this = form;
      cost = price;
    }
  }

  /// At most 1,000, in rising order.
  [[nodiscard]] List<Pool> pools_of(const NoiseProblem& problem, const List<Residual>& residuals,
                                    const List<double>& eta) const {
    List<double> values(eta.size());
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) values[reader.row(i)] = static_cast<double>(at(reader, i));
    });
    List<Pool> rows;
    for (const Residual& row : residuals) {
      rows.push_back({values[row.index], static_cast<double>(row.slack),
                      static_cast<double>(square(row.scaled)) * std::exp(2 * eta[row.index])});
    }
    std::sort(rows.begin(), rows.end(), [](const Pool& a, const Pool& b) { return a.value < b.value; });
    const Index each = (rows.size() + 999) / 1000;
    List<Pool> pools;
    for (Index first = 0; first < rows.size(); first += each) {
      const Index end = (std::min)(first + each, rows.size());
      Pool pool{0, 0, 0};
      for (Index i = first; i < end; ++i)
        pool = {pool.value + (rows[i].value - pool.value) / static_cast<double>(i - first + 1), pool.dof + rows[i].dof,
                pool.squares + rows[i].squares};
      pools.push_back(pool);
    }
    return pools;
  }

  /// The log likelihood of the pools, where their log sd is the best line in this feature. It is concave in the slope.
  [[nodiscard]] double likelihood(const List<Pool>& pools) const {
    List<double> features;
    double dof = 0;
    double mean = 0;
    for (const Pool& pool : pools) {
      mean += pool.dof * features.emplace_back(feature(pool.value, spread));
      dof += pool.dof;
    }
    mean /= dof;
    double squares = 0;
    double slope = 0;
    for (double step = 2; step > 1e-4; step /= 2) {
      double pull = squares = 0;
      for (Index k = 0; k < pools.size(); ++k) {
        const double scaled = pools[k].squares * std::exp(-2 * slope * (features[k] - mean));
        squares += scaled;
        pull += scaled * (features[k] - mean);
      }
      slope += std::copysign(step, pull);
    }
    return -dof * std::log(squares) / 2;
  }
};

}  // namespace bayeslin::detail
