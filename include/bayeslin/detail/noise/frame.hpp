// Coordinates in which rows can be whitened in plain double, and lose no digits to a far origin or a large trend.
//
// A row is [features - their means, y - a first curve, 1]. Whitening is linear, so the means and the curve are put back
// into its sums afterwards, in double-double.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/kernels/read_rows.hpp"
#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/wider_root.hpp"
#include "bayeslin/detail/pass/accumulator.hpp"

namespace bayeslin::detail {

/// features . w at row i of a block.
inline Real curve_at(const Block<double>& block, Index i, const WideMatrix& w) {
  DoubleDouble sum{};
  for (Index j = 0; j < w.rows(); ++j)
    sum = mul_add(w(j), widen(block[j].hi[i], block[j].lo != nullptr ? block[j].lo[i] : 0), sum);
  return rounded(sum);
}

/// y - features . w for a block, in double-double and then rounded. A block with no targets has y = 0.
struct Misses {
  template <class Path>
  BAYESLIN_INLINE static void run(const Block<double>* block, const WideMatrix* w, double* out) {
    using P = PackOf<Path>;
    for (Index i = 0; i < block->rows(); i += P::lanes) {
      Wide<P> miss = -ResidualKernel::combination<P>(*block, i, w->col(0), w->rows());
      if (block->cols() > w->rows()) miss = miss + ResidualKernel::load<P>((*block)[w->rows()], i);
      miss.hi.store(out + i);
    }
  }
};

class Frame {
 public:
  /// @param curve coefficients of the features about the origins of `plain`.
  Frame(const Moments& plain, const WideMatrix& curve) : Frame(plain) {
    for (Index j = 0; j < size(); ++j) {
      blank_.shifts[j] = static_cast<double>(plain.mean(j));
      curve_.set(j, 0, widen(curve(j).hi.v));
    }
  }

  Frame(const Moments& plain, const Record& record) : Frame(plain) {
    for (Index j = 0; j < size(); ++j) {
      blank_.shifts[j] = record.get("means", size())[j];
      curve_.set(j, 0, widen(record.get("curve", size())[j]));
    }
  }

  void save(Record& record) const {
    record.numbers["means"].assign(blank_.shifts.begin(), blank_.shifts.begin() + size());
    record.numbers["curve"].assign(curve_.col(0).hi, curve_.col(0).hi + size());
  }

  /// Has the sums count so many rows.
  void count_rows(Index count) { blank_.count = static_cast<Real>(count); }

  /// The number of features.
  [[nodiscard]] Index size() const { return blank_.features(); }
  /// The numbers in a row, with its padding.
  [[nodiscard]] Index width() const { return round_up(size() + 2, wide_granule); }
  [[nodiscard]] const List<double>& origins() const { return blank_.origins; }

  /// Calls `use(reader, values)` for each block of `rows`, with its rows one after another.
  void read(const Rows& rows, FunctionRef<void(RowReader&, double*)> use) const {
    List<double> values((std::min)(rows.count, block_rows) * width());
    List<double> misses(block_rows);
    rows.for_each_block(origins(), [&](RowReader& reader) {
      const Block<double>& block = reader.block();
      const Index count = block.rows();
      const Index stride = width();
      dispatch<Misses>(&block, &curve_, misses.data());
      for (Index j = 0; j < size(); ++j) {
        const auto [hi, lo] = block[j];
        const double shift = blank_.shifts[j];
        const bool still = rows.targets > 0 && still_[j] != 0;
        for (Index i = 0; i < count; ++i)
          values[i * stride + j] = still ? 0 : difference(hi[i], shift) + (lo != nullptr ? lo[i] : 0);
      }
      for (Index i = 0; i < count; ++i) {
        if (!is_finite(misses[i])) reader.refuse(0);
        values[i * stride + size()] = misses[i];
        values[i * stride + size() + 1] = 1;
      }
      use(reader, values.data());
    });
  }

  /// The sums of [features, y, 1], from the sums of products of whitened rows of this frame.
  [[nodiscard]] Moments moments(Gram white, Real log_weight_sum) const {
    Moments sums = blank_;
    sums.gram = std::move(white);
    sums.log_weight_sum = log_weight_sum;
    sums.unshift();
    for (Index j = 0; j < size(); ++j) sums.gram.add_multiple(size(), curve_(j), j);
    return sums;
  }

