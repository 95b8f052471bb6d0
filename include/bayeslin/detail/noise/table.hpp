// Rows of a frame, held in memory so that they can be sorted and whitened.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "bayeslin/detail/noise/frame.hpp"

namespace bayeslin::detail {

/// The times or labels of a block, which are in this column of x.
inline const double* checked_keys(Where where, RowReader& reader, Index column, const char* meaning) {
  const double* keys = reader.input(column);
  for (Index i = 0, rows = reader.block().rows(); i < rows; ++i) {
    if (!is_finite(keys[i]))
      refuse_value(where,
                   {"x(", reader.row(i), ", ", column, ") is ", keys[i], ", but a ", meaning, " must be finite"});
  }
  return keys;
}

/// The weight of row i of a block.
inline double weight_of(const RowReader& reader, Index i) {
  const auto [hi, lo] = reader.root_weights;
  return hi != nullptr ? hi[i] * (hi[i] + 2 * lo[i]) : 1;
}

struct Table {
  Index columns;
  Index width;          // The same with their padding.
  List<double> values;  // Row after row.
  List<double> keys;    // Times or labels.
  List<double> weights;
  List<Index> rows;  // The caller's indices.

  /// With no rows.
  explicit Table(Index count) : columns(count), width(round_up(count, wide_granule)) {}
  explicit Table(const Frame& frame) : Table(frame.size() + 2) {}

  /// @param column that of the keys in x, if `meaning` is not null.
  Table(const Frame& frame, const Rows& given, Index column, const char* meaning) : Table(frame) {
    values.reserve(static_cast<std::size_t>(given.count * width));
    frame.read(given, [&](RowReader& reader, const double* block) {
      const Index count = reader.block().rows();
      values.insert(values.end(), block, block + count * width);
      const double* own = meaning != nullptr ? checked_keys(given.where, reader, column, meaning) : nullptr;
      for (Index i = 0; i < count; ++i) {
        keys.emplace_back(own != nullptr ? own[i] : 0);
        weights.emplace_back(weight_of(reader, i));
        rows.emplace_back(reader.row(i));
      }
    });
  }

  [[nodiscard]] Index size() const { return keys.size(); }
  [[nodiscard]] double* row(Index i) { return values.data() + i * width; }
  [[nodiscard]] const double* row(Index i) const { return values.data() + i * width; }

  /// The same rows, with so many columns of zeros.
  [[nodiscard]] Table with_columns(Index count) const {
    Table other(count);
    other.values = List<double>(size() * other.width);
    other.keys = keys;
    other.weights = weights;
    other.rows = rows;
    return other;
  }

  /// Keeps only the rows in `order`.
  void arrange(const List<Index>& order) {
    const Table old = std::exchange(*this, Table(columns));
    for (const Index i : order) {
      values.insert(values.end(), old.row(i), old.row(i) + width);
      keys.emplace_back(old.keys[i]);
      weights.emplace_back(old.weights[i]);
      rows.emplace_back(old.rows[i]);
    }
  }

  /// Rows with equal keys keep their order.
  void sort() {
    if (std::is_sorted(keys.begin(), keys.end())) return;
    List<Index> order = index_range(0, size());
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return keys[a] < keys[b]; });
    arrange(order);
  }
};

/// Reads a whitened table as if it were the caller's rows.
class TableReader final : public RowReader {
 public:
  /// @param inputs the columns of x, by the caller's indices.
  TableReader(Where where, const Frame& frame, const Table& table, const List<List<double>>& inputs)
      : where_(where), frame_(frame), table_(table), inputs_(inputs) {}

  bool load(Index index, Origins origins) override {
    first_ = index * block_rows;
    if (first_ >= table_.size()) return false;
    block_.reset((std::min)(block_rows, table_.size() - first_));
    const Index columns = frame_.size() + 1;
    const List<double> about = std::vector<double>(origins.values, origins.values + frame_.origins().size());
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
  const Table& table_;
  const List<List<double>>& inputs_;
  Index first_ = 0;
  Block<double> block_;
};

}  // namespace bayeslin::detail
