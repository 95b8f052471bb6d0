// Brings rows of any Eigen expression into a block, with no copy of the whole.
#pragma once

#include <type_traits>

#include "bayeslin/kernels/copy_rows.hpp"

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
      block.deferred = {rows, block.append(x.cols)};
      return;
    }
  }
  dispatch<CopyToColumns, T>(rows, block.append(x.cols));
}

/// Appends to `block` the columns of `x`, from row `first` on, for `block.rows()` rows.
template <class Derived, class T>
void read_rows(const Eigen::MatrixBase<Derived>& x, Index first, Block<T>& block) {
  using From = typename Derived::Scalar;
  if constexpr ((Derived::Flags & Eigen::DirectAccessBit) != 0 && std::is_floating_point_v<From>) {
    const Derived& m = x.derived();
    read_rows(Strided<From>{m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride()}, first, block);
  } else {
    T* to = block.append(x.cols());
    Eigen::Map<ColumnMajor<T>, 0, Eigen::OuterStride<>> copy(to, block.rows(), x.cols(), column_stride<T>);
    copy = x.middleRows(first, block.rows()).template cast<T>();
    block.pad(to, x.cols());
  }
}

/// Whether a product, a solve, an inverse or a sum over rows lies anywhere in the expression `X`. Eigen's flags do not
/// say, so this walks the expression's type.
template <class X>
inline constexpr bool needs_all_rows = false;
template <class X>
inline constexpr bool needs_all_rows<const X> = needs_all_rows<X>;
template <template <class...> class Node, class... Operands>
inline constexpr bool needs_all_rows<Node<Operands...>> = (needs_all_rows<Operands> || ...);
template <class X, int Rows, int Cols, bool Panel>
inline constexpr bool needs_all_rows<Eigen::Block<X, Rows, Cols, Panel>> = needs_all_rows<X>;
template <class X, int Rows, int Cols>
inline constexpr bool needs_all_rows<Eigen::Replicate<X, Rows, Cols>> = needs_all_rows<X>;
template <class X, int Direction>
inline constexpr bool needs_all_rows<Eigen::Reverse<X, Direction>> = needs_all_rows<X>;
template <class X, class Op, int Direction>
inline constexpr bool needs_all_rows<Eigen::PartialReduxExpr<X, Op, Direction>> =
    Direction == Eigen::Vertical || needs_all_rows<X>;
template <class Left, class Right, int Option>
inline constexpr bool needs_all_rows<Eigen::Product<Left, Right, Option>> = true;
template <class Left, class Scales, int Option>
inline constexpr bool needs_all_rows<Eigen::Product<Left, Eigen::DiagonalWrapper<Scales>, Option>> =
    needs_all_rows<Left>;
template <class Solver, class Right>
inline constexpr bool needs_all_rows<Eigen::Solve<Solver, Right>> = true;
template <class X>
inline constexpr bool needs_all_rows<Eigen::Inverse<X>> = true;

/// `x` itself if a block of its rows costs only those rows; else `x` evaluated. Eigen evaluates the whole of a product
/// or a solve for each block that is taken from it.
template <class Derived>
decltype(auto) cheap_to_slice(const Eigen::MatrixBase<Derived>& x) {
  if constexpr (needs_all_rows<Derived> || (Derived::Flags & Eigen::EvalBeforeNestingBit) != 0) {
    return typename Derived::PlainObject(x);
  } else {
    return x.derived();
  }
}

}  // namespace bayeslin::detail
