// Noise whose covariance is given, and is whitened by its Cholesky factor.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/problem.hpp"

namespace bayeslin::detail {

/// Independent noise of a given size in each row. s2 is the mean variance.
class KnownSpreads final : public RowScale {
 public:
  explicit KnownSpreads(List<double> spreads) : spreads_(std::move(spreads)) {
    for (const double spread : spreads_) variance_ += square(Real{spread}) / static_cast<Real>(spreads_.size());
  }

  [[nodiscard]] Real typical_variance() const { return variance_; }

  /// Nothing is known of the noise at a new input.
  void scale(const Rows& /*rows*/, List<Forecast>& forecasts) const override {
    for (Forecast& forecast : forecasts) forecast.noise.squared_scale = 0;
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    if (rows.count != spreads_.size()) refuse_other_rows(rows.where, rows.count, static_cast<Real>(spreads_.size()));
    List<double> result = spreads_;
    for (double& entry : result) entry = static_cast<double>(variance_ / square(Real{entry}));
    return result;
  }

  void describe(LearnedNoise& noise) const override {
    noise.is_given = true;
    noise.parameters.push_back({"typical sd", std::sqrt(noise.variance)});
  }

  void save(Record& record) const override { record.numbers["uncertainties"] = spreads_; }

 private:
  List<double> spreads_;
  Real variance_ = 0;
};

/// s2 is the mean variance, and V the covariance over that.
class KnownProcess final : public Process {
 public:
  KnownProcess(Where where, Frame coordinates, std::shared_ptr<const Triangle> covariance)
      : Process(std::move(coordinates)), where_(where), covariance_(std::move(covariance)) {
    for (Index i = 0; i < covariance_->size; ++i)
      known_variance += (*covariance_)(i, i) / static_cast<Real>(covariance_->size);
  }

  static std::shared_ptr<const Process> load(const Record& record, const Moments& plain, const Moments& whitened) {
    const Index size = record.index("size");
    const auto covariance =
        share_unseen<const Triangle>(Triangle{size, record.get("covariance", size * (size + 1) / 2)});
    KnownProcess process("from_json", Frame(plain, record), covariance);
    process.sums_ = whitened;
    return share_unseen<const KnownProcess>(std::move(process));
  }

  void save(Record& record) const override {
    record.put("size", static_cast<Real>(covariance_->size));
    record.numbers["covariance"] = covariance_->entries;
  }

  void sum(const Rows& rows) {
    if (rows.count != covariance_->size)
      refuse_shape(where_,
                   {"the covariance of the noise is for ", covariance_->size, " rows, but there are ", rows.count});
    RowTable table = read(rows);
    const Real log_det = divide_by_root(table);
    FrameSums sums(where_, frame);
    sums.add(table.row(0), table.size(), table.width);
    sums_ = frame.moments(std::move(sums).gram(), -log_det);
  }

  [[nodiscard]] std::optional<Moments> sums(const Reals& /*theta*/) const override { return sums_; }

  [[nodiscard]] RowTable read(const Rows& rows) const override {
    if (rows.count != covariance_->size)
      refuse_other_rows(rows.where, rows.count, static_cast<Real>(covariance_->size));
    RowTable table(frame.size() + 2);
    frame.read(rows, [&](RowReader& reader, const double* values) { table.append(reader, values); });
    return table;
  }

  void whiten(const Reals& /*theta*/, RowTable& table) const override { divide_by_root(table); }

  void invert(const Reals& /*theta*/, RowTable table, Inverted use) const override { divide_by_root(table, &use); }

  void describe(const Reals& /*theta*/, Real s2, LearnedNoise& noise) const override {
    noise.variance = s2;
    noise.is_given = true;
    noise.parameters.push_back({"typical sd", std::sqrt(s2)});
  }

 private:
  /// Multiplies the rows by L^-1, where V = L L', and returns log det V. The factor is that of the correlations, with
  /// the columns of the table as its right-hand sides. It goes on to V^-1 if that has a `use`.
  Real divide_by_root(RowTable& table, const Inverted* use = nullptr) const {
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
    for (Index i = 0; use != nullptr && i < size; ++i) {
      const auto scale = static_cast<double>(std::sqrt(table.weights[i] * known_variance) / sds[i]);
      List<double> row(table.width);
      double precision = 0;
      for (Index k = i; k < size; ++k) {
        const double entry = scale * tall.inverse_col(k).hi[i];
        precision += square(entry);
        for (Index j = 0; j < columns; ++j) row[j] += entry * table.row(k)[j];
      }
      (*use)(table.rows[i], row.data(), precision, 1 / square(scale));
    }
    return log_det;
  }

  Where where_;
  std::shared_ptr<const Triangle> covariance_;
  Moments sums_;
};

#if BAYESLIN_BODIES

/// A white fit may fail for want of rows, so the frame's curve is just the mean of y.
BAYESLIN_DECL Estimate learn_known(const NoiseProblem& problem, const NoiseTerms& terms) {
  const Moments& plain = problem.plain;
  NoiseParts parts;
  if (terms.known) {
    const auto scale = share_unseen<const KnownSpreads>(checked_known(problem.rows, *terms.known));
    const Whitened noise(problem.reweighted(scale->factors(problem.rows)), scale->typical_variance());
    parts.scales.push_back(scale);
    return problem.finished(problem.learn(&noise), std::move(parts));
  }
  WideMatrix level(plain.features(), 1);
  for (const Index j : plain.layout->constant) level.set(j, 0, widen(plain.mean(plain.features())));
  const auto process = share_unseen<KnownProcess>(problem.rows.where, Frame(plain, level), terms.covariance);
  process->sum(problem.rows);
  parts.process = process;
  return problem.finished(problem.learn(process.get()), std::move(parts));
}

#endif

}  // namespace bayeslin::detail
