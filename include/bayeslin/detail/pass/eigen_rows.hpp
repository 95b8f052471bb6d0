// Brings the caller's Eigen expressions to the pass over the data.
#pragma once

#include <limits>
#include <memory>
#include <type_traits>

#include "bayeslin/detail/pass/matrix_reader.hpp"
#include "bayeslin/detail/pass/sum_rows.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/pass/pass.hpp"
#endif

namespace bayeslin::detail {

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

/// The largest of some `sliceable` weights. One that is not finite is refused later, when its row is known.
template <class T, class Derived>
T largest_weight(const Eigen::MatrixBase<Derived>& weights) {
  const T largest = weights.size() > 0 ? static_cast<T>(weights.maxCoeff()) : 1;
  return is_finite(largest) && largest > 0 ? largest : 0;
}
template <class T>
T largest_weight(Absent /*weights*/) {
  return 1;
}

/// `values`, which must have a row for each row of x, ready for `read_rows`.
template <class Derived>
decltype(auto) beside_inputs(Where where, const char* name, const Eigen::MatrixBase<Derived>& values, Index rows) {
  if (values.rows() != rows) {
    refuse_shape(where, {name, " has ", values.rows(), " row", plural(values.rows()), " but the inputs have ", rows});
  }
  return sliceable(values);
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

/// Returns `use(rows)` for the rows of Eigen expressions, whose features `expand` computes for a basis of type
/// `Scalar`. `y` and `weights` may be `Absent`.
template <class Scalar, class X, class Y, class W, class Expand, class Use>
auto with_rows(Where where, const char* name, const std::shared_ptr<const Layout>& layout,
               const Eigen::MatrixBase<X>& x, const Y& y, const W& weights, const Expand& expand, const Use& use,
               Index first_target = -1) {
  using T = AtLeastDouble<Scalar>;
  const auto& inputs = sliceable(x);
  const auto& targets = beside_inputs(where, "y", y, x.rows());
  const auto& precisions = beside_inputs(where, "weights", weights, x.rows());
  const auto read = [&](Index first, Block<T>& block) {
    read_rows(inputs, first, block);
    read_rows(targets, first, block);
    read_rows(precisions, first, block);
  };
  constexpr bool weighted = !std::is_same_v<W, Absent>;
  Index target_count = 0;
  if constexpr (!std::is_same_v<Y, Absent>) target_count = y.cols();
  const Matrices<T> given{where, name,  x.rows(), x.cols(), target_count, first_target, largest_weight<T>(precisions),
                          read,  expand};
  const auto open = [&given](bool takes_bands) {
    return std::unique_ptr<RowReader>(new MatrixReader<T, weighted>(given, takes_bands));
  };
  return use(Rows{where, layout, x.rows(), x.cols(), target_count, weighted, std::numeric_limits<Scalar>::digits,
                  resolution_of<typename X::Scalar, T>, open});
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
  return with_rows<Scalar>(where, name, std::make_shared<Layout>(Layout::unstructured(size)), x, y, weights, pass,
                           [](const Rows& rows) { return sum_rows(rows, Sums::exact); });
}

}  // namespace bayeslin::detail
