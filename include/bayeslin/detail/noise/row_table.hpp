// Rows of a frame, held in memory so that they can be sorted and whitened.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/noise/frame.hpp"

namespace bayeslin::detail {

struct RowTable {
  Index columns;
  Index width;          // The same with their padding.
  Index mark_count;     // The numbers that place a row among groups and series.
  List<double> values;  // Row after row, as are the next.
  List<double> marks;
  List<double> times;
  List<double> weights;
  List<Index> rows;  // The caller's indices.

  /// With no rows.
  explicit RowTable(Index count, Index marks_each = 0)
      : columns(count), width(round_up(count, wide_granule)), mark_count(marks_each) {}

  [[nodiscard]] Index size() const { return rows.size(); }
  [[nodiscard]] double* row(Index i) { return values.data() + i * width; }
  [[nodiscard]] const double* row(Index i) const { return values.data() + i * width; }
  [[nodiscard]] double* marks_of(Index i) { return marks.data() + i * mark_count; }
  [[nodiscard]] const double* marks_of(Index i) const { return marks.data() + i * mark_count; }

  /// Drops rows, or adds some of zeros.
  void resize(Index count) {
    values.resize(count * width);
    marks.resize(count * mark_count);
    times.resize(count);
    weights.resize(count);
    rows.resize(count);
  }

  /// Appends a block as `Frame::read` gives it.
  void append(RowReader& reader, const double* block) {
    const Index first = size();
    const Index count = reader.block().rows();
    resize(first + count);
    std::copy_n(block, count * width, row(first));
    for (Index i = 0; i < count; ++i) {
      weights[first + i] = weight_of(reader, i);
      rows[first + i] = reader.row(i);
    }
  }

  /// Appends row i of a table of the same shape.
  void append(const RowTable& other, Index i) {
    values.append(other.row(i), other.row(i) + width);
    marks.append(other.marks_of(i), other.marks_of(i) + mark_count);
    times.emplace_back(other.times[i]);
    weights.emplace_back(other.weights[i]);
    rows.emplace_back(other.rows[i]);
  }

  /// Drops columns, or adds some of zeros.
  void set_columns(Index count) {
    if (count == columns) return;
    const Index kept = (std::min)(count, std::exchange(columns, count));
    const Index old_width = std::exchange(width, round_up(count, wide_granule));
    const List<double> old = std::exchange(values, List<double>(size() * width));
    for (Index i = 0; i < size(); ++i) std::copy_n(old.data() + i * old_width, kept, row(i));
  }

  /// Keeps only the rows in `order`.
  void arrange(const List<Index>& order) {
    const RowTable old = std::exchange(*this, RowTable(columns, mark_count));
    values.reserve(old.values.size());
    for (const Index i : order) append(old, i);
  }

  /// By `before(i, j)`. Rows that tie keep their order.
  template <class Before>
  void sort(const Before& before) {
    List<Index> order = index_range(0, size());
    if (std::is_sorted(order.begin(), order.end(), before)) return;
    std::stable_sort(order.begin(), order.end(), before);
    arrange(order);
  }
};

/// Reads a whitened table as if it were the caller's rows.
class RowTableReader final : public RowReader {
 public:
  /// @param inputs the columns of x, by the caller's indices.
  RowTableReader(Where where, const Frame& frame, const RowTable& table, const List<List<double>>& inputs)
      : where_(where), frame_(frame), table_(table), inputs_(inputs) {}

  bool load(Index index, Origins origins) override {
    first_ = index * block_rows;
    if (first_ >= table_.size()) return false;
    block_.reset((std::min)(block_rows, table_.size() - first_));
    const Index columns = frame_.size() + 1;
    const List<double> about(origins.values, origins.values + frame_.origins().size());
    double* words = block_.scratch(2 * columns);
    for (Index i = 0; i < block_.rows(); ++i) {
      const WideMatrix entries = frame_.restored(table_.row(first_ + i), about);
      for (Index j = 0; j < columns; ++j)
        WidePointer<double>{words + 2 * j * panel_stride + i, panel_stride}.store(entries(j));
    }
    block_.pad(words, 2 * columns);
    for (Index j = 0; j < columns; ++j, words += 2 * panel_stride)
      block_.columns.push_back({words, words + panel_stride});
    return true;
  }

  Block<double>& block() override { return block_; }

  const double* input(Index k) override {
    double* column = block_.scratch();
    for (Index i = 0; i < block_.rows(); ++i) column[i] = inputs_[k][row(i)];
    return column;
  }

  [[nodiscard]] Index row(Index i) const override { return table_.rows[first_ + i]; }
  [[noreturn]] void refuse(Index /*column*/) const override { refuse_range(where_, "a whitened row"); }

 private:
  Where where_;
  const Frame& frame_;
  const RowTable& table_;
  const List<List<double>>& inputs_;
  Index first_ = 0;
  Block<double> block_;
};

}  // namespace bayeslin::detail
