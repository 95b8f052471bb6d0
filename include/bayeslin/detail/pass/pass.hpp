// The one pass over the data.
//
// The rows are cut into segments by their number alone. Each is summed from zero, and the segments are added in order,
// so the bits do not depend on how many threads share them.
#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "bayeslin/detail/kernels/sharing.hpp"
#include "bayeslin/detail/pass/accumulator.hpp"
#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"
#include "bayeslin/detail/pass/sum_rows.hpp"

namespace bayeslin::detail {

/// What a pass over a large batch may try, to save time.
struct Shortcuts {
  bool plain = false;     // Sums in plain double.
  bool band = false;      // Leaving out the zeros of a band.
  bool powers = false;    // Leaving out the products of powers that others imply.
  bool untested = false;  // Plain sums whatever their conditioning, which the caller will test.
};

class Pass {
 public:
  /// `moments` is blank.
  Pass(const Rows& rows, Shortcuts shortcuts, Moments& moments)
      : rows_(rows),
        shortcuts_(shortcuts),
        moments_(moments),
        blocks_(rows.blocks()),
        screen_(std::max<Index>(2, (2 * moments.ones() + block_rows / 2) / block_rows)),
        reader_(rows.open(shortcuts.band)) {
    // A segment is long enough for its merge to cost about 1%. A power of two of them suits most numbers of threads.
    const Index least_blocks = std::max<Index>(16, 4 * screen_);
    while (segments_ < most_segments && 2 * segments_ * least_blocks <= blocks_) segments_ *= 2;
  }

  /// Fills the moments. Returns false, and leaves them with no sums, if plain sums would lose digits, or if a band met
  /// a bad value, whose row only a pass with no shortcuts can name.
  bool run(Threads threads) {
    // Origins and shifts come from the middle block, which is typical of sorted rows too.
    for (Index tried = 0;; ++tried) {
      if (tried == blocks_) {
        moments_ = moments_.cleared();
        return true;
      }
      sample_ = ((blocks_ - 1) / 2 + tried) % blocks_;
      if (reader_->load(sample_, {moments_.origins.data(), !moments_.origins.empty()})) break;
    }
    moments_.resolution = rows_.resolution;
    for (const Cycle& cycle : moments_.layout->cycles) {
      const Real x = typical_value(reader_->input(cycle.column), reader_->block().rows());
      moments_.turns = (std::max)(moments_.turns, std::abs(x) / cycle.period);
    }
    banded_ = !reader_->block().bands.empty();
    if (banded_ && !mostly_zeros(reader_->block()))
      return Pass(rows_, {shortcuts_.plain, false, shortcuts_.powers}, moments_).run(threads);
    if (!share_tasks(threads, segments_, [this](Worker& worker) { return work(worker); })) return false;
    const bool plain = shortcuts_.plain && !banded_;
    if (plain && !shortcuts_.untested && !well_conditioned(total_, Gram::plain_limit)) return false;
    moments_.plain_sums = plain;
    moments_.gram = slots_.empty() ? std::move(total_) : total_.select(slots_);
    moments_.count = count_;
    moments_.log_weight_sum = log_weight_sum_;
    check_range();
    return true;
  }

 private:
  static constexpr Index most_segments = 64;

  /// Whether it pays to skip the zeros. One band beside a few columns is summed as quickly as dense ones are.
  static bool mostly_zeros(const Block<double>& block) {
    Index nonzeros = block.cols();
    for (const Band<double>& band : block.bands) nonzeros -= band.size - band.width();
    return block.bands.size() == 1 && nonzeros <= 28 ? block.bands[0].size >= 12 : 3 * nonzeros <= block.cols();
  }

  bool work(Worker& worker) {
    const std::unique_ptr<RowReader> own = worker.is_caller() ? nullptr : rows_.open(shortcuts_.band);
    RowReader& reader = own ? *own : *reader_;
    if (own || !moments_.origins.empty()) reader.load(sample_, {moments_.origins.data()});
    if (banded_) {
      return sum_segments(worker, reader, *moments_.layout->banded_sums(reader.block(), reader.root_weights));
    }
    Accumulator sums(reader.block(), shortcuts_.plain ? Accumulator::Mode::plain : Accumulator::Mode::exact);
    if (shortcuts_.powers) sums.use_powers(reader.block(), moments_.layout->leading_degree());
    return sum_segments(worker, reader, sums);
  }

