// A Gaussian at many points: distances and draws, a block of rows at a time. No block depends on another.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/detail/gaussian/state.hpp"
#include "bayeslin/detail/kernels/random.hpp"
#include "bayeslin/detail/kernels/read_rows.hpp"
#include "bayeslin/detail/kernels/sharing.hpp"
#include "bayeslin/detail/kernels/triangular.hpp"

namespace bayeslin::detail {

template <class Scalar>
using Draws = Eigen::Map<ColumnMajor<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// Whether `Out` is an Eigen expression that cannot be written through its `data()` and strides.
template <class Out, class = void>
inline constexpr bool is_indirect_view = false;
template <class Out>
inline constexpr bool is_indirect_view<Out, std::void_t<typename Out::PlainObject>> =
    !has_true_strides<std::decay_t<decltype(std::declval<Out&>().derived())>>;

inline void check_columns(const char* where, const char* name, Index cols, Index dimension, const char* hint) {
  if (cols == dimension) return;
  refuse_shape(where, {name, " has ", cols, " column", plural(cols), " but the dimension is ", dimension,
                       "; each row is one point", hint});
}

/// `f` at `count` rows of `x`, with no care for the range. `block` is working space. False if a value is not finite.
template <class Scalar, int Dim, class Rows>
bool quickly_at(const GaussianState<Scalar, Dim>& g, OfDistance<Scalar> f, const Rows& x, Index first, Index count,
                Block<Scalar>& block, Scalar* out) {
  if (g.root.form == Form::dense) {
    block.reset(count);
    read_rows(x, first, block);
    return squared_norms(g.root.whitening(g.mean), block, {out, f.offset, f.slope}, {});
  }
  if (g.root.form != Form::diagonal) {
    std::fill_n(out, count, infinity<Scalar>());
    return false;
  }
  auto sums = vector_at(out, count).array();
  sums.setZero();
  for (Index j = 0; j < g.root.size; ++j) {
    sums += ((x.col(j).segment(first, count).template cast<Scalar>().array() - g.mean[j]) / g.root.scales[j]).square();
  }
  sums = f.offset + sums * f.slope;
  return is_finite(sums.sum());
}

/// Writes `f` at the rows of the block that starts at `first`, once it has read them all: `out` may be a column of `x`.
template <class Scalar, int Dim, class Rows, class Out>
void write_distance_block(const char* where, const GaussianState<Scalar, Dim>& g, OfDistance<Scalar> f, const Rows& x,
                          Index first, Block<Scalar>& block, Out& out) {
  alignas(cache_line) std::array<Scalar, block_rows> space;
  auto values = vector_at(space.data(), (std::min)(block_rows, x.rows() - first));
  prefetch<Cache::second, sizeof space>(out.data() + first * out.innerStride());
  const bool all_finite = quickly_at(g, f, x, first, values.size(), block, values.data());
  for (Index i = 0; !all_finite && i < values.size(); ++i) {
    if (is_finite(values[i])) continue;
    Vector<Scalar, Dim> point = g.mean;
    for (Index j = 0; j < point.size(); ++j) point[j] = static_cast<Scalar>(x(first + i, j));
    values[i] = g.carefully_at(where, f, point, first + i);
  }
  if (out.innerStride() == 1) {
    std::copy_n(values.data(), values.size(), out.data() + first);
  } else {
    out.segment(first, values.size()) = values;
  }
}

/// Writes `f` at each row of `x`.
template <class Scalar, int Dim, class Derived, class Out>
void write_distances(const char* where, const GaussianState<Scalar, Dim>& g, OfDistance<Scalar> f,
                     const Eigen::MatrixBase<Derived>& x, Out& out, Threads threads = {}) {
  const char* hint = f.slope < 0 ? ", and for a single point use log_pdf or pdf" : "";
  check_columns(where, "x", x.cols(), g.root.size, x.cols() == 1 ? hint : "");
  check_vector(where, "out", out, x.rows());
  const auto& rows = sliceable(x);
  share_blocks(threads, x.rows(), [&](BlockQueue& blocks) {
    Block<Scalar> block;
    block.reader = Reader::by_strips;
    while (blocks.advance()) write_distance_block(where, g, f, rows, blocks.first(), block, out);
  });
}

/// Draws rows `first` to before `end` of a dense form, a panel at a time while that is in cache.
template <class Scalar, int Dim>
void draw_panels(const GaussianState<Scalar, Dim>& g, NormalStream& stream, Index first, Index end, Scalar* scratch,
                 Draws<Scalar> out) {
  constexpr Index panel_rows = row_granule;
  const TriangularMap<Scalar> color{g.root.size, g.root.upper.data(), nullptr, g.mean.data(), nullptr};
  Scalar* const z = scratch;
  Eigen::Map<ColumnMajor<Scalar>> spare(z + panel_rows * color.size, panel_rows, color.size);
  for (Index i = first; i < end; i += panel_rows) {
    stream.fill(z, spare.size());
    const Index rows = (std::min)(panel_rows, end - i);
    if (rows == panel_rows && out.rowStride() == 1) {
      map_panel(color, z, &out(i, 0), out.colStride(), i + 2 * panel_rows <= out.rows());
    } else {
      map_panel(color, z, spare.data(), panel_rows);
      for (Index k = 0; k < rows; ++k) out.row(i + k) = spare.row(k);
    }
  }
}

/// The same for the other forms, a row at a time, so that the working space is one point. `scratch` holds a block.
template <class Scalar, int Dim>
void draw_points(const GaussianState<Scalar, Dim>& g, NormalStream& stream, Index first, Index end, Scalar* scratch,
                 Draws<Scalar> out) {
  Vector<Scalar, Dim> z = g.mean;
  Index used = block_rows;
  for (Index i = first; i < end; ++i) {
    for (Index k = 0; k < g.root.rank; ++k) {
      if (used == block_rows) {
        stream.fill(scratch, block_rows);
        used = 0;
      }
      z[g.root.variable(k)] = scratch[used++];
    }
    g.root.color(z, g.mean);
    for (Index j = 0; j < z.size(); ++j) out(i, j) = z[j];
  }
}

/// Fills `out` with draws. Each block of rows has a stream of its own.
template <class Scalar, int Dim>
void write_draws(const GaussianState<Scalar, Dim>& g, const StreamKey& key, Draws<Scalar> out, Threads threads) {
  const bool dense = g.root.form == Form::dense;
  const auto draw = dense ? draw_panels<Scalar, Dim> : draw_points<Scalar, Dim>;
  share_blocks(threads, out.rows(), [&](BlockQueue& blocks) {
    const Buffer<Scalar> scratch(dense ? 2 * row_granule * g.root.size : block_rows);
    while (blocks.advance()) {
      NormalStream stream(key, blocks.first() / block_rows);
      draw(g, stream, blocks.first(), blocks.first() + blocks.rows(), scratch.data(), out);
    }
  });
}

}  // namespace bayeslin::detail
