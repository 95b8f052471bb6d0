// Sums the products of blocks of columns, in plain double or in double-double.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bayeslin/detail/kernels/outer_products.hpp"
#include "bayeslin/detail/kernels/products.hpp"
#include "bayeslin/detail/pass/block_sums.hpp"

namespace bayeslin::detail {

class Accumulator final : public BlockSums {
 public:
  /// Values below this are scaled as if they were this large.
  static constexpr Real least_value = 0x1p-960;

  enum class Mode { plain, exact, unshifted, plain_unshifted };

  /// Takes the shifts from `sample`, and notes which columns are the constant 1: those need no sums of their own.
  BAYESLIN_NOINLINE Accumulator(const Block<double>& sample, Mode mode)
      : BlockSums(sample.cols()),
        plain_(mode == Mode::plain || mode == Mode::plain_unshifted),
        columns_(sample.cols() + 1) {
    Index used = 0;
    for (Index j = 0; j < sample.cols(); ++j) {
      if (sample[j].hi == Block<double>::ones()) continue;
      if (mode == Mode::plain || mode == Mode::exact)
        shifts_[j] = (plain_ ? shift_for_plain : shift_for_exact)(sample[j].hi, sample.rows());
      slots_[j] = used;
      columns_[used++].shift = shifts_[j];
    }
    for (Index& slot : slots_) slot = slot < 0 ? used : slot;
    columns_[used].source = {Block<double>::ones()};
    columns_.erase(columns_.begin() + used + 1, columns_.end());
    peaks_ = List<Real>(columns_.size());
    if (plain_ && columns_.size() >= AddOuterProducts::least_columns)
      strip_ = Buffer<double>(wide_granule * panel_stride);
    norms_ = List<double>(round_up(columns_.size(), wide_granule) + AddProducts<Products::plain>::width);
  }

  /// Declares that the columns begin 1, x, ..., x^degree, and that no rows have weights. Exact sums then leave out the
  /// products x^a x^b for a, b < degree: each equals x^(a + b) times 1, or x^(a + b - degree) times x^degree. The bound
  /// on its error grows by at most the root of `block_rows`.
  void use_powers(const Block<double>& sample, Index degree) {
    if (plain_ || degree < 2) return;
    const auto shifted = [](double shift) { return shift != 0; };
    const auto clear_of_underflow = [](double power) { return std::abs(power) > 0x1p-600; };
    if (std::none_of(shifts_.begin(), shifts_.begin() + degree + 1, shifted) &&
        std::any_of(sample[degree].hi, sample[degree].hi + sample.rows(), clear_of_underflow)) {
      implied_ = degree - 1;
    }
  }

  /// @return the first column that is not finite or cannot be scaled, after which the sums are of no use; else -1.
  BAYESLIN_DECL Index add(Block<double>& block, Column<double> root) override;

  [[nodiscard]] bool keeps_digits(double limit) override {
    if (!plain_ || gram_.size() == 0) return true;
    complete();
    return well_conditioned(gram_, limit);
  }

  /// Of the shifted columns, and then a column of ones.
  [[nodiscard]] Gram gram() && {
    complete();
    return slots_.size() == gram_.size() ? std::move(gram_) : gram_.select(slots_);
  }

  void move_to(Gram& total) override {
    if (gram_.size() == 0) gram_ = Gram(columns_.size());
    note_magnitudes();
    if (total.size() == 0) {
      total = std::exchange(gram_, Gram());
    } else {
      total.add(gram_, 1, Entries::upper);
      gram_.clear_upper();
    }
    for (Index k = 0; k < columns_.size(); ++k) {
      columns_[k].scale = 1;
      peaks_[k] = 0;
    }
  }

  /// Adds `gram()` to these places in `whole`, and starts again from no rows.
  void move_to(Gram& whole, const List<Index>& places) {
    complete();
    if (slots_.size() == gram_.size()) {
      whole.add_at(places, gram_);
    } else {
      whole.add_at(places, gram_.select(slots_));
    }
    gram_.scaled.set_zero();
    std::fill(peaks_.begin(), peaks_.end(), Real{0});
  }

