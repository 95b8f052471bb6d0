// Sums the products of rows that are mostly zeros, at the cost of their nonzeros alone: several splines or categories,
// or a sparse matrix. Each product is added to its own place, in double-double.
#pragma once

#include <algorithm>
#include <array>

#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/pass/gram.hpp"

namespace bayeslin::detail {

/// Up to four neighbouring entries of a row, padded with zeros.
struct Run {
  static constexpr Index room = 4;
  std::array<double, room> hi;
  std::array<double, room> lo;
  Index start;
  Index count;
};

struct ScatterRow {
  /// `runs` are in rising order. Their products go to the upper triangle, and a little below it.
  template <class Path>
  BAYESLIN_INLINE static void run(const Run* runs, Index count, Column<double> root, WideMatrix* sums) {
    using P = Pack<double, std::min<int>(PackOf<Path>::lanes, Run::room)>;
    const WidePointer<double> corner = sums->col(0);
    const Index stride = sums->stride();
    for (Index a = 0; a < count; ++a) {
      for (Index k = 0; k < runs[a].count; ++k) {
        Wide<P> factor{P::all(runs[a].hi.data()[k]), P::all(runs[a].lo.data()[k])};
        if (root.hi != nullptr)
          factor = factor * Wide<P>{P::all(*root.hi), P::all(*root.lo)} * Wide<P>{P::all(*root.hi), P::all(*root.lo)};
        const WidePointer<double> column = corner + (runs[a].start + k) * stride;
        for (Index b = 0; b <= a; ++b) {
          for (Index i = 0; i < (P::lanes == Run::room ? 1 : runs[b].count); i += P::lanes) {
            const WidePointer<double> entry = column + (runs[b].start + i);
            Wide<P> sum = entry.load<P>();
            accumulate(sum, Wide<P>{P::load(runs[b].hi.data() + i), P::load(runs[b].lo.data() + i)}, factor);
            entry.store(sum);
          }
        }
      }
    }
  }
};

class ScatteredSums {
 public:
  explicit ScatteredSums(Index size) : size_(size), sums_(size + Run::room, size) {}

  /// @param root points at the square root of the row's weight, or is null.
  void add(const Run* runs, Index count, Column<double> root) {
    dispatch<ScatterRow>(runs, count, root, &sums_);
    // The low words gather errors, and are emptied once that costs little beside the work that filled them.
    if ((work_ += count * count) > 2 * size_ * size_) carry();
  }

  /// Whether every column is in the range where its products keep their digits with no scaling.
  [[nodiscard]] bool in_range() const {
    for (Index j = 0; j < size_; ++j) {
      const double norm = sums_(j, j).hi.v;
      if (!is_finite(norm) || norm > Gram::range || (norm != 0 && norm < 1 / Gram::range)) return false;
    }
    return true;
  }

  /// The sums so far. It then starts again.
  [[nodiscard]] Gram take() {
    carry();
    Gram gram(size_);
    for (Index j = 0; j < size_; ++j) {
      gram.scales[j].magnitude = rounded(sums_(j, j));
      for (Index i = 0; i <= j; ++i) gram.scaled.set(i, j, sums_(i, j));
    }
    mirror(gram.scaled);
    sums_.set_zero();
    return gram;
  }

 private:
  void carry() {
    dispatch<CarryLowWords>(&sums_);
    work_ = 0;
  }

  Index size_;
  WideMatrix sums_;
  Index work_ = 0;
};

}  // namespace bayeslin::detail