  /// The features about `about`, and then y, of a whitened row.
  [[nodiscard]] WideMatrix restored(const double* row, const List<double>& about) const {
    WideMatrix column(size() + 1, 1);
    column.set(size(), 0, widen(row[size()]));
    for (Index j = 0; j < size(); ++j) {
      column.set(j, 0, mul_add(widen(blank_.shifts[j]), widen(row[size() + 1]), widen(row[j])));
      column.set(size(), 0, mul_add(curve_(j), column(j), column(size())));
    }
    blank_.layout->move_features(column, origins(), about);
    return column;
  }

  /// The y of a row, less a constant.
  [[nodiscard]] double target_of(const double* row) const {
    return row[size()] + plain_dot(row, curve_.col(0).hi, size());
  }

  /// Adds to one feature of a row, whose y stays.
  void move_feature(double* row, Index j, double by) const {
    row[j] += by;
    row[size()] -= by * curve_(j).hi.v;
  }

  /// The row whose prediction is c . w - y, for a column c of working features that is a sum of so many `rows`.
  [[nodiscard]] List<double> row_of(const WideMatrix& c, double rows = 0, Real y = 0) const {
    List<double> row(width());
    for (Index j = 0; j < size(); ++j) row[j] = mul_add(widen(-rows), widen(blank_.shifts[j]), c(j)).hi.v;
    row[size()] = (widen(y) - dot(curve_.col(0), c.col(0), size())).hi.v;  // The padding of the curve is 0.
    row[size() + 1] = rows;
    return row;
  }

  /// A posterior of the coefficients, as it acts on rows of a frame.
  class Curve {
   public:
    Curve(const Frame& frame, const Posterior& posterior, Real noise_variance)
        : variance(noise_variance), size_(frame.size()) {
      WideMatrix rest = posterior.mean(frame.origins());
      add_scaled(rest.col(0), widen(-1.0), frame.curve_.col(0), size_);
      const WideMatrix root = posterior.root(frame.origins());
      WideMatrix means(size_, 1);
      for (Index j = 0; j < size_; ++j) means.set(j, 0, widen(frame.blank_.shifts[j]));
      // Each column is kept as its product with the means, and then its own entries.
      const auto keep = [&](WidePointer<const double> column, Index count) {
        numbers_.push_back(dot(column, means.col(0), count).hi.v);
        numbers_.append(column.hi, column.hi + count);
      };
      keep(rest.col(0), size_);
      for (Index k = 0; k < size_; ++k) keep(root.col(k), k + 1);
    }

    /// The mean and the variance of features . w - y, for a row whose y is 0 or was explained by other rows.
    [[nodiscard]] Predicted at(const double* row) const {
      const double* next = numbers_.data();
      const auto product = [&](Index count) {
        double sum = *next++ * row[size_ + 1];
        for (Index j = 0; j < count; ++j) sum += *next++ * row[j];
        return sum;
      };
      const Real mean = Real{product(size_)} - row[size_];
      double norm = 0;
      for (Index k = 0; k < size_; ++k) norm += square(product(k + 1));
      return {mean, variance * norm};
    }

    /// From what `save` appended at `numbers`.
    Curve(const Frame& frame, const double* numbers)
        : variance(square(Real{numbers[0]})), size_(frame.size()), numbers_(numbers + 1, numbers + saved_size(frame)) {}

    static Index saved_size(const Frame& frame) { return 2 + frame.size() * (frame.size() + 5) / 2; }

    void save(List<double>& numbers) const {
      numbers.push_back(static_cast<double>(std::sqrt(variance)));
      numbers.append(numbers_.begin(), numbers_.end());
    }

    /// The mean alone.
    [[nodiscard]] Real mean_at(const double* row) const {
      double sum = numbers_[0] * row[size_ + 1];
      for (Index j = 0; j < size_; ++j) sum += numbers_[1 + j] * row[j];
      return Real{sum} - row[size_];
    }

    /// Writes U' times the features of `row`.
    void loadings(const double* row, double* out) const {
      const double* column = &numbers_[size_ + 1];
      for (Index k = 0; k < size_; column += k++ + 2) {
        out[k] = column[0] * row[size_ + 1];
        for (Index j = 0; j <= k; ++j) out[k] += column[1 + j] * row[j];
      }
    }

