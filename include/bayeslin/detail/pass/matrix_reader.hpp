// Turns the caller's rows into checked blocks of features and targets.
#pragma once

#include <algorithm>
#include <string>
#include <type_traits>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/core/resolution.hpp"
#include "bayeslin/detail/kernels/panel.hpp"
#include "bayeslin/detail/kernels/read_rows.hpp"
#include "bayeslin/detail/pass/rows.hpp"

namespace bayeslin::detail {

/// The caller's inputs, targets and perhaps weights, and the basis, as functions on blocks of type `T`.
template <class T>
struct Matrices {
  Where where;
  const char* name;  // Of the inputs.
  Index count;
  Index inputs;
  Index targets;
  Index first_target;  // Of the caller's, or -1 if these are all.
  T largest_weight;
  /// Appends inputs, targets and weights, from the given row on.
  FunctionRef<void(Index, Block<T>&)> read;
  /// Appends the features of the first block's inputs to the second. False if it met an input that is not finite.
  FunctionRef<bool(const Block<T>&, Block<T>&, Origins)> expand;
};

/// Whether the weight of a row is above `least`.
template <class T>
BAYESLIN_INLINE bool weight_counts(Where where, Index row, T weight, T least = 0) {
  const auto value = static_cast<double>(weight);
  if (is_finite(value) && weight >= 0 && weight <= least) return false;
  if (is_finite(value) && value > 0 && value < 0x1p960) return true;
  refuse_value(where, {is_finite(weight) ? Because::bad_value : Because::not_finite, "weights(", Place{row}, ") is ",
                       weight, " but must be 0, or a positive double below 1e289"});
}

/// `Weighted` is part of the type so that only a program with weights compiles their code.
template <class T, bool Weighted>
class MatrixReader final : public RowReader {
 public:
  MatrixReader(const Matrices<T>& rows, bool takes_bands) : rows_(rows) { features_.takes_bands = takes_bands; }

  /// Origins are chosen among the heavier rows alone, since a kernel's weights may single out a few.
  bool load(Index index, Origins origins) override {
    if (index == index_ && !(heavy_only_ && !kept_.empty())) return data_.rows() > 0;
    heavy_only_ = origins.choosing;
    index_ = index;
    data_.reset((std::min)(block_rows, rows_.count - index * block_rows));
    rows_.read(index * block_rows, data_);
    for (Index k = 0; new_inputs != nullptr && k < (std::min)(new_inputs->size(), rows_.inputs); ++k) {
      if ((*new_inputs)[k].empty()) continue;
      T* column = data_.scratch();
      std::copy_n(&(*new_inputs)[k][index * block_rows], data_.rows(), column);
      data_.pad(column);
      data_.columns[k] = {column};
    }
    kept_.clear();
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
      root_weights = {hi, hi + panel_stride};
      log_weight_sum = take_roots(in_doubles(data_.columns.back()), hi);
    }
    return true;
  }

  /// Weights and long double are read here, so those rule it out.
  void allow_deferring() override {
    if (std::is_same_v<T, double> && !Weighted) data_.reader = Reader::transposing;
  }

  Block<double>& block() override {
    if constexpr (std::is_same_v<T, double>) {
      return features_;
    } else {
      return split_;
    }
  }
  const double* input(Index k) override { return in_doubles(data_[k]).hi; }

  [[nodiscard]] Index row(Index i) const override { return index_ * block_rows + (kept_.empty() ? i : kept_[i]); }

  [[noreturn]] BAYESLIN_COLD void refuse(Index column) const override {
    for (Index i = 0; i < data_.rows(); ++i) {
      for (Index j = 0; j < rows_.inputs + rows_.targets; ++j) {
        if (is_finite(data_[j].hi[i])) continue;
        const bool input = j < rows_.inputs;
        const bool vector = input ? rows_.inputs == 1 : rows_.targets == 1 && rows_.first_target < 0;
        const char* name = input ? rows_.name : "y";
        const T value = data_[j].hi[i];
        if (vector)
          refuse_value(rows_.where,
                       {Because::not_finite, name, "(", Place{row(i)}, ") is ", value, ", which is not finite"});
        refuse_value(rows_.where, {Because::not_finite, name, "(", Place{row(i)}, ", ",
                                   input ? j : j - rows_.inputs + std::max<Index>(rows_.first_target, 0), ") is ",
                                   value, ", which is not finite"});
      }
    }
    const Index features = features_.cols() - rows_.targets;
    const std::string name = column < features           ? join({"feature ", column})
                             : column < features_.cols() ? "y"
                                                         : "a weight";
    for (Index i = 0; column < features && features_[column].hi != nullptr && i < data_.rows(); ++i) {
      const T value = features_[column].hi[i];
      if (!is_finite(value))
        refuse_value(rows_.where,
                     {Because::not_finite, name, " of row ", Place{row(i)}, " is ", value, ", which is not finite"});
    }
    refuse_range(rows_.where, name, join({" near row ", row(0)}));
  }

 private:
  static constexpr double heavy_share = 0x1p-40;  // Of the largest weight.

  bool drop_unweighted_rows() {
    const T* weights = data_.columns.back().hi;
    const T least = rows_.largest_weight * (heavy_only_ ? heavy_share : negligible_weight);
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

  const Matrices<T>& rows_;
  Index index_ = -1;
  bool heavy_only_ = false;
  Block<T> data_;
  Block<T> spare_;
  Block<T> features_;
  Block<double> split_;
  List<Index> kept_;  // The rows that count, if any does not.
};

BAYESLIN_INSTANCE(class MatrixReader<double, false>);
BAYESLIN_INSTANCE(class MatrixReader<double, true>);

}  // namespace bayeslin::detail
