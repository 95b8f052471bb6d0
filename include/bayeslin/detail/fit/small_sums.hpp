// The exact sums of a few features, on the stack.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "bayeslin/basis/intercept.hpp"
#include "bayeslin/basis/linear.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/kernels/products.hpp"
#include "bayeslin/detail/pass/eigen_rows.hpp"
#include "bayeslin/detail/pass/rounding.hpp"

namespace bayeslin::detail {

/// Whether the features are the inputs as they stand, perhaps after a 1.
template <class Basis>
inline constexpr bool passes_inputs = false;
template <class S, int N>
inline constexpr bool passes_inputs<Linear<S, N>> = true;
template <class S, int N>
inline constexpr bool passes_inputs<WithIntercept<Linear<S, N>>> = true;

template <class Basis>
inline constexpr bool is_polynomial = false;
template <class S, int N>
inline constexpr bool is_polynomial<Polynomial<S, N>> = true;

inline constexpr int dynamic_capacity = 17;

/// The most features of a basis of this type that are fitted on the stack. Other dynamic bases are left out, to spare
/// the compiler.
template <class Basis>
inline constexpr int small_capacity = std::is_same_v<typename Basis::Scalar, long double> ? 0
                                      : Basis::SizeAtCompileTime != Eigen::Dynamic
                                          ? (Basis::SizeAtCompileTime < 32 ? Basis::SizeAtCompileTime : 0)
                                      : passes_inputs<Basis> || is_polynomial<Basis> ? dynamic_capacity
                                                                                     : 0;

/// Features of one point, whose powers have low words.
template <class Scalar, int Room>
class WordSink : public PointSink<Scalar, double> {
 public:
  /// `words` has `Room` high words, and then as many low words, which are 0.
  WordSink(Where where, double* words, const double* origins)
      : PointSink<Scalar, double>(where, words, nullptr), words_(words), origins_(origins) {}

  void drop(Index j) {
    double* low = words_ + Room;
    *std::copy(low + j + 1, low + this->position(), low + j) = 0;
    PointSink<Scalar, double>::drop(j);
  }

  template <class Formula, class Inputs>
  void map(const Formula& formula, const Inputs& inputs) {
    if constexpr (Formula::monomial) {
      using Source = typename PointSink<Scalar, double>::template Entries<Inputs>;
      double* next = words_ + this->position();
      for (Index k = 0; k < formula.inputs; ++k) this->check(inputs(k));
      formula(Lanes<Pack<double, 1>, true, Source>{
          {inputs}, std::exchange(origins_, origins_ + formula.inputs), next, 1, Room});
      for (Index j = 0; j < formula.outputs; ++j) this->pass(next[j]);
    } else {
      PointSink<Scalar, double>::map(formula, inputs);
    }
  }

