// Brings rows of any Eigen expression into a block, with no copy of the whole.
#pragma once

#include <algorithm>
#include <type_traits>

#include "bayeslin/detail/core/views.hpp"
#include "bayeslin/detail/kernels/copy_rows.hpp"
#include "bayeslin/detail/kernels/panel.hpp"

namespace bayeslin::detail {

/// The block of rows after the one that begins at `first`, if there is one and it lies in long runs.
template <class From>
Lookahead rows_after(const Strided<From>& x, Index first) {
  if (first + block_rows >= x.rows || (x.row_step != 1 && x.row_step != x.cols)) return {};
  constexpr Index size = sizeof(From);
  // A run that does not start on a cache line shares its first line with this block, and ends one line later.
  const Address next = Address(x.data) + ((first + block_rows) * x.row_step * size + cache_line - 1);
  if (x.row_step == 1) return {next, x.cols, block_rows * size, x.col_step * size};
  return {next, 1, x.cols * block_rows * size, 0};
}

template <class From, class T>
void read_rows(const Strided<From>& x, Index first, Block<T>& block) {
  const bool inputs = block.cols() == 0;  // They come first, and are most of the data.
  if (inputs) block.ahead = rows_after(x, first);
  const Strided<From> rows = x.middle_rows(first, block.rows());
  if constexpr (std::is_same_v<From, T>) {
    const bool whole = block.rows() == block.padded_rows();
    if (whole && x.row_step == 1) {
      if (block.reader == Reader::by_strips) block.ahead = {};
      return block.refer_to(rows.data, x.cols, x.col_step);
    }
    if (whole && x.col_step == 1 && inputs && block.reader != Reader::plain) {
      block.deferred = {rows, block.append(x.cols),
                        [](Strided<T> from, T* to) { dispatch<CopyToColumns, T>(from, to); }};
      if constexpr (std::is_same_v<T, double>) {
        block.deferred.fill = [](const Panel& panel, Strided<T> from, Lookahead* ahead) {
          dispatch<FillPanelFromRows>(panel, from, ahead);
        };
      }
      return;
    }
  }
  dispatch<CopyToColumns, T>(rows, block.append(x.cols));
}

/// The same for one contiguous column of so many `rows`, which needs no kernel.
template <class T>
void read_column(const T* x, Index rows, Index first, Block<T>& block) {
  const bool whole = block.rows() == block.padded_rows();
  if (block.cols() == 0) block.ahead = rows_after(Strided<T>{x, rows, 1, 1, rows}, first);
  if (whole && block.reader == Reader::by_strips) block.ahead = {};
  if (whole) return block.refer_to(x + first, 1, rows);
  T* to = block.append();
  std::copy_n(x + first, block.rows(), to);
  block.pad(to);
}

/// Appends to `block` the columns of `x`, which is `sliceable`, from row `first` on, for `block.rows()` rows.
template <class Derived, class T>
void read_rows(const Eigen::MatrixBase<Derived>& x, Index first, Block<T>& block) {
  using From = typename Derived::Scalar;
  if constexpr (has_true_strides<Derived> && std::is_same_v<From, T> && Derived::ColsAtCompileTime == 1 &&
                Derived::InnerStrideAtCompileTime == 1) {
    read_column(x.derived().data(), x.rows(), first, block);
  } else if constexpr (has_true_strides<Derived> && std::is_floating_point_v<From>) {
    const Derived& m = x.derived();
    read_rows(Strided<From>{m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride()}, first, block);
  } else {
    T* to = block.append(x.cols());
    Eigen::Map<ColumnMajor<T>, 0, Eigen::OuterStride<>> copy(to, block.rows(), x.cols(), column_stride<T>);
    copy = x.middleRows(first, block.rows()).template cast<T>();
    block.pad(to, x.cols());
  }
}

BAYESLIN_INSTANCE(void read_rows(const Strided<double>&, Index, Block<double>&));

}  // namespace bayeslin::detail
