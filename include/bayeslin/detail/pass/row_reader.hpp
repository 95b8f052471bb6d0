// Turns the caller's rows into checked blocks of features and targets.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/core/resolution.hpp"
#include "bayeslin/detail/kernels/panel.hpp"
#include "bayeslin/detail/kernels/read_rows.hpp"

namespace bayeslin::detail {

/// The origins of a basis's polynomials. While `choosing`, the basis sets them from the rows that it is given.
struct Origins {
  double* values = nullptr;
  bool choosing = false;
};

/// The median of a few evenly spaced rows: typical, whatever the outliers.
template <class T>
T typical_value(const T* column, Index rows) {
  constexpr Index most = 31;
  std::array<T, most> space{};
  T* sample = space.data();
  const Index size = std::min(rows, most);
  for (Index i = 0; i < size; ++i) sample[i] = column[rows * (2 * i + 1) / (2 * size)];
  std::nth_element(sample, sample + size / 2, sample + size);
  return sample[size / 2];
}

template <class T>
class RowReader;

/// Rows of inputs, targets and perhaps weights, with their Eigen types and the basis erased.
template <class T>
struct Rows {
  Where where;
  const char* name;  // Of the inputs.
  Index count;
  Index inputs;
  Index targets;
  bool weighted;
  T largest_weight;
  Real resolution;  // The relative error of the inputs.
  /// Appends inputs, targets and weights, from the given row on.
  FunctionRef<void(Index, Block<T>&)> read;
  /// Appends the features of the first block's inputs to the second. False if it met an input that is not finite.
  FunctionRef<bool(const Block<T>&, Block<T>&, Origins)> expand;
  /// `RowReader::prepare<weighted>`, so that only a program with weights compiles their code.
  bool (RowReader<T>::*prepare)(Origins);
};

/// Whether the weight of a row is above `least`.
template <class T>
BAYESLIN_INLINE bool weight_counts(Where where, Index row, T weight, T least = 0) {
  const auto value = static_cast<double>(weight);
  if (is_finite(value) && weight >= 0 && weight <= least) return false;
  if (is_finite(value) && value > 0 && value < 0x1p960) return true;
  refuse_value(where, {"weights(", row, ") is ", weight, " but must be 0, or a positive double below 1e289"});
}

/// For a column whose sums cannot be kept.
[[noreturn]] BAYESLIN_COLD inline void refuse_range(Where where, const std::string& name,
                                                    const std::string& place = "") {
  refuse_value(where, {name, " is outside the range ", real_holds_squares ? "1e-289 to 1e307" : "1e-120 to 1e120",
                       place, "; rescale the data"});
}

template <class T>
class RowReader {
 public:
  /// @param least_band the fewest features that may come as a `Band`; 0 if none may.
  explicit RowReader(const Rows<T>& rows, Index least_band = 0) : rows_(rows) {
    features_.band.least_size = least_band;
  }

  /// Makes block `index` the current one, less its rows of negligible weight. False if none is left.
  /// Origins are chosen among the heavier rows alone, since a kernel's weights may single out a few.
  bool load(Index index, Origins origins) {
    if (index == index_ && !(heavy_only_ && !kept_.empty())) return data_.rows() > 0;
    heavy_only_ = origins.choosing;
    index_ = index;
    data_.reset(std::min(block_rows, rows_.count - index * block_rows));
    rows_.read(index * block_rows, data_);
    kept_.clear();
    return (this->*rows_.prepare)(origins);
  }

  /// From now on, `block()` may hold a deferred copy. Weights and long double are read here, so those rule it out.
  void allow_deferring() {
    if (std::is_same_v<T, double> && !rows_.weighted) data_.reader = Reader::transposing;
  }

  /// The rest of `load`, once the rows are read.
  template <bool Weighted>
  bool prepare(Origins origins) {
    if constexpr (Weighted) {
      if (!drop_unweighted_rows()) return false;
    }
    features_.follow(data_);
    if (!rows_.expand(data_, features_, origins)) refuse(0);
    for (Index t = 0; t < rows_.targets; ++t) features_.columns.push_back(data_[rows_.inputs + t]);
    if constexpr (!std::is_same_v<T, double>) {
      split_.reset(data_.rows());
      for (const Column<T>& column : features_.columns) split_.columns.push_back(in_doubles(column));
    }
    if constexpr (Weighted) {
      double* hi = block().scratch(2);
      root_ = {hi, hi + panel_stride};
      log_weight_sum_ = take_roots(in_doubles(data_.columns.back()), hi);
    }
    return true;
  }

