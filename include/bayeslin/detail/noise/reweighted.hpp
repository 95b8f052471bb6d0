// Noise that is independent from row to row, and so is whitened by a weight for each.
#pragma once

#include <utility>

#include "bayeslin/detail/noise/frame.hpp"
#include "bayeslin/detail/noise/kind.hpp"

namespace bayeslin::detail {

class ReweightedNoise : public LearnedNoise {
 public:
  /// `estimate` is the fit under the weights, and `plain_sums` are those without them.
  ReweightedNoise(const char* name, Moments plain_sums, const Estimate& estimate)
      : frame_(plain_sums, estimate.posterior.mean(plain_sums.origins)),
        curve_(frame_, estimate.posterior, estimate.noise.variance) {
    kind = name;
    plain = std::move(plain_sums);
  }

  void predict(const Rows& rows, FunctionRef<void(Index, const Predicted&)> use) const final {
    Reals variances(block_rows);
    frame_.read(rows, [&](RowReader& reader, const double* values) {
      noise_variances(rows.where, reader, variances);
      for (Index i = 0; i < reader.block().rows(); ++i) {
        Predicted row = curve_.at(values + i * frame_.width());
        row.aleatoric = variances[i];
        use(reader.row(i), row);
      }
    });
  }

  void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const final {
    const List<double> by_row = factors(rows);
    with_changed_rows(
        rows, [&](ChangedReader& reader, Origins /*origins*/) { reader.reweight(reader.gathered(by_row)); }, use);
  }

 private:
  /// Those of new observations of weight 1, at the inputs of a block.
  virtual void noise_variances(Where where, RowReader& reader, Reals& variances) const = 0;

  /// What the weight of each of the fit's rows was multiplied by.
  [[nodiscard]] virtual List<double> factors(const Rows& rows) const = 0;

  Frame frame_;
  Frame::Curve curve_;
};

}  // namespace bayeslin::detail
