// Rows of features and targets that can be read any number of times, with their Eigen types and the basis erased.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "bayeslin/detail/core/error.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/pass/layout.hpp"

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
  const Index size = (std::min)(rows, most);
  for (Index i = 0; i < size; ++i) sample[i] = column[rows * (2 * i + 1) / (2 * size)];
  std::nth_element(sample, sample + size / 2, sample + size);
  return sample[size / 2];
}

/// For a column whose sums cannot be kept.
[[noreturn]] BAYESLIN_COLD inline void refuse_range(Where where, const std::string& name,
                                                    const std::string& place = "") {
  refuse_value(where, {Because::out_of_range, name, " is outside the range ",
                       real_holds_squares ? "1e-289 to 1e307" : "1e-120 to 1e120", place, "; rescale the data"});
}

/// Holds one block of rows at a time. Each thread has its own.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Makes block `index` the current one, less its rows of negligible weight. False if none is left.
  virtual bool load(Index index, Origins origins) = 0;
  /// From now on, `block()` may hold a deferred copy.
  virtual void allow_deferring() {}

  /// The features and then the targets.
  virtual Block<double>& block() = 0;
  /// Column k of the caller's inputs.
  virtual const double* input(Index k) = 0;
  /// The caller's index of row i of `block()`.
  [[nodiscard]] virtual Index row(Index i) const = 0;
  /// Says what is wrong with the current block, given a column of `block()` that could not be summed.
  [[noreturn]] virtual void refuse(Index column) const = 0;

  Column<double> root_weights;  // The square roots of the block's weights; null if it has none.
  double log_weight_sum = 0;
  /// If it is set before the first `load`, each list that is not empty takes the place of that column of x.
  const List<List<double>>* new_inputs = nullptr;
};

/// The weight of row i of a block.
inline double weight_of(const RowReader& reader, Index i) {
  const auto [hi, lo] = reader.root_weights;
  return hi != nullptr ? hi[i] * (hi[i] + 2 * lo[i]) : 1;
}

/// Of whitened rows, each of which is a mixture of the caller's.
struct Mixing {
  const List<List<double>>& inputs;  // The columns of x and then the fitted curve, by the caller's indices.
  /// Whitens so many other columns, which the function writes for each of the caller's rows. It returns them row after
  /// row, in the order in which the rows are read.
  FunctionRef<List<double>(Index, FunctionRef<void(Index, double*)>)> whitened;
  const List<double>& weights;  // Those that the noise has given the caller's rows.
  const List<double>& targets;  // Their y.
};

/// It borrows the caller's matrices, so it lives only as long as the call.
struct Rows {
  Where where;
  const std::shared_ptr<const Layout>& layout;
  Index count;
  Index inputs;
  Index targets;
  bool weighted;
  int digits;       // The binary digits of the basis's scalar type.
  Real resolution;  // The relative error of the inputs.
  /// Makes a reader. It is told whether it may give runs of features as a `Band`.
  FunctionRef<std::unique_ptr<RowReader>(bool)> open;
  const Mixing* mixing = nullptr;
  Real hidden_squares = 0;  // What a fit has added to the residual sum of squares, as for rounded readings.

  [[nodiscard]] Index blocks() const { return (count + block_rows - 1) / block_rows; }

  /// Calls `use` with each block in turn, its polynomials being about `origins`.
  void for_each_block(List<double> origins, FunctionRef<void(RowReader&)> use) const {
    const std::unique_ptr<RowReader> reader = open(false);
    for (Index b = 0; b < blocks(); ++b) {
      if (reader->load(b, {origins.data()})) use(*reader);
    }
  }
};

BAYESLIN_INSTANCE(double typical_value(const double*, Index));

}  // namespace bayeslin::detail