  /// The features and then the targets.
  Block<double>& block() {
    if constexpr (std::is_same_v<T, double>) {
      return features_;
    } else {
      return split_;
    }
  }
  /// The inputs, targets and weights, as they were read.
  [[nodiscard]] const Block<T>& data() const { return data_; }
  /// The caller's index of row i of `block()`.
  [[nodiscard]] Index row(Index i) const { return index_ * block_rows + (kept_.empty() ? i : kept_[i]); }
  [[nodiscard]] Column<double> root_weights() const { return root_; }
  [[nodiscard]] double log_weight_sum() const { return log_weight_sum_; }

  /// Says what is wrong with the current block, given a column of `block()` that could not be summed.
  [[noreturn]] BAYESLIN_COLD void refuse(Index column) const {
    for (Index i = 0; i < data_.rows(); ++i) {
      for (Index j = 0; j < rows_.inputs + rows_.targets; ++j) {
        if (is_finite(data_[j].hi[i])) continue;
        const bool input = j < rows_.inputs;
        const bool vector = (input ? rows_.inputs : rows_.targets) == 1;
        const std::string place = vector ? join({row(i)}) : join({row(i), ", ", input ? j : j - rows_.inputs});
        refuse_value(rows_.where,
                     {input ? rows_.name : "y", "(", place, ") is ", data_[j].hi[i], ", which is not finite"});
      }
    }
    const Index features = features_.cols() - rows_.targets;
    const std::string name = column < features           ? join({"feature ", column})
                             : column < features_.cols() ? "y"
                                                         : "a weight";
    for (Index i = 0; column < features && features_[column].hi != nullptr && i < data_.rows(); ++i) {
      const T value = features_[column].hi[i];
      if (!is_finite(value))
        refuse_value(rows_.where, {name, " of row ", row(i), " is ", value, ", which is not finite"});
    }
    refuse_range(rows_.where, name, join({" near row ", row(0)}));
  }

 private:
  bool drop_unweighted_rows() {
    const T* weights = data_.columns.back().hi;
    const T least = rows_.largest_weight * (heavy_only_ ? 0x1p-40 : negligible_weight);
    Index zeros = 0;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (!weight_counts(rows_.where, row(i), weights[i], least)) ++zeros;
    }
    if (zeros == 0) return true;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (weights[i] > least) kept_.push_back(i);
    }
    spare_.reset(kept_.size());
    for (Index j = 0; !kept_.empty() && j < data_.cols(); ++j) {
      T* column = spare_.append();
      for (Index i = 0; i < kept_.size(); ++i) column[i] = data_[j].hi[kept_[i]];
      spare_.pad(column);
    }
    std::swap(data_, spare_);
    return !kept_.empty();
  }

  /// Writes the square roots of the weights, high words and then low, and returns the sum of their logarithms.
  double take_roots(Column<double> weights, double* hi) {
    const Index rows = data_.rows();
    double* lo = hi + panel_stride;
    if (rows_.largest_weight >= 1 || *std::min_element(weights.hi, weights.hi + rows) > 0x1p-960)
      return dispatch<RootWeights>(weights, rows, hi, lo);
    // The low word of so small a weight would underflow, though that of its root does not.
    for (Index i = 0; i < data_.padded_rows(); ++i) {
      hi[i] = weights.hi[i] * 0x1p200;
      lo[i] = weights.lo != nullptr ? weights.lo[i] * 0x1p200 : 0;
    }
    const double log_sum = dispatch<RootWeights>(Column<double>{hi, lo}, rows, hi, lo);
    for (Index i = 0; i < data_.padded_rows(); ++i) {
      hi[i] *= 0x1p-100;
      lo[i] *= 0x1p-100;
    }
    return log_sum - 200 * log_two<double> * static_cast<double>(rows);
  }

  /// A long double column as high and low words.
  Column<double> in_doubles(const Column<T>& column) {
    if constexpr (std::is_same_v<T, double>) {
      return column;
    } else {
      if (column.hi == Block<T>::ones()) return {Block<double>::ones()};
      double* hi = split_.scratch(2);
      for (Index i = 0; i < split_.padded_rows(); ++i) {
        const DoubleDouble value =
            column.lo != nullptr ? widen(column.hi[i]) + widen(column.lo[i]) : widen(column.hi[i]);
        hi[i] = value.hi.v;
        hi[i + panel_stride] = value.lo.v;
      }
      return {hi, hi + panel_stride};
    }
  }

  const Rows<T>& rows_;
  Index index_ = -1;
  bool heavy_only_ = false;
  Block<T> data_;
  Block<T> spare_;
  Block<T> features_;
  Block<double> split_;
  List<Index> kept_;  // The rows that count, if any does not.
  Column<double> root_;
  double log_weight_sum_ = 0;
};

}  // namespace bayeslin::detail
