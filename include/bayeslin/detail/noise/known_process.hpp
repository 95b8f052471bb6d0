// Noise whose covariance is given, and is whitened by its Cholesky factor.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin::detail {

/// s2 is the mean variance, and V the covariance over that.
class KnownProcess final : public Process {
 public:
  KnownProcess(Where where, Frame coordinates, std::shared_ptr<const Triangle> covariance)
      : Process("KnownNoise", std::move(coordinates)), where_(where), covariance_(std::move(covariance)) {
    for (Index i = 0; i < covariance_->size; ++i)
      known_variance += (*covariance_)(i, i) / static_cast<Real>(covariance_->size);
  }

  static std::shared_ptr<const Process> load(const Record& record, const Moments& plain, const Moments& whitened) {
    const Index size = record.index("size");
    const auto covariance =
        std::make_shared<const Triangle>(Triangle{size, record.get("covariance", size * (size + 1) / 2)});
    KnownProcess process("from_json", Frame(plain, record), covariance);
    process.sums_ = whitened;
    return std::make_shared<const KnownProcess>(std::move(process));
  }

  void save(Record& record) const override {
    record.put("size", Reals(1, static_cast<Real>(covariance_->size)));
    record.numbers["covariance"] = covariance_->entries;
  }

  void sum(const Rows& rows) {
    if (rows.count != covariance_->size)
      refuse_shape(where_,
                   {"the covariance of the noise is for ", covariance_->size, " rows, but there are ", rows.count});
    Table table(frame, rows, column, meaning);
    const Real log_det = divide_by_root(table);
    FrameSums sums(where_, frame);
    for (Index i = 0; i < table.size(); i += block_rows)
      sums.add(table.row(i), (std::min)(block_rows, table.size() - i));
    sums_ = frame.moments(std::move(sums).gram(), -log_det);
  }

  [[nodiscard]] std::optional<Moments> sums(const Reals& /*theta*/) const override { return sums_; }

  [[nodiscard]] std::shared_ptr<const Conditional> given(const Reals& /*theta*/, bool /*everywhere*/) const override {
    return std::make_shared<const Nothing>();
  }

  void whiten(const Reals& /*theta*/, Table& table) const override {
    if (table.rows.back() >= covariance_->size)
      refuse_other_rows(where_, table.rows.back() + 1, static_cast<Real>(covariance_->size));
    divide_by_root(table);
  }

  void describe(const Reals& /*theta*/, Real s2, LearnedNoise& noise) const override {
    noise.variance = s2;
    noise.parameters.push_back({"typical sd", std::sqrt(s2)});
  }

 private:
  /// Nothing is known of the noise at a new input.
  struct Nothing final : Conditional {
    double explain(double /*key*/, double* /*row*/) const override { return 0; }
  };

  /// Multiplies the rows by L^-1, where V = L L', and returns log det V. The factor is that of the correlations, with
  /// the columns of the table as its right-hand sides.
  Real divide_by_root(Table& table) const {
    const Index size = table.size();
    const Index columns = table.columns;
    Gram correlations(size + columns);
    Reals sds(size);
    Real log_det = 0;
    for (Index i = 0; i < size; ++i) {
      sds[i] = std::sqrt(Real{(*covariance_)(table.rows[i], table.rows[i])});
      for (Index k = 0; k <= i; ++k)
        correlations.scaled.set(k, i, widen((*covariance_)(table.rows[i], table.rows[k]) / (sds[i] * sds[k])));
      correlations.scales[i].magnitude = 1;
      const Real root_weight = std::sqrt(table.weights[i] * known_variance) / sds[i];
      for (Index j = 0; j < columns; ++j) correlations.scaled.set(i, size + j, widen(root_weight * table.row(i)[j]));
      log_det -= 2 * std::log(root_weight);
    }
    mirror(correlations.scaled);
    TallMatrix tall(size + columns, size);
    if (const Index bad = correlations.factor(tall, 0.1 / epsilon<double>); bad < size) {
      refuse_value(where_,
                   {"the covariance of the noise is not positive definite: the rows before row ", table.rows[bad],
                    " leave it no variance of its own; add each row's independent variance to the diagonal"});
    }
    for (Index i = 0; i < size; ++i) {
      log_det += 2 * std::log(rounded(tall.m(i, i)));
      for (Index j = 0; j < columns; ++j) table.row(i)[j] = tall.m(size + j, i).hi.v;
    }
    return log_det;
  }

  Where where_;
  std::shared_ptr<const Triangle> covariance_;
  Moments sums_;
};

#if BAYESLIN_BODIES

/// A white fit may fail for want of rows, so the frame's curve is just the mean of y.
BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const std::shared_ptr<const Triangle>& covariance) {
  const Moments& plain = problem.plain;
  WideMatrix level(plain.features(), 1);
  for (const Index j : plain.layout->constant) level.set(j, 0, widen(plain.mean(plain.features())));
  const auto process = std::make_shared<KnownProcess>(problem.rows.where, Frame(plain, level), covariance);
  process->sum(problem.rows);
  Estimate result = problem.learn(process.get());
  LearnedProcess::attach(problem.rows.where, process, plain, result);
  return result;
}

#endif

}  // namespace bayeslin::detail
