// Sums the products of columns of which most are a band, as B-splines are, at a cost a row that ignores its zeros.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/pass/accumulator.hpp"

namespace bayeslin::detail {

/// Rows whose band starts at the same feature have the same few columns. They wait in a bin until they fill a narrow
/// block, whose exact sums then go to their places in the whole.
class BandedAccumulator final : public BlockSums {
 public:
  BAYESLIN_SHARED static inline std::unique_ptr<BlockSums> make(const Block<double>& sample, Column<double> root) {
    return std::make_unique<BandedAccumulator>(sample, root);
  }

  BandedAccumulator(const Block<double>& sample, Column<double> root)
      : BlockSums(sample.cols()),
        width_(sample.band.width()),
        size_(sample.band.size),
        filled_(size_),
        gram_(sample.cols() + 1),
        sums_(narrow_sample(sample), Accumulator::Mode::exact) {
    slots_ = index_range(0, gram_.size());
    for (Index k = width_; k < narrow_.cols(); ++k) shifts_[places_[k]] = sums_.shifts()[k];
    list_sources(sample, root);
    bins_ = Buffer<double>(size_ * sources_.size() * panel_stride);
  }

  /// A bad value may be in these rows or earlier ones, and its column is not known.
  Index add(Block<double>& block, Column<double> root) override {
    list_sources(block, root);
    const Index words = sources_.size();
    const double* const* sources = sources_.data();
    const double* starts = block.band.columns.back().hi;
    block.ahead.fetch_all();
    for (Index i = 0, rows = block.rows(); i < rows; ++i) {
      const auto start = static_cast<Index>(starts[i]);
      double* row = bins_.data() + start * words * panel_stride + filled_[start];
      for (Index k = 0; k < words; ++k) row[k * panel_stride] = sources[k][i];
      if (++filled_[start] == block_rows && !empty_bin(start)) return 0;
    }
    return -1;
  }

  bool flush() override {
    for (Index start = 0; start < size_; ++start) {
      if (filled_[start] > 0 && !empty_bin(start)) return false;
    }
    return true;
  }

  void move_to(Gram& total) override {
    if (total.size() == 0) total = Gram(gram_.size());
    total.add(std::exchange(gram_, Gram(total.size())));
    Gram none;
    sums_.move_to(none);
  }

 private:
  /// Notes where each column belongs. The band's are shown as zeros, so that they get no shift.
  const Block<double>& narrow_sample(const Block<double>& sample) {
    narrow_.reset(sample.rows());
    std::fill_n(narrow_.append(width_), width_ * panel_stride, 0.0);
    places_ = List<Index>(width_);
    for (Index j = 0; j < sample.cols(); ++j) {
      if (sample[j].hi == nullptr) {
        band_places_.push_back(j);
      } else {
        places_.push_back(j);
        narrow_.columns.push_back(sample[j]);
      }
    }
    places_.push_back(sample.cols());
    band_places_.insert(band_places_.begin(), static_cast<std::size_t>(size_ - band_places_.size()), -1);
    return narrow_;
  }

  /// Lists the words that a row takes to its bin, in the order in which `empty_bin` reads them.
  void list_sources(const Block<double>& block, Column<double> root) {
    shapes_.assign(block.band.columns.begin(), block.band.columns.end() - 1);
    for (Index k = width_; k + 1 < places_.size(); ++k) shapes_.push_back(block[places_[k]]);
    shapes_.push_back(root);
    sources_.clear();
    for (const Column<double>& column : shapes_) {
      for (const double* word : {column.hi, column.lo}) {
        if (is_stored(word)) sources_.push_back(word);
      }
    }
  }

  static bool is_stored(const double* word) { return word != nullptr && word != Block<double>::ones(); }

  bool empty_bin(Index start) {
    double* bin = bins_.data() + start * sources_.size() * panel_stride;
    narrow_.reset(std::exchange(filled_[start], 0));
    narrow_.pad(bin, sources_.size());
    const auto in_bin = [&bin](const double* word) {
      return is_stored(word) ? std::exchange(bin, bin + panel_stride) : word;
    };
    for (const Column<double>& shape : shapes_) narrow_.columns.push_back({in_bin(shape.hi), in_bin(shape.lo)});
    const Column<double> root = narrow_.columns.back();
    narrow_.columns.pop_back();
    if (sums_.add(narrow_, root) >= 0) return false;
    for (Index k = 0; k < width_; ++k) places_[k] = band_places_[(start + k) % size_];
    sums_.move_to(gram_, places_);
    return true;
  }

  Index width_;
  Index size_;
  List<Index> filled_;           // The rows in each bin.
  List<Index> band_places_;      // The column of each feature of the band; -1 for a first one that was dropped.
  List<Index> places_;           // The column of each narrow column, and last of the ones.
  List<Column<double>> shapes_;  // The narrow columns and the roots of the weights, in the latest block.
  List<const double*> sources_;
  Buffer<double> bins_;
  Block<double> narrow_;
  Gram gram_;
  Accumulator sums_;
};

}  // namespace bayeslin::detail
