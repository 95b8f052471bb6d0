// Turns the caller's rows into checked blocks of features and targets.
#pragma once

#include <algorithm>
#include <string>
#include <type_traits>

#include "bayeslin/core/checks.hpp"
#include "bayeslin/core/function_ref.hpp"
#include "bayeslin/core/list.hpp"
#include "bayeslin/kernels/panel.hpp"
#include "bayeslin/kernels/read_rows.hpp"

namespace bayeslin::detail {

/// The origins of a basis's polynomials. While `choosing`, the basis sets them from the rows that it is given.
struct Origins {
  double* values = nullptr;
  bool choosing = false;
};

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
  /// Appends inputs, targets and weights, from the given row on.
  FunctionRef<void(Index, Block<T>&)> read;
  /// Appends the features of the first block's inputs to the second. False if it met an input that is not finite.
  FunctionRef<bool(const Block<T>&, Block<T>&, Origins)> expand;
  /// `RowReader::prepare<weighted>`, so that only a program with weights compiles their code.
  bool (RowReader<T>::*prepare)(Origins);
};

/// Whether the weight of a row is positive. It is refused unless it is 0, or its square root and low word are in range.
template <class T>
BAYESLIN_INLINE bool weight_counts(Where where, Index row, T weight) {
  const auto value = static_cast<double>(weight);
  if (is_finite(value) && value > 0x1p-960 && value < 0x1p960) return true;
  if (is_finite(value) && weight == 0) return false;
  refuse_value(where, {"weights(", row, ") is ", weight, " but must be 0, or between 1e-289 and 1e289"});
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

  /// Makes block `index` the current one, less its rows of weight 0. False if none is left.
  bool load(Index index, Origins origins) {
    if (index == index_) return data_.rows() > 0;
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
      log_weight_sum_ = dispatch<RootWeights>(in_doubles(data_.columns.back()), data_.rows(), hi, hi + panel_stride);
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
    Index zeros = 0;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (!weight_counts(rows_.where, row(i), weights[i])) ++zeros;
    }
    if (zeros == 0) return true;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (weights[i] != 0) kept_.push_back(i);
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
  Block<T> data_;
  Block<T> spare_;
  Block<T> features_;
  Block<double> split_;
  List<Index> kept_;  // The rows of positive weight, if any has weight 0.
  Column<double> root_;
  double log_weight_sum_ = 0;
};

}  // namespace bayeslin::detail
