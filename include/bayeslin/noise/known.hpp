/// @file
/// Noise whose covariance is given.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin {
namespace detail {

/// The lower triangle of a symmetric matrix, row after row.
struct Triangle {
  Index size = 0;
  List<double> entries;

  [[nodiscard]] double operator()(Index i, Index j) const {
    return entries[(std::max)(i, j) * ((std::max)(i, j) + 1) / 2 + (std::min)(i, j)];
  }
};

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

}  // namespace detail

/// Noise of a given covariance between the rows, in the units of y squared. Nothing about it is learned, so intervals
/// are Gaussian. Weights w divide entry (i, j) by the root of w_i w_j.
///
/// A prediction is of the curve alone: its aleatoric variance is 0. `noise_parameters()` has "typical sd", the root of
/// the mean variance. A fit takes O(N^3) time and O(N^2) memory.
class KnownNoise {
 public:
  /// For as many rows as `covariance` has, at most `max_features`.
  /// @throws std::domain_error unless it is finite and symmetric with a positive diagonal. A fit throws if it is not
  /// positive definite.
  template <class Derived>
  explicit KnownNoise(const Eigen::MatrixBase<Derived>& covariance) {
    const char* where = "KnownNoise";
    detail::Triangle lower{covariance.rows(), {}};
    detail::check_dimension(where, "the size of covariance", lower.size);
    detail::check_shape(where, "covariance", covariance, lower.size, lower.size);
    const auto& given = detail::sliceable(covariance);
    detail::check_finite(where, "covariance", given);
    const auto at = [&](Index i, Index j) { return static_cast<detail::Real>(given.coeff(i, j)); };
    const detail::Real tolerance = std::sqrt(detail::epsilon<detail::Floating<typename Derived::Scalar>>);
    for (Index i = 0; i < lower.size; ++i) {
      if (at(i, i) <= 0)
        detail::refuse_value(where, {"covariance(", i, ", ", i, ") is ", at(i, i), " but must be positive"});
      for (Index j = 0; j <= i; ++j) {
        if (std::abs(at(i, j) - at(j, i)) > tolerance * std::sqrt(at(i, i)) * std::sqrt(at(j, j)))
          detail::refuse_value(where, {"covariance is not symmetric: (", i, ", ", j, ") is ", at(i, j), " but (", j,
                                       ", ", i, ") is ", at(j, i)});
        lower.entries.emplace_back(static_cast<double>((at(i, j) + at(j, i)) / 2));
      }
    }
    covariance_ = std::make_shared<const detail::Triangle>(std::move(lower));
  }

 private:
  friend detail::Access;

  struct Kind final : detail::NoiseKind {
    explicit Kind(std::shared_ptr<const detail::Triangle> given)
        : NoiseKind("KnownNoise", 0), covariance(std::move(given)) {}

    /// A white fit may fail for want of rows, so the frame's curve is just the mean of y.
    [[nodiscard]] detail::Estimate estimate(const detail::NoiseProblem& problem) const override {
      const detail::Moments& plain = problem.plain;
      detail::WideMatrix level(plain.features(), 1);
      for (const Index j : plain.layout->constant) level.set(j, 0, detail::widen(plain.mean(plain.features())));
      const auto process =
          std::make_shared<detail::KnownProcess>(problem.rows.where, detail::Frame(plain, level), covariance);
      process->sum(problem.rows);
      detail::Estimate result = problem.learn(process.get());
      detail::LearnedProcess::attach(problem.rows.where, process, plain, result);
      return result;
    }

    std::shared_ptr<const detail::Triangle> covariance;
  };

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> model() const {
    if (covariance_ == nullptr) detail::refuse_moved_from();
    return std::make_shared<const Kind>(covariance_);
  }

  std::shared_ptr<const detail::Triangle> covariance_;
};

}  // namespace bayeslin