  bool sum_segments(Worker& worker, RowReader& reader, BlockSums& sums) {
    reader.allow_deferring();
    while (worker.advance()) {
      const Index segment = worker.task();
      Real count = 0;
      Real log_weight_sum = 0;
      for (Index b = blocks_ * segment / segments_; b < blocks_ * (segment + 1) / segments_; ++b) {
        if (!reader.load(b, {moments_.origins.data()})) continue;
        // An early look, where it costs little beside a second pass. Two rows a column may well double kappa.
        if (b == screen_ && blocks_ >= 8 * screen_ && !sums.keeps_digits(3 * Gram::plain_limit)) return false;
        const Index bad_column = sums.add(reader.block(), reader.root_weights);
        if (bad_column >= 0 && banded_) return false;
        if (bad_column >= 0) reader.refuse(bad_column);
        count += static_cast<Real>(reader.block().rows());
        log_weight_sum += reader.log_weight_sum;
      }
      if (!sums.flush() || !worker.await_turn()) return false;
      sums.move_to(total_);
      count_ += count;
      log_weight_sum_ += log_weight_sum;
      if (segment == segments_ - 1) {
        mirror(total_.scaled);
        moments_.shifts = sums.shifts();
        if (sums.slots().size() != total_.size()) slots_ = sums.slots();
      }
    }
    return true;
  }

  /// A column whose values are all nearly subnormal has lost its low words, or worse.
  void check_range() const {
    for (Index j = 0; j < moments_.ones(); ++j) {
      const Real magnitude = moments_.gram.scales[j].magnitude;
      if (magnitude != 0 && std::sqrt(magnitude) < Accumulator::least_value)
        refuse_range(rows_.where, moments_.name(j));
    }
    // A power that is all 0, when the one before it is not, has underflowed.
    const auto zero = [&](Index j) { return moments_.gram.scales[j].magnitude == 0 && moments_.shifts[j] == 0; };
    for (const Chain& chain : moments_.layout->chains) {
      for (Index k = 2; k < chain.features.size(); ++k) {
        if (zero(chain.features[k]) && !zero(chain.features[k - 1]))
          refuse_range(rows_.where, moments_.name(chain.features[k]));
      }
    }
  }

  const Rows& rows_;
  Shortcuts shortcuts_;
  Moments& moments_;
  Index blocks_;
  Index screen_;  // The blocks before the early look.
  Index segments_ = 1;
  Index sample_ = 0;
  bool banded_ = false;
  std::unique_ptr<RowReader> reader_;

  // These are written only by the worker whose turn it is.
  Gram total_;
  Real count_ = 0;
  Real log_weight_sum_ = 0;
  List<Index> slots_;  // Empty if each column has a place of its own in `total_`.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Moments sum_rows(const Rows& rows, Sums sums, Threads threads) {
  check_dense(rows.where, rows.layout->size);
  constexpr int double_digits = std::numeric_limits<double>::digits;
  Moments moments = Moments::blank(rows.layout, rows.targets, rows.digits < double_digits);
  const bool large = rows.digits <= double_digits && rows.count >= (std::max)(large_batch, 2 * (moments.ones() + 1));
  const bool banded = large || (rows.digits <= double_digits && moments.features() >= many_features);
  const bool powers = large && !rows.weighted;
  const Shortcuts all{large && sums == Sums::fastest, banded && moments.layout->banded_sums != nullptr, powers};
  for (const Shortcuts shortcuts : {all, Shortcuts{false, false, powers}}) {  // The second cannot fail.
    if (Pass(rows, shortcuts, moments).run(threads)) break;
  }
  return moments;
}

#endif

}  // namespace bayeslin::detail
