// What a `FittedNoise` does with the rows that it was learned from: it whitens them, and leaves each out.
#pragma once

#include <algorithm>
#include <memory>

#include "bayeslin/detail/noise/fitted_noise.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

BAYESLIN_DECL void FittedNoise::whiten_moved(const Rows& rows, FunctionRef<void(const Rows&)> use) const {
  if (!parts_.process) return with_reweighted_rows(rows, parts_.scales[0]->factors(rows), parts_.hidden_squares, use);
  const Process& process = *parts_.process;
  Real count = 0;
  List<double> y(rows.count);
  List<List<double>> x(rows.inputs + 1, List<double>(rows.count));  // The last is the fitted curve.
  rows.for_each_block(frame_.origins(), [&](RowReader& reader) {
    for (Index i = 0; i < reader.block().rows(); ++i, ++count) y[reader.row(i)] = reader.block().columns.back().hi[i];
    for (Index k = 0; k <= rows.inputs; ++k) {
      const double* values = k < rows.inputs ? reader.input(k) : nullptr;
      for (Index i = 0; i < reader.block().rows(); ++i)
        x[k][reader.row(i)] = values != nullptr ? values[i] : static_cast<double>(curve_at(reader.block(), i, mean_));
    }
  });
  if (count != plain.count) refuse_other_rows(rows.where, static_cast<Index>(count), plain.count);
  RowTable table = process.read(rows);
  RowTable marked = table;
  marked.set_columns(0);
  List<double> weights(process.factors.empty() ? 0 : rows.count);
  for (Index i = 0; !weights.empty() && i < table.size(); ++i) weights[table.rows[i]] = table.weights[i];
  process.whiten(members_.theta(), table);
  const auto open = [&](bool /*takes_bands*/) {
    return std::unique_ptr<RowReader>(new RowTableReader(rows.where, frame_, table, x));
  };
  const auto whitened = [&](Index columns, FunctionRef<void(Index, double*)> fill) {
    RowTable other = marked;
    other.set_columns(columns);
    for (Index i = 0; i < other.size(); ++i) {
      fill(other.rows[i], other.row(i));
      for (Index j = 0; !process.gains.empty() && j < columns; ++j) other.row(i)[j] /= process.gains[other.rows[i]];
    }
    process.whiten(members_.theta(), other);
    List<double> result;
    for (Index i = 0; i < other.size(); ++i) result.append(other.row(i), other.row(i) + columns);
    return result;
  };
  const Mixing mixing{x, whitened, weights, y};
  use({rows.where, rows.layout, rows.count, rows.inputs, 1, false, rows.digits, 0, open, &mixing,
       parts_.hidden_squares});
}

/// theta and the weights stay as they were learned. The size of a Gaussian noise is learned again without the row.
BAYESLIN_DECL List<LeftOut> FittedNoise::leave_out_moved(const Rows& rows, const Estimate& estimate) const {
  const Real dof = tails_.dof();
  List<Cavity> cavities;
  whiten_moved(rows, [&](const Rows& white) {
    const Residuals residuals(white, estimate.central);  // It refuses other rows.
    for (const Residual& row : parts_.process ? List<Residual>() : residuals.rows()) {
      const Real slack = residuals.is_indispensable(row) ? 0 : row.slack;
      cavities.push_back({row.index, slack > 0 ? static_cast<double>(row.scaled / slack / row.root_weight) : 0,
                          static_cast<double>(slack * square(row.root_weight)),
                          static_cast<double>(1 / square(row.root_weight))});
    }
  });
  if (parts_.process) cavities = cavities_of(*parts_.process, members_.theta(), rows, estimate.central);
  List<double> weights(rows.count);
  List<Forecast> scaled(rows.count);
  const Member& central = members_.all[0];
  const Real s2 = central.curve.variance;
  rows.for_each_block(frame_.origins(), [&](RowReader& reader) {
    for (Index i = 0; i < reader.block().rows(); ++i) {
      weights[reader.row(i)] = weight_of(reader, i);
      scaled[reader.row(i)] = {
          reader.block().columns.back().hi[i], {}, {s2 * central.white / weight_of(reader, i), dof}, {}};
    }
  });
  for (const Cavity& row : cavities) scaled[row.index].mean -= row.residual;
  for (const auto& scale : parts_.scales) scale->scale(rows, scaled);
  List<LeftOut> all;
  for (const Cavity& row : cavities) {
    if (row.precision == 0) refuse_indispensable(rows.where, row.index);
    const Real left =
        is_finite(dof) && dof > 1 ? (s2 * dof - square(Real{row.residual}) * row.precision) / (dof - 1) : s2;
    const Scatter<Real> curve{s2 * std::max<Real>(1 / row.precision - row.own, 0), dof};
    all.push_back({row.index, weights[row.index], row.residual, 1 - row.slack(),
                   parts_.scales.empty() || is_given ? Scatter<Real>{left / row.precision, dof - 1}
                                                     : sum_of(curve, scaled[row.index].noise)});
  }
  return all;
}

#endif

}  // namespace bayeslin::detail