 private:
  double* words_;
  const double* origins_;
};

/// Turns column 1 of a short panel into the powers of itself less an origin, with their low words.
template <Index Stride>
struct RaisePanel {
  template <class Path>
  BAYESLIN_INLINE static void run(Panel panel, const double* origin) {
    using P = PackOf<Path>;
    const double* x = panel.hi + Stride;
    for (Index i = 0; i < panel.rows; i += P::lanes)
      Powers{panel.cols -
             2}(Lanes<P, true, ColumnsAt<double>>{{&x, i}, origin, panel.hi + Stride + i, Stride, panel.lo - panel.hi});
  }
};

struct ShortPanel {
  Panel panel;
  const double* weights;  // Null for none; else the panel has low words.
  Index degree;           // If the columns begin 1, x, ..., x^degree, only enough products to imply the rest.
  bool fresh;             // Whether the columns that complete the last tiles have yet to be made 0.
};

/// Adds the exact products of the columns of a short panel, after it has weighted them.
template <Index Stride>
struct AddShortPanel {
  template <class Path>
  BAYESLIN_INLINE static void run(const ShortPanel* input, double* norms, WideMatrix* sums) {
    const auto [panel, weights, degree, fresh] = *input;
    using P = PackOf<Path>;
    for (Index i = 0; weights != nullptr && i < panel.rows; i += P::lanes) {
      const Wide<P> weight{P::load(weights + i), P{}};
      const Wide<P> root = weight * inverse_sqrt(weight);
      for (Index j = 0; j < panel.cols; ++j) {
        const WidePointer<double> entry{panel.hi + j * Stride + i, panel.lo - panel.hi};
        entry.store(loose_product(entry.load<P>(), root));
      }
    }
    const Index used = round_up(panel.cols, P::lanes);
    for (Index j = 0; j < (fresh ? used : panel.cols); ++j) {
      const Index filled = j < panel.cols ? panel.rows : 0;
      for (Index i = filled; i <= panel.rows; i += P::lanes) {
        P{}.store(panel.hi + j * Stride + i);
        if (panel.lo != nullptr) P{}.store(panel.lo + j * Stride + i);
      }
      if (j >= panel.cols) P{}.store(panel.hi + j * Stride + panel.rows);
      if (j >= panel.cols && panel.lo != nullptr) P{}.store(panel.lo + j * Stride + panel.rows);
      P squares{};
      for (Index i = 0; i < filled; i += P::lanes)
        squares = mul_add(P::load(panel.hi + j * Stride + i), P::load(panel.hi + j * Stride + i), squares);
      norms[j] = sum_of_lanes(squares);
    }
    for (Index j = 0; j < used; j += P::lanes) sqrt(P::load(norms + j)).store(norms + j);
    if (panel.lo == nullptr) return AddProducts<Products::exact, Stride>::template run<Path>(panel, norms, sums, 0, {});
    Panel part = panel;
    for (Index first = degree; first >= 0; first -= (std::max)(degree, Index{1})) {
      AddProducts<Products::with_low_words, Stride>::template run<Path>(part, norms, sums, first, {});
      part.cols = degree / 2 + 1;
    }
  }
};

/// Those two kernels, as functions whose instances can be compiled once.
template <Index Stride>
void raise_panel(Panel panel, const double* origin) {
  dispatch<RaisePanel<Stride>>(panel, origin);
}

template <Index Stride>
void add_short_panel(const ShortPanel& input, double* norms, WideMatrix& sums) {
  dispatch<AddShortPanel<Stride>>(&input, norms, &sums);
}

/// The rows of a short panel, for a basis of dynamic size and of fixed size.
inline constexpr Index dynamic_panel_rows = 128;
inline constexpr Index fixed_panel_rows = 64;

BAYESLIN_INSTANCE(void raise_panel<dynamic_panel_rows + wide_granule>(Panel, const double*));
BAYESLIN_INSTANCE(void add_short_panel<dynamic_panel_rows + wide_granule>(const ShortPanel&, double*, WideMatrix&));
BAYESLIN_INSTANCE(void add_short_panel<fixed_panel_rows + wide_granule>(const ShortPanel&, double*, WideMatrix&));

/// Where `count` entries of column k of `x` lie, from row `first` on: in `x`, or else in `room` once they are copied
/// there.
template <class X>
const double* column_at(const X& x, Index first, Index k, Index count, double* room) {
  if constexpr (has_true_strides<X> && std::is_same_v<typename X::Scalar, double>) {
    if (x.rowStride() == 1) return x.data() + k * x.colStride() + first;
  }
  for (Index i = 0; i < count; ++i) room[i] = static_cast<double>(x.coeff(first + i, k));
  return room;
}

/// What a `Moments` holds beside its sums, for a small fit.
struct SmallCounts {
  Real count = 0;
  Real log_weight_sum = 0;
  Real resolution = 0;
  Real turns = 0;
};

/// The sums of [features, y, 1], with no shifts and no scaling.
template <class Basis>
class SmallSums {
 public:
  static constexpr int capacity = small_capacity<Basis>;

  explicit SmallSums(Index size) : sums(size + 2, size + 2, space_.data()) {}

  /// False if it meets anything unusual, which is then left to the general pass. `x`, `y` and `weights` are
  /// `sliceable`.
  template <class X, class Y, class W>
  bool read(Where where, const Basis& basis, const Layout& layout, const X& x, const Y& y, const W& weights) {
    constexpr bool weighted = !std::is_same_v<W, Absent>;
    const Index size = layout.size;
    counts.resolution = resolution_of<typename X::Scalar, double>;
    if constexpr (!passes_inputs<Basis>) choose_origins(where, basis, layout, x, weights);
    alignas(cache_line) std::array<double, (passes_inputs<Basis> && !weighted ? 1 : 2) * columns * stride> words;
    std::array<double, stride> row_weights;
    std::array<double, columns> norms;
    const bool low_words = weighted || layout.origins > 0;
    constexpr bool powers = is_polynomial<Basis> && !weighted;  // The first of those is the column of ones.
    Panel panel{words.data(), low_words ? words.data() + words.size() / 2 : nullptr, nullptr, 0,
                size + (powers ? 1 : 2)};
    for (Index next = 0; next < x.rows();) {
      if constexpr ((passes_inputs<Basis> || is_polynomial<Basis>)&&!weighted) {
        panel.rows = (std::min)(rows, x.rows() - next);
        if (is_polynomial<Basis> && size == 1) return false;  // No feature would show an x that is not finite.
        add_columns(x, next, size, panel);
        copy(y, next, 0, panel.rows, panel.hi + size * stride);
        next += panel.rows;
      } else {
        if (low_words) std::fill_n(panel.lo, panel.cols * stride, 0.0);
        row_weights.fill(1);
        for (panel.rows = 0; panel.rows < rows && next < x.rows(); ++next) {
          if constexpr (weighted) {
            const auto weight = static_cast<double>(weights.coeff(next, 0));
            if (is_finite(weight) && weight == 0) continue;
            if (!is_finite(weight) || weight < 0x1p-200 || weight > 0x1p200) return false;
            counts.log_weight_sum += std::log(row_weights.data()[panel.rows] = weight);
          }
          if (!add_row(where, basis, x.row(next), static_cast<double>(y.coeff(next, 0)), panel)) return false;
        }
        for (Index j = 0; weighted && j < panel.cols; ++j)
          std::fill_n(panel.hi + j * stride + panel.rows, wide_granule, 0.0);
      }
      if (!powers) std::fill_n(panel.hi + (size + 1) * stride, panel.rows, 1.0);
      add_short_panel<stride>(
          {panel, weighted ? row_weights.data() : nullptr, powers ? size - 1 : 0, counts.count == 0}, norms.data(),
          sums);
      counts.count += static_cast<Real>(panel.rows);
    }
    if (powers) fill_implied(size - 1);
    return true;
  }

