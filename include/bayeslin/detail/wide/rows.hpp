// The rows of a fit that has far more features than rows, held in memory.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/fit/sample.hpp"
#include "bayeslin/detail/fit/small_sums.hpp"
#include "bayeslin/detail/kernels/vectors.hpp"

namespace bayeslin::detail {

struct WideRows {
  std::shared_ptr<const Layout> layout;
  Index count = 0;
  Index stride;           // The features, and zeros up to a whole granule.
  Buffer<double> values;  // Row after row.
  List<double> y;
  List<double> weights;
  Real resolution = 0;
  bool single_precision = false;
  Reals variances;  // Of each feature, as `variance_of` has them, but 0 for one that is always 0.

  static constexpr Index least_features = 48;

  /// Whether so many rows of this layout are better fitted as wide ones.
  static bool suit(const Layout& layout, Index rows) {
    return layout.size >= least_features && rows > 0 && 2 * rows <= layout.size && rows <= max_features &&
           layout.chains.empty() && layout.cycles.empty();
  }

  WideRows(std::shared_ptr<const Layout> of, Index most_rows)
      : layout(std::move(of)), stride(round_up(layout->size, row_granule) + wide_granule), values(most_rows * stride) {}

  [[nodiscard]] Index size() const { return layout->size; }
  [[nodiscard]] double* row(Index i) const { return values.data() + i * stride; }

  /// Makes constant each feature that varies only by rounding, and finds the variances. False if a feature is not
  /// finite, or is too large or too small to be used with no rescaling.
  BAYESLIN_DECL bool measure();

  /// A copy in which each feature has lost its entry of `origins`.
  [[nodiscard]] BAYESLIN_DECL std::shared_ptr<const WideRows> about(const List<double>& origins) const;

  /// Calls `use` with these rows under the features `of`, where those of row i are at `data + i * step`.
  BAYESLIN_DECL void read(Where where, const std::shared_ptr<const Layout>& of, const double* data, Index step,
                          Real error, FunctionRef<void(const Rows&)> use) const;

  /// The exact sums of the features themselves.
  [[nodiscard]] Moments dense_sums(Where where) const {
    Moments sums;
    read(where, layout, row(0), stride, resolution, [&](const Rows& rows) { sums = sum_rows(rows, Sums::exact); });
    return sums;
  }

 private:
  /// West's update of the weighted mean and the sum of squares of each feature.
  struct AddMoments {
    template <class Path>
    BAYESLIN_INLINE static void run(const double* row, const double* origin, double weight, double share, double* means,
                                    double* squares, Index size) {
      Index j = 0;
      for (; j + PackOf<Path>::lanes <= size; j += PackOf<Path>::lanes)
        add<PackOf<Path>>(row + j, origin + j, weight, share, means + j, squares + j);
      for (; j < size; ++j) add<Pack<double, 1>>(row + j, origin + j, weight, share, means + j, squares + j);
    }

