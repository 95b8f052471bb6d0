// Rows whose inputs have been moved, so that their features are taken elsewhere.
#pragma once

#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/noise/changed_rows.hpp"
#include "bayeslin/detail/noise/record.hpp"

namespace bayeslin::detail {

/// Each list is by the caller's rows.
struct Moves {
  List<Index> columns;
  List<List<double>> inputs;  // For each column of x, what takes its place; empty if nothing does.
  List<double> shifts{};      // What is added to y; empty for nothing.
  List<double> adjusted{};    // Where each row is thought to lie, column after column.

  static Moves load(const Record& record) {
    Moves moves{record.indices("moved columns"), {}, record.get("moved y")};
    const Index count = moves.shifts.size();
    moves.adjusted = record.get("adjusted inputs", count * moves.columns.size());
    const List<double>& all = record.get("moved inputs", moves.adjusted.size());
    for (Index k = 0; k < moves.columns.size(); ++k) {
      Record::require(moves.columns[k] >= moves.inputs.size() && moves.columns[k] < max_features, "moved columns");
      moves.inputs.resize(moves.columns[k] + 1);
      moves.inputs.back().assign(all.begin() + k * count, all.begin() + (k + 1) * count);
    }
    return moves;
  }

  void save(Record& record) const {
    record.put_indices("moved columns", columns);
    record.numbers.insert({{"moved y", shifts}, {"adjusted inputs", adjusted}});
    List<double>& all = record.numbers["moved inputs"];
    for (const Index column : columns) all.append(inputs[column].begin(), inputs[column].end());
  }

  void apply(const Rows& rows, FunctionRef<void(const Rows&)> use) const {
    if (rows.count != inputs.back().size())
      refuse_other_rows(rows.where, rows.count, static_cast<Real>(inputs.back().size()));
    const auto open = [&](bool takes_bands) {
      std::unique_ptr<RowReader> reader = rows.open(takes_bands);
      reader->new_inputs = &inputs;
      return reader;
    };
    const auto shift = [&](ChangedReader& reader, Origins /*origins*/) {
      if (shifts.empty()) return;
      Column<double>& y = reader.block().columns.back();
      const double* by = reader.gathered(shifts);
      double* hi = reader.block().scratch(2);
      for (Index i = 0; i < reader.block().padded_rows(); ++i) {
        const DoubleDouble sum = widen(y.hi[i], y.lo != nullptr ? y.lo[i] : 0) + widen(by[i]);
        hi[i] = sum.hi.v;
        hi[i + panel_stride] = sum.lo.v;
      }
      y = {hi, hi + panel_stride};
    };
    Rows moved = rows;
    moved.open = open;
    with_changed_rows(moved, shift, use);
  }
};

}  // namespace bayeslin::detail