  SmallCounts counts;
  std::array<double, capacity> origins{};

 private:
  static constexpr Index rows = Basis::SizeAtCompileTime == Eigen::Dynamic ? dynamic_panel_rows : fixed_panel_rows;
  static constexpr Index stride = rows + wide_granule;
  static constexpr Index columns = round_up(capacity + 2, wide_granule);
  static constexpr int room = capacity + spare_features<Basis>();

  template <class X>
  static void copy(const X& x, Index first, Index k, Index count, double* to) {
    if (const double* from = column_at(x, first, k, count, to); from != to) std::copy_n(from, count, to);
  }

  /// Fills the features of the panel from the rows of `x` from `first` on.
  template <class X>
  void add_columns(const X& x, Index first, Index size, const Panel& panel) const {
    if (first == 0 && (is_polynomial<Basis> || size > x.cols())) std::fill_n(panel.hi, panel.rows, 1.0);
    if constexpr (is_polynomial<Basis>) {
      for (const Index j : {Index{0}, size}) std::fill_n(panel.lo + j * stride, first == 0 ? panel.rows : 0, 0.0);
      copy(x, first, 0, panel.rows, panel.hi + stride);
      std::fill_n(panel.hi + stride + panel.rows, wide_granule, origins[0]);
      raise_panel<stride>(panel, origins.data());
    } else {
      for (Index k = 0; k < x.cols(); ++k) copy(x, first, k, panel.rows, panel.hi + (size - x.cols() + k) * stride);
    }
  }

  /// The sum of x^i x^j is that of any two powers whose exponents add up to i + j.
  void fill_implied(Index degree) {
    for (Index j = degree / 2 + 1; j < degree; ++j) {
      for (Index i = 0; i <= j; ++i)
        sums.set(i, j, i + j >= degree ? sums(i + j - degree, degree) : sums((i + j) / 2, (i + j + 1) / 2));
    }
    for (Index i = 0; i <= degree + 2; ++i) sums.set(i, degree + 2, sums(0, i <= degree + 1 ? i : 0));
  }

  template <class Row>
  bool add_row(Where where, const Basis& basis, const Row& x, double y, Panel& panel) const {
    std::array<double, 2 * room> features{};
    WordSink<typename Basis::Scalar, room> sink(where, features.data(), origins.data());
    expand_input(basis, x, sink);
    const Index size = panel.cols - 2;
    for (Index j = 0; j < size; ++j) {
      panel.hi[j * stride + panel.rows] = features.data()[j];
      if (panel.lo != nullptr) panel.lo[j * stride + panel.rows] = features.data()[room + j];
    }
    panel.hi[size * stride + panel.rows++] = y;
    return sink.clean();
  }

  /// As the general pass does, but only from rows of the largest weights. Low powers forgive a rough origin.
  template <class X, class W>
  void choose_origins(Where where, const Basis& basis, const Layout& layout, const X& x,
                      [[maybe_unused]] const W& weights) {
    constexpr Index most = 31;
    std::array<std::array<double, most>, capacity> samples;
    const Index count =
        layout.origins > 0 || !layout.cycles.empty() ? (std::min)(layout.size > 4 ? most : 5, x.rows()) : 0;
    [[maybe_unused]] const double heavy = count > 0 ? largest_weight<double>(weights) * 0x1p-10 : 0;
    for (Index k = 0; k < count; ++k) {
      Index i = x.rows() * (2 * k + 1) / (2 * count);
      if constexpr (!std::is_same_v<W, Absent>) {
        for (Index tried = 0; tried < x.rows() && static_cast<double>(weights.coeff(i, 0)) <= heavy; ++tried)
          i = (i + 1) % x.rows();
      }
      std::array<double, room> features;
      std::array<double, capacity> centred;
      QuietSink<typename Basis::Scalar, double> sink(where, features.data(), nullptr, centred.data());
      expand_input(basis, x.row(i), sink);
      for (Index o = 0; o < layout.origins; ++o) samples.data()[o].data()[k] = sink.clean() ? centred.data()[o] : 0;
      for (const Cycle& cycle : layout.cycles)
        counts.turns = (std::max)(counts.turns, std::abs(static_cast<Real>(x.coeff(i, cycle.column))) / cycle.period);
    }
    for (Index o = 0; o < layout.origins; ++o)
      origins.data()[o] = static_cast<typename Basis::Scalar>(typical_value(samples.data()[o].data(), count));
  }

  alignas(cache_line) std::array<double, WideMatrix::space_for(capacity + 2, capacity + 2)> space_;

 public:
  WideMatrix sums;  // The upper triangle.
};

}  // namespace bayeslin::detail