    /// Makes the prediction for `row` certain to be 0, by Carlson's update.
    void condition(const double* row) {
      const auto miss = static_cast<double>(at(row).mean);
      List<double> parts(size_);
      loadings(row, parts.data());
      List<double> gain(size_ + 1);
      double total = 0;
      double* column = &numbers_[size_ + 1];
      for (Index k = 0; k < size_; column += k++ + 2) {
        const double before = std::exchange(total, total + square(parts[k]));
        for (Index j = 0; total > 0 && j < k + 2; ++j) {
          const double old = column[j];
          column[j] = before > 0 ? std::sqrt(before / total) * (old - parts[k] / before * gain[j]) : 0;
          gain[j] += parts[k] * old;
        }
      }
      for (Index j = 0; total > 0 && j <= size_; ++j) numbers_[j] -= miss / total * gain[j];
    }

    /// As `widen_root`.
    void take_precision(List<Reals> precision) { widen_root(&numbers_[size_ + 1], 1, std::move(precision)); }

    /// Adds `factor` times the mean of `to` less that of `from`.
    void move_mean(const Curve& from, const Curve& to, double factor) {
      for (Index j = 0; j <= size_; ++j) numbers_[j] += factor * (to.numbers_[j] - from.numbers_[j]);
    }

    // The next three are for draws. With U the root of the posterior, a draw is its mean plus a step s U z.

    void add_mean_less(const Curve& other, Real factor, Reals& step) const {
      for (Index k = 0; k < size_; ++k) step[k] += factor * (numbers_[1 + k] - Real{other.numbers_[1 + k]});
    }

    void add_root_times(const List<double>& z, Real factor, Reals& step) const {
      for (Index k = 0; k < size_; ++k) {
        for (Index j = 0; j <= k; ++j) step[j] += factor * root(j, k) * z[k];
      }
    }

    /// The z for which U z is this step, but for any column of U that `condition` has emptied.
    [[nodiscard]] List<double> in_root(Reals step) const {
      List<double> z(size_);
      for (Index k = size_ - 1; k >= 0; --k) {
        z[k] = root(k, k) != 0 ? static_cast<double>(step[k] / root(k, k)) : 0;
        for (Index j = 0; j < k; ++j) step[j] -= root(j, k) * z[k];
      }
      return z;
    }

    /// An entry of U.
    [[nodiscard]] Real root(Index j, Index k) const { return numbers_[size_ + 2 + k * (k + 3) / 2 + j]; }

    Real variance;  // s2

   private:
    Index size_;
    List<double> numbers_;
  };

 private:
  explicit Frame(const Moments& plain)
      : blank_(Moments::blank(plain.layout, 1, plain.single_precision)), curve_(plain.features(), 1), still_(size()) {
    blank_.origins = plain.origins;
    blank_.count = plain.count;
    for (Index j = 0; j < size(); ++j)
      still_[j] = above_rounding(plain.scatter(j, j), plain.gram.scales[j].magnitude) == 0;
  }

  Moments blank_;
  WideMatrix curve_;
  List<char> still_;  // The features that varied only by rounding.
};

/// Sums the products of rows of a frame, in double-double.
class FrameSums {
 public:
  FrameSums(Where where, const Frame& frame) : where_(where), columns_(frame.size() + 2) {}

  /// Of rows that are `width` apart.
  void add(const double* values, Index count, Index width) {
    for (Index first = 0; first < count; first += block_rows) {
      block_.reset((std::min)(block_rows, count - first));
      read_rows(Strided<double>{values + first * width, block_.rows(), columns_, width, 1}, 0, block_);
      if (!sums_) sums_.emplace(block_, Accumulator::Mode::unshifted);
      if (sums_->add(block_, {}) >= 0) refuse_range(where_, "a whitened row");
    }
  }

  [[nodiscard]] Gram gram() && { return std::move(*sums_).gram().select(index_range(0, columns_)); }

 private:
  Where where_;
  Index columns_;
  Block<double> block_;
  std::optional<Accumulator> sums_;
};

/// The logarithm of a long product, for the price of one.
class LogProduct {
 public:
  BAYESLIN_INLINE void multiply(double factor) {
    product_ *= factor;
    if (product_ > 0x1p-200 && product_ < 0x1p200) return;
    int exponent = 0;
    product_ = std::frexp(product_, &exponent);
    exponent_ += exponent;
  }

  [[nodiscard]] Real value() const { return std::log(Real{product_}) + static_cast<Real>(exponent_) * log_two<Real>; }

 private:
  double product_ = 1;
  std::int64_t exponent_ = 0;
};

}  // namespace bayeslin::detail
