// Sums the products of columns of which most are a band, as B-splines are, at a cost a row that ignores its zeros.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/pass/accumulator.hpp"
#include "bayeslin/detail/pass/scattered_sums.hpp"

namespace bayeslin::detail {

/// Rows whose band starts at the same feature have the same few columns. They wait in a bin until they fill a narrow
/// block, whose exact sums then go to their places in the whole.
class BandedAccumulator final : public BlockSums {
 public:
  BandedAccumulator(const Block<double>& sample, Column<double> root)
      : BlockSums(sample.cols()),
        width_(sample.bands[0].width()),
        size_(sample.bands[0].size),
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
    const double* starts = block.bands[0].starts();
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
    while (band_places_.size() < size_) band_places_.insert(band_places_.begin(), -1);
    return narrow_;
  }

  /// Lists the words that a row takes to its bin, in the order in which `empty_bin` reads them.
  void list_sources(const Block<double>& block, Column<double> root) {
    shapes_.assign(block.bands[0].columns.begin(), block.bands[0].columns.end() - 1);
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

/// For several bands, or one beside many other columns. The bands come first in its own order, each with room for the
/// features that wrap round.
class SparseAccumulator final : public BlockSums {
 public:
  explicit SparseAccumulator(const Block<double>& sample) : BlockSums(sample.cols()), sums_(place_columns(sample)) {
    slots_ = index_range(0, sample.cols() + 1);
  }

  Index add(Block<double>& block, Column<double> root) override {
    List<Column<double>> sources;
    List<const double*> starts;  // Of each run; null if it stays at its offset.
    List<Index> offsets;
    List<Run> runs;
    const auto add_runs = [&](Index count, const double* start, Index offset) {
      for (Index k = 0; k < count; k += Run::room) {
        runs.push_back({{}, {}, 0, (std::min)(Run::room, count - k)});
        starts.push_back(start);
        offsets.push_back(offset + k);
      }
    };
    Index offset = 0;
    for (const Band<double>& band : block.bands) {
      sources.append(band.columns.begin(), band.columns.end() - 1);
      add_runs(band.width(), band.starts(), offset);
      offset += band.size + band.width() - 1;
    }
    for (Index k = offset; k + 1 < places_.size(); ++k) sources.push_back(block[places_[k]]);
    sources.push_back({Block<double>::ones()});
    add_runs(places_.size() - offset, nullptr, offset);

    block.ahead.fetch_all();
    for (Index i = 0; i < block.rows(); ++i) {
      const Column<double>* source = sources.data();
      for (Index r = 0; r < runs.size(); ++r) {
        Run& run = runs[r];
        run.start = offsets[r] + (starts[r] != nullptr ? static_cast<Index>(starts[r][i]) : 0);
        for (Index k = 0; k < run.count; ++k, ++source) {
          run.hi.data()[k] = source->hi[i];
          if (source->lo != nullptr) run.lo.data()[k] = source->lo[i];
        }
      }
      sums_.add(runs.data(), runs.size(), root.hi != nullptr ? Column<double>{root.hi + i, root.lo + i} : root);
    }
    // A column so small that its squares are 0 would pass for zeros.
    for (Index k = sources.size() - (places_.size() - offset); k < sources.size(); ++k) {
      const double* values = sources[k].hi;
      if (std::any_of(values, values + block.rows(), [](double x) { return x != 0 && std::abs(x) < 0x1p-300; }))
        return 0;
    }
    return -1;
  }

  bool flush() override { return sums_.in_range(); }

  void move_to(Gram& total) override {
    if (total.size() == 0) total = Gram(slots_.size());
    total.add_at(places_, sums_.take());
  }

 private:
  Index place_columns(const Block<double>& sample) {
    for (const Band<double>& band : sample.bands) {
      List<Index> own;
      for (Index j = 0; j < sample.cols(); ++j) {
        if (sample[j].hi == nullptr && sample[j].lo == band.starts()) own.push_back(j);
      }
      while (own.size() < band.size) own.insert(own.begin(), -1);
      for (Index k = 0; k < band.size + band.width() - 1; ++k) places_.push_back(own[k % band.size]);
    }
    for (Index j = 0; j <= sample.cols(); ++j) {
      if (j == sample.cols() || sample[j].hi != nullptr) places_.push_back(j);
    }
    return places_.size();
  }

  List<Index> places_;  // The column of each of its own; -1 for a first feature that was dropped.
  ScatteredSums sums_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL std::unique_ptr<BlockSums> make_banded_sums(const Block<double>& sample, Column<double> root) {
  constexpr Index most_beside = 24;  // Each bin has room for every such column.
  constexpr Index most_bins = 512;
  const Index size = sample.bands[0].size;
  if (sample.bands.size() == 1 && sample.cols() - size <= most_beside && size <= most_bins)
    return std::make_unique<BandedAccumulator>(sample, root);
  return std::make_unique<SparseAccumulator>(sample);
}

#endif

}  // namespace bayeslin::detail
