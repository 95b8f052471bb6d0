// The fit under Student-t noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/reweighted.hpp"
#include "bayeslin/detail/noise/tails.hpp"

namespace bayeslin::detail {

/// w^(1/2) (y - features . curve) for each of the caller's rows, with zeros for padding and for rows of weight 0.
inline List<double> scaled_residuals(const Rows& rows, const List<double>& origins, const WideMatrix& curve) {
  List<double> residuals(round_up(rows.count, wide_granule));
  List<double> misses(block_rows);
  rows.for_each_block(origins, [&](RowReader& reader) {
    dispatch<Misses>(&reader.block(), &curve, misses.data());
    const Index count = reader.block().rows();
    const Index first = reader.row(0);
    const bool in_a_run = reader.row(count - 1) - first == count - 1;
    const double* roots = reader.root_weights.hi != nullptr ? reader.root_weights.hi : Block<double>::ones();
    for (Index i = 0; i < count; ++i) residuals[in_a_run ? first + i : reader.row(i)] = roots[i] * misses[i];
  });
  return residuals;
}

class LearnedTails final : public ReweightedNoise {
 public:
  /// @param curve that whose residuals gave the weights.
  LearnedTails(Moments plain_sums, const Estimate& estimate, Tails tails, WideMatrix curve)
      : ReweightedNoise("StudentNoise", std::move(plain_sums), estimate), tails_(tails), curve_(std::move(curve)) {
    tail_dof = tails.dof;
    variance = estimate.noise.variance * tails.information();
    parameters.assign({{"scale", std::sqrt(variance)}, {"degrees of freedom", tails.dof}});
  }

  static std::shared_ptr<const LearnedNoise> load(const Record& record, const Moments& plain,
                                                  const Estimate& estimate) {
    WideMatrix curve(plain.features(), 1);
    for (Index j = 0; j < curve.rows(); ++j)
      curve.set(j, 0, widen(record.get("high", curve.rows())[j], record.get("low", curve.rows())[j]));
    const Tails tails{record.number("dof"), record.number("scale")};
    Record::require(tails.dof > 0 && tails.scale > 0, "scale");
    return std::make_shared<const LearnedTails>(plain, estimate, tails, std::move(curve));
  }

  void save(Record& record) const override {
    record.put("dof", Reals(1, tails_.dof));
    record.put("scale", Reals(1, tails_.scale));
    record.numbers["high"].assign(curve_.col(0).hi, curve_.col(0).hi + curve_.rows());
    record.numbers["low"].assign(curve_.col(0).lo(), curve_.col(0).lo() + curve_.rows());
  }

 private:
  void noise_variances(Where /*where*/, RowReader& /*reader*/, Reals& variances) const override {
    std::fill(variances.begin(), variances.end(), variance);
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    return tails_.weights(scaled_residuals(rows, plain.origins, curve_));
  }

  Tails tails_;
  WideMatrix curve_;
};

/// Iteratively reweighted least squares (Lange, Little and Taylor, 1989).
class RobustFit {
 public:
  RobustFit(const NoiseProblem& problem, Real given_dof, Estimate start)
      : problem_(problem),
        given_dof_(given_dof),
        fit_(std::move(start)),
        curve_(fit_.posterior.mean(problem.plain.origins)),
        tails_{given_dof > 0 ? given_dof : 4, std::sqrt(fit_.noise.variance)} {}

  /// Returns how probable the result is.
  Real climb() {
    const Moments& plain = problem_.plain;
    for (int step = 0;; ++step) {
      const List<double> residuals = scaled_residuals(problem_.rows, plain.origins, curve_);
      TailSearch search(residuals, plain.count, fit_.learned.effective_parameters, given_dof_, problem_.averaged);
      // The residuals of an exact fit are rounding, or 0.
      const Real rounding = epsilon<double> * std::sqrt(fit_.posterior.norm(fit_.posterior.y()) / plain.count);
      const Real least_scale = std::max<Real>(rounding, 1e-280L);
      search.improve(tails_, least_scale);
      tails_ = {static_cast<double>(tails_.dof), static_cast<double>(tails_.scale)};
      Moments sums = problem_.reweighted(tails_.weights(residuals));
      sums.log_weight_sum = plain.log_weight_sum + search.excess(problem_.averaged);
      const Whitened noise(std::move(sums));
      fit_ = problem_.learn(&noise);

      WideMatrix change = fit_.posterior.mean(plain.origins);
      add_scaled(change.col(0), widen(-1.0), curve_.col(0), change.rows());
      const Real moved = fit_.posterior.squared_norm(change, plain.origins) / square(tails_.scale);
      const bool settled = moved < settled_within + plain.count * square(rounding / tails_.scale);
      if (settled || step == most_steps) {
        fit_.learned.converged = fit_.learned.converged && settled;
        return search.height();
      }
      // Near the top, Fisher's scoring takes a longer step than reweighting does.
      const Real stride = moved < plain.count / 100 ? (std::min)(1 / tails_.information(), 1.5L) : 1;
      add_scaled(curve_.col(0), widen(stride), change.col(0), change.rows());
    }
  }

  [[nodiscard]] Estimate result() && {
    fit_.noise.variance /= tails_.information();
    fit_.learned_noise = std::make_shared<const LearnedTails>(problem_.plain, fit_, tails_, std::move(curve_));
    return std::move(fit_);
  }

 private:
  static constexpr int most_steps = 500;
  static constexpr Real settled_within = 1e-9L;  // The square of a step, in standard errors.

  const NoiseProblem& problem_;
  Real given_dof_;
  Estimate fit_;
  WideMatrix curve_;
  Tails tails_;
};

/// Weights that all but leave out the rows whose features lie far from the median. None if there are no such rows.
inline std::optional<List<double>> without_far_rows(const NoiseProblem& problem) {
  constexpr double far_out = 10;  // In median absolute deviations.
  const Rows& rows = problem.rows;
  const Index size = problem.plain.features();
  const Index every = rows.count / 128 + 1;
  List<List<double>> samples(size);
  Index seen = 0;
  rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
    for (Index i = (every - seen % every) % every; i < reader.block().rows(); i += every) {
      for (Index j = 0; j < size; ++j) samples[j].push_back(reader.block()[j].hi[i]);
    }
    seen += reader.block().rows();
  });
  const auto median = [](List<double>& values) {
    std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
    return values[values.size() / 2];
  };
  List<double> centres(size);
  List<double> reaches(size);
  for (Index j = 0; j < size; ++j) {
    centres[j] = median(samples[j]);
    for (double& value : samples[j]) value = std::abs(value - centres[j]);
    reaches[j] = problem.plain.layout->features[j].bound > 0 ? 0 : far_out * median(samples[j]);
  }
  std::optional<List<double>> weights;
  rows.for_each_block(problem.plain.origins, [&](RowReader& reader) {
    for (Index j = 0; j < size; ++j) {
      const double* values = reader.block()[j].hi;
      for (Index i = 0, count = reaches[j] > 0 ? reader.block().rows() : 0; i < count; ++i) {
        const double distance = std::abs(values[i] - centres[j]);
        if (distance <= reaches[j]) continue;
        if (!weights) weights.emplace(rows.count, 1.0);
        double& weight = (*weights)[reader.row(i)];
        weight = std::clamp(1e-3 * square(square(reaches[j] / distance)), (std::min)(weight, 1e-200), weight);
      }
    }
  });
  return weights;
}

}  // namespace bayeslin::detail