 private:
  /// Plain sums need columns about their middle, and 0 may be near enough: a shift has to be undone for the solver.
  struct PlainShift {
    template <class Path>
    BAYESLIN_INLINE static double run(const double* x, Index rows) {
      using P = PackOf<Path>;
      const P first = P::all(x[0]);
      P sums{};
      P sizes{};
      const Index used = round_up(rows, wide_granule);
      for (Index i = 0; i < used; i += 2 * P::lanes) {
        const P a = P::load(x + i);
        const P b = i + P::lanes < used ? P::load(x + i + P::lanes) : first;
        sums = sums + (opaque(a - first) + opaque(b - first));
        sizes = sizes + (abs(a) + abs(b));
      }
      const double mean = x[0] + sum_of_lanes(sums) / static_cast<double>(used);
      return is_finite(mean) && 4 * std::abs(mean) * static_cast<double>(used) > sum_of_lanes(sizes) ? mean : 0;
    }
  };

  [[nodiscard]] static double shift_for_plain(const double* x, Index rows) { return dispatch<PlainShift>(x, rows); }

  /// Exact sums are faster unshifted, so they shift only a far-off column.
  [[nodiscard]] static double shift_for_exact(const double* x, Index rows) {
    double spread = 0;
    for (Index i = 0; i < rows; i += (rows + 3) / 4) spread += std::abs(x[i] - x[0]);
    return is_finite(x[0]) && std::abs(x[0]) > 1024 * spread ? x[0] : 0;
  }

  /// Makes the panel's high or low words, with the zero columns that complete its last tiles.
  BAYESLIN_NOINLINE double* words(Buffer<double>& buffer) const {
    if (buffer.data() != nullptr) return buffer.data();
    buffer = Buffer<double>(norms_.size() * panel_stride);
    const Index used = plain_ ? norms_.size() : round_up(columns_.size(), wide_granule / 2);
    std::fill(buffer.data() + columns_.size() * panel_stride, buffer.data() + used * panel_stride, 0.0);
    return buffer.data();
  }

  [[nodiscard]] bool in_range(Index k) const {
    const double norm = columns_[k].squared_norm;
    const DoubleDouble so_far = gram_.scaled(k, k);
    return is_finite(norm) && norm <= Gram::range && norm + so_far.hi.v + so_far.lo.v >= 1 / Gram::range;
  }

  /// Gives a column the power of two that its values need. Fails if there is none.
  BAYESLIN_NOINLINE bool fit_scale(Index k, Index rows, const double* root) {
    PanelColumn& column = columns_[k];
    Real largest = 0;
    for (Index i = 0; i < rows; ++i) {
      const double value = column.source.hi[i] - column.shift;
      if (!is_finite(value)) return false;
      if (value != 0) largest = (std::max)(largest, std::abs(value) * Real{root != nullptr ? root[i] : 1});
    }
    if (largest == 0) return true;
    if (real_holds_squares ? largest > 0x1p1020 : largest < 1e-120 || largest > 1e120) return false;
    peaks_[k] = (std::max)(peaks_[k], largest);
    gram_.scales[k].magnitude = gram_(k, k);
    gram_.make_room(k, square((std::max)(largest, least_value)) * static_cast<Real>(rows));
    column.scale = std::ldexp(1.0, -gram_.exponent(k));
    return true;
  }

  /// The last chunk takes what would be too few columns for another.
  [[nodiscard]] Index chunk_end(Index first) const {
    return first + 2 * panel_chunk > columns_.size() ? columns_.size() : first + panel_chunk;
  }

  /// The memory that the chunk from column `first` on is filled from, if its columns are evenly spaced. After the last
  /// chunk comes the first of the next block.
  [[nodiscard]] Lookahead sources_from(const Block<double>& block, Index first) const {
    if (first == columns_.size()) return block.ahead.first_runs(chunk_end(0));
    const Address start = columns_[first].source.hi;
    const Index step = Address(columns_[first + 1].source.hi) - start;
    return {start + (cache_line - 1), chunk_end(first) - first, column_bytes, step};
  }

