// Brings rows of any Eigen expression into a block, with no copy of the whole.
#pragma once

#include <array>
#include <type_traits>

#include "bayeslin/kernels/block.hpp"
#include "bayeslin/kernels/dispatch.hpp"

namespace bayeslin::detail {

/// Copies a matrix in memory to scratch columns. Contiguous rows are transposed in registers, a square tile at a time.
struct CopyToColumns {
  template <class Path, class From, class T>
  BAYESLIN_INLINE static void run(const From* from, Index row_step, Index col_step, Index rows, Index cols, T* to) {
    using P = std::conditional_t<std::is_same_v<From, long double>, Pack<T, 1>, PackOf<Path, T>>;
    constexpr int lanes = P::lanes;
    const bool by_tiles = row_step != 1 && col_step == 1 && cols >= lanes;
    const Index packed_rows = row_step == 1 || by_tiles ? rows / lanes * lanes : 0;
    for (Index i = 0; by_tiles && i < packed_rows; i += lanes) {
      for (Index next = 0; next < cols; next += lanes) {
        const Index j = std::min(next, cols - lanes);  // The last tile overlaps its neighbour.
        transpose_tile<P>(from + i * row_step + j, row_step, to + j * column_stride<T> + i, column_stride<T>);
      }
    }
    for (Index j = 0; j < cols; ++j, from += col_step, to += column_stride<T>) {
      for (Index i = 0; !by_tiles && i < packed_rows; i += lanes) P::load(from + i).store(to + i);
      for (Index i = packed_rows; i < rows; ++i) to[i] = static_cast<T>(from[i * row_step]);
    }
  }
};

/// A matrix in memory: entry (i, j) is `data[i * row_step + j * col_step]`.
template <class Scalar>
struct Strided {
  const Scalar* data;
  Index rows;
  Index cols;
  Index row_step;
  Index col_step;
};

template <class From, class T>
void read_rows(const Strided<From>& x, Index first, Block<T>& block) {
  const From* start = x.data + first * x.row_step;
  if (first + 2 * block_rows <= x.rows && (x.row_step == 1 || x.row_step == x.cols)) {
    // A run that does not start on a cache line shares its first line with this block, and ends one line later.
    const From* next = start + block_rows * x.row_step + cache_line / sizeof(From) - 1;
    const Index run_step = x.row_step == 1 ? x.col_step : block_rows;
    for (Index j = 0; j < x.cols; ++j) block.ahead.push_back(reinterpret_cast<const char*>(next + j * run_step));
  }
  if constexpr (std::is_same_v<From, T>) {
    if (x.row_step == 1 && block.rows() == block.padded_rows()) {
      for (Index j = 0; j < x.cols; ++j) block.columns.push_back({start + j * x.col_step});
      return;
    }
  }
  T* to = block.append(x.cols);
  dispatch<CopyToColumns, T>(start, x.row_step, x.col_step, block.rows(), x.cols, to);
  block.pad(to, x.cols);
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
