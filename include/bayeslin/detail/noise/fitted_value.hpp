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
#include "bayeslin/detail/noise/spread_form.hpp"

namespace bayeslin::detail {

/// A `SpreadForm` of a fitted curve m.
struct FittedValue {
  WideMatrix curve;  // About the origins of the plain sums.
  SpreadForm form{};
  /// m by the caller's indices, if it includes shared noise and so is not `curve`.
  std::shared_ptr<const List<double>> given{};
  std::shared_ptr<const List<double>> by_earlier{};  // As `SharedValues` has these.
  double blur = 0;

  /// With its centre at the median of the rows that have `residuals`, as copies have not.
  static FittedValue of(const NoiseProblem& problem, const InnerFit& inner, const List<Residual>& residuals) {
    const Estimate& fit = *inner.fit;
    FittedValue value{fit.posterior.mean(problem.plain.origins)};
    if (std::optional<SharedValues> shared = inner.fitted_values()) {
      value.given = share_unseen<const List<double>>(std::move(shared->by_others));
      value.blur = shared->blur;
      if (!shared->by_earlier.empty())
        value.by_earlier = share_unseen<const List<double>>(std::move(shared->by_earlier));
    }
    const List<double> by_row = value.over(problem);
    List<double> all;
    for (const Residual& row : residuals) all.push_back(by_row[row.index]);
    const double centre = value.form.centre = quantile_of(all, 0.5);
    const double range = quantile_of(all, 1) - quantile_of(all, 0);
    const Real least = 1e-6L * std::sqrt(fit.noise.variance * problem.plain.count / problem.plain.weight_sum());
    const auto within = [&](double tail) { return quantile_of(all, 1 - tail) - quantile_of(all, tail); };
    // Values that span decades are skewed, and in units of their shorter side the asinh is nearly their logarithm.
    const double side = (std::min)(quantile_of(all, 0.8) - centre, centre - quantile_of(all, 0.2));
    // Most of the values may tie; but a few that are far out must not make all the rest look alike.
    if (range > value.blur + least + 16 * epsilon<double> * std::abs(centre))
      value.form.unit = (std::max)({2 * side, within(0.2) / 4, within(0.03) / 100, range / 1e5}) / 1.7;
    return value;
  }

  [[nodiscard]] double at(RowReader& reader, Index i) const {
    return given ? (*given)[reader.row(i)] : static_cast<double>(curve_at(reader.block(), i, curve));
  }

  /// m by the caller's indices.
  [[nodiscard]] List<double> over(const NoiseProblem& problem) const {
    List<double> values(problem.rows.count);
    problem.rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) values[reader.row(i)] = at(reader, i);
    });
    return values;
  }

  [[nodiscard]] SpreadBasis basis() const {
    Layout layout = Layout::unstructured(form.size(), Feature::exact());
    layout.constant = layout.parts[0].constant = index_range(0, 1);
    const auto expand = [](const void* any, Where /*where*/, RowReader& reader, Origins /*origins*/,
                           Block<double>& out) {
      const auto& own = *static_cast<const FittedValue*>(any);
      fill(out, own.form.size(), [&](Index k, Index i) { return own.form.feature(k, own.at(reader, i)); });
    };
    return {share_unseen<const FittedValue>(*this),
            nullptr,
            std::make_shared<const Layout>(std::move(layout)),
            0,
            expand,
            form.headroom(),
            form.limits()};
  }

  /// The same, worked out once for the rows of a `problem`, since a climb reads them a hundred times.
  [[nodiscard]] SpreadBasis tabulated_basis(const NoiseProblem& problem) const {
    using Table = List<List<double>>;
    Table table(form.size() - 1, over(problem));
    for (Index k = 0; k < table.size(); ++k) {
      for (double& entry : table[k]) entry = form.feature(k + 1, entry);
    }
    SpreadBasis result = basis();
    result.for_any_rows = share_unseen<const SpreadBasis>(result);
    result.any = share_unseen<const Table>(std::move(table));
    result.expand = [](const void* any, Where /*where*/, RowReader& reader, Origins /*origins*/, Block<double>& out) {
      const auto& own = *static_cast<const Table*>(any);
      fill(out, own.size() + 1, [&](Index k, Index i) { return own[k - 1][reader.row(i)]; });
    };
    return result;
  }

 private:
  /// Gives `out` so many columns: ones, and then `entry(column, row)`.
  template <class Entry>
  static void fill(Block<double>& out, Index size, const Entry& entry) {
    List<Column<double>> columns(1, {Block<double>::ones()});
    for (Index k = 1; k < size; ++k) {
      double* column = out.scratch();
      for (Index i = 0; i < out.rows(); ++i) column[i] = entry(k, i);
      out.pad(column);
      columns.push_back({column});
    }
    out.columns = std::move(columns);
  }
};

}  // namespace bayeslin::detail
