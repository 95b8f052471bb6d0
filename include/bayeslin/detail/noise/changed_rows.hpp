// Rows that are read through others, with new weights, features or targets.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/kernels/panel.hpp"
#include "bayeslin/detail/pass/rows.hpp"

namespace bayeslin::detail {

class ChangedReader final : public RowReader {
 public:
  /// Is given each block as the source has it, and the origins that were asked for. Threads may call it at once.
  using Change = FunctionRef<void(ChangedReader&, Origins)>;

  /// @param source_origins null to ask the source for the same origins.
  ChangedReader(std::unique_ptr<RowReader> source, Change change, const List<double>* source_origins)
      : source_(std::move(source)), change_(change) {
    if (source_origins != nullptr) own_origins_ = *source_origins;
  }

  bool load(Index index, Origins origins) override {
    if (new_inputs != nullptr) source_->new_inputs = new_inputs;
    if (!source_->load(index, own_origins_ ? Origins{own_origins_->data()} : origins)) return false;
    const Block<double>& given = source_->block();
    block_.follow(given);
    block_.columns = given.columns;
    block_.bands = given.bands;
    root_weights = source_->root_weights;
    log_weight_sum = source_->log_weight_sum;
    change_(*this, origins);
    return true;
  }

  Block<double>& block() override { return block_; }
  const double* input(Index k) override { return source_->input(k); }
  [[nodiscard]] Index row(Index i) const override { return source_->row(i); }
  [[noreturn]] void refuse(Index column) const override {
    source_->refuse(column);
    std::abort();
  }

  /// A new column, with the entry of `by_row` for each row.
  const double* gathered(const List<double>& by_row) {
    double* column = block_.scratch();
    const Index rows = block_.rows();
    const Index first = row(0);
    const bool in_a_run = row(rows - 1) - first == rows - 1;
    for (Index i = 0; i < rows; ++i) column[i] = by_row[in_a_run ? first + i : row(i)];
    block_.pad(column);
    return column;
  }

  /// Multiplies the weights by a padded column of positive `factors`.
  void reweight(const double* factors) {
    double* hi = block_.scratch(2);
    double* lo = hi + panel_stride;
    log_weight_sum += dispatch<RootWeights>(Column<double>{factors}, block_.rows(), hi, lo);
    for (Index i = 0; root_weights.hi != nullptr && i < block_.padded_rows(); ++i) {
      hi[i] *= root_weights.hi[i];
      lo[i] = 0;
    }
    root_weights = {hi, lo};
  }

 private:
  std::unique_ptr<RowReader> source_;
  Change change_;
  std::optional<List<double>> own_origins_;
  Block<double> block_;
};

/// Calls `use` with `rows` as `change` leaves them, which is with weights and one target.
/// @param layout that of the features, if `change` replaces them; the source is then read about `source_origins`.
inline void with_changed_rows(const Rows& rows, ChangedReader::Change change, FunctionRef<void(const Rows&)> use,
                              const std::shared_ptr<const Layout>& layout = nullptr,
                              const List<double>* source_origins = nullptr) {
  const auto open = [&](bool takes_bands) {
    return std::unique_ptr<RowReader>(new ChangedReader(rows.open(takes_bands && !layout), change, source_origins));
  };
  use({rows.where, layout ? layout : rows.layout, rows.count, rows.inputs, 1, true, rows.digits, rows.resolution,
       open});
}

}  // namespace bayeslin::detail