    template <class P>
    BAYESLIN_INLINE static void add(const double* x, const double* origin, double weight, double share, double* mean,
                                    double* squares) {
      const P step = opaque(P::load(x) - P::load(origin)) - P::load(mean);
      mul_add(P::all(share), step, P::load(mean)).store(mean);
      mul_add(P::all(weight * (1 - share)) * step, step, P::load(squares)).store(squares);
    }
  };
};

/// Calls `use(i, features)` for each row of `x` that is `wanted`, with the features padded. They may not be finite.
template <class Basis, class X>
void for_each_point(Where where, const Basis& basis, const X& x, FunctionRef<bool(Index)> wanted,
                    FunctionRef<void(Index, const double*)> use) {
  // A few rows are gathered at a time, so that each cache line of a column-major x is read once.
  constexpr Index together = 32;
  const auto& rows = sliceable(x);
  using Sliceable = std::decay_t<decltype(rows)>;
  const Index inputs = x.cols();
  const Index lead = passes_inputs<Basis> ? basis.size() - inputs : 0;
  const Index stride = round_up(lead + inputs, wide_granule) | wide_granule;
  const Buffer<double> gathered((std::min)(together, x.rows()) * stride);
  List<double> features(passes_inputs<Basis> ? 0 : round_up(basis.size() + spare_features<Basis>(), wide_granule));
  for (Index first = 0; first < x.rows(); first += together) {
    const Index count = (std::min)(together, x.rows() - first);
    bool copied = false;
    if constexpr (has_true_strides<Sliceable> && std::is_same_v<typename X::Scalar, double>) {
      copied = rows.rowStride() == 1;
      if (copied)
        dispatch<Transpose>(Strided<double>{rows.data() + first, inputs, count, rows.colStride(), 1},
                            gathered.data() + lead, stride);
    }
    for (Index i = 0; i < count; ++i) {
      if (!wanted(first + i)) continue;
      double* row = gathered.data() + i * stride;
      for (Index k = 0; !copied && k < inputs; ++k) row[lead + k] = static_cast<double>(rows.coeff(first + i, k));
      if constexpr (passes_inputs<Basis>) {
        std::fill_n(row, lead, 1.0);
      } else {
        if (!expand_point(where, basis, Eigen::Map<const Vector<double>>(row, inputs), nullptr, features.data()))
          features[0] = infinity<double>();
        row = features.data();
      }
      std::fill(row + basis.size(), row + round_up(basis.size(), wide_granule), 0.0);
      use(first + i, row);
    }
  }
}

/// Null if the rows hold anything unusual, which is left to the general pass. `y` is one column.
template <class Basis, class X, class Y, class W>
std::shared_ptr<const WideRows> read_wide(Where where, const Basis& basis, const std::shared_ptr<const Layout>& layout,
                                          const X& x, const Y& y, const W& weights) {
  const auto rows = share_unseen<WideRows>(layout, x.rows());
  rows->resolution = resolution_of<typename X::Scalar, double>;
  rows->single_precision = std::is_same_v<typename Basis::Scalar, float>;
  const List<double> targets = entries_of<double>(where, "y", y, x.rows());
  List<double> precisions(x.rows(), 1);
  if constexpr (!std::is_same_v<W, Absent>) precisions = entries_of<double>(where, "weights", weights, x.rows());
  const double least = negligible_weight * *std::max_element(precisions.begin(), precisions.end());
  const auto counts = [&](Index i) {
    return weight_counts(where, i, precisions[i], is_finite(least) ? (std::max)(least, 0.0) : 0);
  };
  for_each_point(where, basis, x, counts, [&](Index i, const double* features) {
    if (!is_finite(targets[i]))
      refuse_value(where, {Because::not_finite, "y(", Place{i}, ") is ", targets[i], ", which is not finite"});
    if (layout->size > max_features && !is_finite(plain_dot(features, features, layout->size))) {
      for (Index k = 0; k < x.cols(); ++k) {
        if (const auto value = sliceable(x).coeff(i, k); !is_finite(value))
          refuse_value(where, {Because::not_finite, "x(", Place{i}, ", ", k, ") is ", value, ", which is not finite"});
      }
    }
    double* row = rows->row(rows->count++);
    std::fill(std::copy_n(features, layout->size, row), row + rows->stride, 0.0);
    rows->y.push_back(targets[i]);
    rows->weights.push_back(precisions[i]);
  });
  if (rows->count > 0 && rows->measure()) return rows;
  if (layout->size > max_features)
    refuse_value(where, {Because::out_of_range,
                         "with this many features, some row must have weight, and each feature a size of 1e-45 to "
                         "1e45; rescale the data"});
  return nullptr;
}

#if BAYESLIN_BODIES

BAYESLIN_DECL bool WideRows::measure() {
  List<double> means(size());  // About the first row, so that a far origin costs no digits.
  List<double> squares(size());
  double total = 0;
  for (Index i = 0; i < count; ++i) {
    total += weights[i];
    dispatch<AddMoments>(std::as_const(*this).row(i), row(0), weights[i], weights[i] / total, means.data(),
                         squares.data(), size());
  }
  variances = Reals(size());
  for (Index j = 0; j < size(); ++j) {
    const Real mean = Real{row(0)[j]} + means[j];
    const Real blur = blur_of(layout->features[j], mean, resolution, 0);
    Real variance = squares[j] / total;
    if (!is_finite(variance + mean) || variance + square(mean) > Gram::range) return false;
    if (variance <= square(blur) && (variance > 0 || std::abs(mean) <= blur)) {
      for (Index i = 0; i < count; ++i) row(i)[j] = std::abs(mean) <= blur ? 0 : static_cast<double>(mean);
      variance = 0;
    }
    const bool zero = variance == 0 && row(0)[j] == 0;
    variances[j] = zero || (variance > 0 && !layout->constant.empty()) ? variance : variance + square(mean);
    if (!zero && variances[j] < 1 / Gram::range) return false;
  }
  return true;
}

BAYESLIN_DECL void WideRows::read(Where where, const std::shared_ptr<const Layout>& of, const double* data, Index step,
                                  Real error, FunctionRef<void(const Rows&)> use) const {
  const auto read_block = [&](Index first, Block<double>& block) {
    read_rows(Strided<double>{data, count, of->size, step, 1}, first, block);
    for (const List<double>* column : {&y, &weights})
      read_rows(Strided<double>{column->data(), count, 1, 1, count}, first, block);
  };
  const auto as_they_are = [&](const Block<double>& inputs, Block<double>& features, Origins /*origins*/) {
    features.columns.assign(inputs.columns.begin(), inputs.columns.begin() + of->size);
    return true;
  };
  const Matrices<double> given{
      where, "x", count, of->size, 1, -1, *std::max_element(weights.begin(), weights.end()), read_block, as_they_are};
  const auto open = [&given](bool /*takes_bands*/) {
    return std::unique_ptr<RowReader>(new MatrixReader<double, true>(given, false));
  };
  use({where, of, count, of->size, 1, true,
       single_precision ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits, error, open});
}

BAYESLIN_DECL std::shared_ptr<const WideRows> WideRows::about(const List<double>& origins) const {
  const auto moved = share_unseen<WideRows>(layout, count);
  moved->count = count;
  moved->y = y;
  moved->weights = weights;
  moved->single_precision = single_precision;
  moved->variances = variances;
  for (Index i = 0; i < count; ++i)
    std::transform(row(i), row(i) + stride, origins.begin(), moved->row(i), std::minus());
  return moved;
}

#endif

}  // namespace bayeslin::detail
