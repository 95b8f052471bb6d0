// Which of the caller's Eigen expressions can be sliced as they are.
#pragma once

#include <functional>
#include <type_traits>

#include "bayeslin/core/types.hpp"

namespace bayeslin::detail {

/// Whether `data()` and the strides of `X` say where its entries are. Eigen's DirectAccessBit does not tell: a view
/// such as `x(seq(0, 9, 2), 1)` has the bit, with wrong strides in Eigen 5 and none in 3.4. So only these types are
/// trusted.
template <class X>
inline constexpr bool has_true_strides = std::is_base_of_v<Eigen::PlainObjectBase<X>, X>;
template <class X>
inline constexpr bool has_true_strides<const X> = has_true_strides<X>;
template <class Plain, int Options, class Stride>
inline constexpr bool has_true_strides<Eigen::Map<Plain, Options, Stride>> = true;
template <class Plain, int Options, class Stride>
inline constexpr bool has_true_strides<Eigen::Ref<Plain, Options, Stride>> = true;
template <class X, int Rows, int Cols, bool Panel>
inline constexpr bool has_true_strides<Eigen::Block<X, Rows, Cols, Panel>> = has_true_strides<X>;
template <class X>
inline constexpr bool has_true_strides<Eigen::Transpose<X>> = has_true_strides<X>;
template <class X>
inline constexpr bool has_true_strides<Eigen::MatrixWrapper<X>> = has_true_strides<X>;
template <class X>
inline constexpr bool has_true_strides<Eigen::ArrayWrapper<X>> = has_true_strides<X>;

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
template <class X, int Rows, int Cols, int Order>
inline constexpr bool needs_all_rows<Eigen::Reshaped<X, Rows, Cols, Order>> = needs_all_rows<X>;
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

struct Unchanged {
  template <class T>
  T operator()(const T& value) const {
    return value;
  }
};

/// `x`, in a form whose blocks, rows and reshapings are right and cost only their own entries. Every expression of the
/// caller's goes through this before it is sliced.
///
/// Eigen evaluates the whole of a product or a solve for each block that is taken from it, so those are evaluated once.
/// A view with doubtful strides is put behind a function of its entries, whose blocks read them one by one.
template <class Derived>
decltype(auto) sliceable(const Eigen::MatrixBase<Derived>& x) {
  if constexpr (needs_all_rows<Derived> || (Derived::Flags & Eigen::EvalBeforeNestingBit) != 0) {
    return Matrix<typename Derived::Scalar, Derived::RowsAtCompileTime, Derived::ColsAtCompileTime>(x);
  } else if constexpr ((Derived::Flags & Eigen::DirectAccessBit) != 0 && !has_true_strides<Derived>) {
    return x.unaryExpr(Unchanged{});
  } else {
    return x.derived();
  }
}

/// Whether evaluating `x` may read the entries of `storage`. Only a matrix or a view of one can say that it does not.
template <class Derived, class Scalar>
bool may_read([[maybe_unused]] const Eigen::MatrixBase<Derived>& x, const Vector<Scalar>& storage) {
  if constexpr (has_true_strides<Derived>) {
    const std::less<const void*> before;
    return !before(x.derived().data(), storage.data()) && before(x.derived().data(), storage.data() + storage.size());
  } else {
    return storage.size() > 0;
  }
}

}  // namespace bayeslin::detail