  /// Adds the products of the panel's columns from `first` on with all of them.
  void add_products(const Panel& panel, Index first, bool low_words, const Lookahead& ahead) {
    WideMatrix* sums = &gram_.scaled;
    const double* norms = norms_.data();
    if (panel.strip != nullptr) return dispatch<AddOuterProducts>(panel, sums, first, ahead);
    if (plain_) return dispatch<AddProducts<Products::plain>>(panel, norms, sums, first, ahead);
    for (Index k = first; k < panel.cols; ++k) norms_[k] = std::sqrt(columns_[k].squared_norm);
    first = (std::max)(first, implied_);
    if (low_words) return dispatch<AddProducts<Products::with_low_words>>(panel, norms, sums, first, ahead);
    dispatch<AddProducts<Products::exact>>(panel, norms, sums, first, ahead);
  }

  /// Panel column k is x^(k + 1).
  BAYESLIN_NOINLINE void fill_implied() {
    for (Index j = 0; j < implied_; ++j) {
      for (Index i = 0; i <= j; ++i) {
        const bool low = i + j + 1 <= implied_;
        const Index row = low ? i + j + 1 : i + j - implied_;
        const Index col = low ? gram_.size() - 1 : implied_;
        const int step = gram_.exponent(row) + gram_.exponent(col) - gram_.exponent(i) - gram_.exponent(j);
        gram_.scaled.set(i, j, ldexp(gram_.scaled(row, col), step));
      }
    }
  }

  void carry() {
    if (std::exchange(loose_blocks_, 0) > 0) dispatch<CarryLowWords>(&gram_.scaled);
  }

  void note_magnitudes() {
    carry();
    fill_implied();
    for (Index k = 0; k < gram_.size(); ++k) {
      const Real sum = gram_(k, k);
      gram_.scales[k].magnitude = sum != 0 ? sum : square(peaks_[k]);
    }
  }

  void complete() {
    note_magnitudes();
    mirror(gram_.scaled);
  }

  bool plain_;
  int loose_blocks_ = 0;
  Index implied_ = 0;  // The first panel columns, whose products with each other follow from the rest.
  List<PanelColumn> columns_;
  List<Real> peaks_;  // The largest value that `fit_scale` has seen, whose square may underflow in the sums.
  List<double> norms_;
  Buffer<double> hi_;
  Buffer<double> lo_;
  Buffer<double> strip_;
  Gram gram_;  // Only its upper triangle is kept up.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Index Accumulator::add(Block<double>& block, Column<double> root) {
  if (gram_.size() == 0) gram_ = Gram(columns_.size());
  bool exact = root.hi == nullptr;
  for (Index j = 0; j < block.cols(); ++j) {
    columns_[slots_[j]].source = block[j];
    exact = exact && block[j].lo == nullptr && shifts_[j] == 0;
  }
  Panel panel{words(hi_), plain_ || exact ? nullptr : words(lo_), columns_.data(), block.rows(), 0, strip_.data()};
  if (!plain_ || panel.strip != nullptr) settle(block);
  if (block.deferred) block.deferred.fill(panel, block.deferred.from, &block.ahead);

  bool low_words = false;
  for (Index first = 0; first < columns_.size(); first = panel.cols) {
    panel.cols = chunk_end(first);
    low_words = dispatch<FillPanel>(panel, root, (std::max)(first, block.deferred.from.cols)) || low_words;
    bool rescaled = false;
    for (Index k = first; k < panel.cols; ++k) {
      if (k < implied_ && !in_range(k)) fill_implied();
      if (in_range(k)) continue;
      settle(block);
      const double scale = columns_[k].scale;
      if (!fit_scale(k, block.rows(), root.hi)) return std::find(slots_.begin(), slots_.end(), k) - slots_.begin();
      rescaled = rescaled || columns_[k].scale != scale;
    }
    if (rescaled) low_words = dispatch<FillPanel>(panel, root, first) || low_words;
    add_products(panel, first, low_words, sources_from(block, panel.cols));
  }
  // Low words gather at most a quarter as many terms as a tile's lane, so they add little to its error.
  if (plain_ && ++loose_blocks_ == (panel.strip != nullptr ? 64 : 8)) carry();
  return -1;
}

#endif

}  // namespace bayeslin::detail
