// The one pass over the data.
#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>

#include "bayeslin/statistics/accumulator.hpp"
#include "bayeslin/statistics/banded_accumulator.hpp"
#include "bayeslin/statistics/moments.hpp"
#include "bayeslin/statistics/row_reader.hpp"

namespace bayeslin::detail {

enum class Sums {
  exact,    // Double-double: safe to subtract from.
  fastest,  // Plain double for a large batch that proves well conditioned, else double-double.
};

/// What a pass over a large batch may try, to save time.
struct Shortcuts {
  bool plain = false;   // Sums in plain double.
  bool band = false;    // Leaving out the zeros of a band.
  bool powers = false;  // Leaving out the products of powers that others imply.
};

/// The loop of `try_sum`, for either kind of accumulator.
template <class T, class AnyAccumulator>
bool sum_blocks(RowReader<T>& reader, Index blocks, AnyAccumulator sums, Moments& moments) {
  // An early look at the conditioning, where it costs little beside a second pass.
  [[maybe_unused]] const Index screen = std::max<Index>(4, 4 * moments.gram.size() / block_rows);
  Real count = 0;
  Real log_weight_sum = 0;
  for (Index b = 0; b < blocks; ++b) {
    if (!reader.load(b, {moments.origins.data()})) continue;
    if constexpr (std::is_same_v<AnyAccumulator, BandedAccumulator>) {
      if (!sums.add(reader.block(), reader.root_weights())) return false;
    } else {
      if (b == screen && blocks >= 4 * screen && !sums.keeps_digits(2 * Accumulator::plain_limit)) return false;
      const Index bad_column = sums.add(reader.block(), reader.root_weights());
      if (bad_column >= 0) reader.refuse(bad_column);
    }
    count += static_cast<Real>(reader.block().rows());
    log_weight_sum += reader.log_weight_sum();
  }
  if (!sums.finish()) return false;
  moments.shifts = sums.shifts();
  moments.gram = std::move(sums).gram();
  moments.count = count;
  moments.log_weight_sum = log_weight_sum;
  return true;
}

/// Fewer rows than this are always summed in double-double.
inline constexpr Index large_batch = 4096;

/// Fills `moments`, which is empty, from `rows`. Returns false, and leaves it empty, if plain sums would lose digits,
/// or if a band met a bad value, whose row only a pass with no shortcuts can name.
template <class T>
bool try_sum(const Rows<T>& rows, Shortcuts shortcuts, Moments& moments) {
  const Index blocks = (rows.count + block_rows - 1) / block_rows;
  RowReader<T> reader(rows, shortcuts.band ? BandedAccumulator::least_band(moments.ones()) : 0);
  // Origins and shifts come from the middle block, which is typical of sorted rows too.
  Index tried = 0;
  while (tried < blocks && !reader.load((blocks / 2 + tried) % blocks, {moments.origins.data(), true})) ++tried;
  if (tried == blocks) return true;

  if (reader.block().band.size > 0) {
    return sum_blocks(reader, blocks, BandedAccumulator(reader.block(), reader.root_weights()), moments);
  }
  Accumulator sums(reader.block(), shortcuts.plain ? Accumulator::Mode::plain : Accumulator::Mode::exact);
  if (shortcuts.powers) sums.use_powers(reader.block(), moments.layout->leading_degree());
  return sum_blocks(reader, blocks, std::move(sums), moments);
}

template <class T>
BAYESLIN_NOINLINE Moments sum_rows(const Rows<T>& rows, Moments moments, Sums sums) {
  const bool large = std::is_same_v<T, double> && rows.count >= std::max(large_batch, 2 * moments.gram.size());
  const bool powers = large && !rows.weighted;
  if (!try_sum(rows, {large && sums == Sums::fastest, large, powers}, moments)) {
    try_sum(rows, {false, false, powers}, moments);
  }
  return moments;
}

/// Stands for weights or targets that were not given.
struct Absent {};

/// A row vector as a column; anything else as it is.
template <class Derived>
decltype(auto) as_columns(const Eigen::MatrixBase<Derived>& v) {
  if constexpr (Derived::RowsAtCompileTime == 1 && Derived::ColsAtCompileTime != 1) {
    return v.transpose();
  } else {
    return v.derived();
  }
}

/// `values`, which must have a row for each row of x, ready for `read_rows`.
template <class Derived>
decltype(auto) beside_inputs(Where where, const char* name, const Eigen::MatrixBase<Derived>& values, Index rows) {
  if (values.rows() != rows) {
    refuse_shape(where, {name, " has ", values.rows(), " row", plural(values.rows()), " but the inputs have ", rows});
  }
  return cheap_to_slice(values);
}
inline Absent beside_inputs(Where /*where*/, const char* /*name*/, Absent /*values*/, Index /*rows*/) { return {}; }

template <class T>
void read_rows(Absent /*values*/, Index /*first*/, Block<T>& /*block*/) {}

/// One column of targets or weights.
template <class Derived>
decltype(auto) one_column(Where where, const char* name, const Eigen::MatrixBase<Derived>& v) {
  if (as_columns(v).cols() != 1)
    refuse_shape(where, {name, " is a ", v.rows(), " x ", v.cols(), " matrix but must be a vector"});
  return as_columns(v);
}

/// Returns `use(rows)` for the rows of Eigen expressions. `y` and `weights` may be `Absent`.
template <class T, class X, class Y, class W, class Expand, class Use>
auto with_rows(Where where, const char* name, const Eigen::MatrixBase<X>& x, const Y& y, Index target_count,
               const W& weights, const Expand& expand, const Use& use) {
  const auto& inputs = cheap_to_slice(x);
  const auto& targets = beside_inputs(where, "y", y, x.rows());
  const auto& precisions = beside_inputs(where, "weights", weights, x.rows());
  const auto read = [&](Index first, Block<T>& block) {
    read_rows(inputs, first, block);
    read_rows(targets, first, block);
    read_rows(precisions, first, block);
  };
  return use(Rows<T>{where, name, x.rows(), x.cols(), target_count, !std::is_same_v<W, Absent>, read, expand});
}

/// Adds the rows of Eigen expressions to empty moments.
template <class T, class X, class Y, class W, class Expand>
Moments sum_matrices(Where where, const char* name, const Eigen::MatrixBase<X>& x, const Y& y, const W& weights,
                     const Expand& expand, Moments empty, Sums sums) {
  return with_rows<T>(where, name, x, y, empty.targets(), weights, expand,
                      [&](const Rows<T>& rows) { return sum_rows(rows, std::move(empty), sums); });
}

/// The exact moments of columns as they are.
template <class Scalar, class X, class Y, class W>
Moments sum_columns(Where where, const char* name, const Eigen::MatrixBase<X>& x, const Y& y, const W& weights) {
  using T = AtLeastDouble<Scalar>;
  const Index size = x.cols();
  const auto pass = [size](const Block<T>& inputs, Block<T>& features, Origins /*origins*/) {
    features.columns.assign(inputs.columns.begin(), inputs.columns.begin() + size);
    return true;
  };
  Moments empty = Moments::empty(std::make_shared<Layout>(Layout::plain(size)), std::is_same_v<Y, Absent> ? 0 : 1,
                                 std::is_same_v<Scalar, float>);
  return sum_matrices<T>(where, name, x, y, weights, pass, std::move(empty), Sums::exact);
}

}  // namespace bayeslin::detail
