// The fit of the mean under a varying noise alone.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/noise/problem.hpp"

namespace bayeslin::detail {

/// The fit of rows that are independent and Gaussian.
class WeightedFit final : public InnerFit {
 public:
  explicit WeightedFit(const NoiseProblem& problem) : problem_(problem), factors_(problem.rows.count, 1) {
    fit = problem.learn();
  }

  bool refit(const List<double>& factors, Real hidden_squares, bool relearn) override {
    Moments whitened = problem_.reweighted(factors_ = factors, hidden_squares_ = hidden_squares);
    whitened.log_weight_sum += 2 * log_cost_;
    const Whitened noise(whitened);
    fit = relearn ? problem_.learn(&noise) : fit->assumptions.estimate(problem_.rows.where, std::move(whitened));
    return relearn;
  }

  [[nodiscard]] List<Residual> residuals() const override {
    return residuals_of(factors_, hidden_squares_, fit->central);
  }

  [[nodiscard]] List<Residual> residuals_under(const List<double>& factors) const override {
    return residuals_of(factors, 0, fit->assumptions.estimate(problem_.rows.where, sums(factors)).central);
  }

  [[nodiscard]] Moments sums(const List<double>& factors) const override { return problem_.reweighted(factors); }

  [[nodiscard]] std::optional<NoiseParts> finish(const List<double>& factors, Real hidden_squares,
                                                 Real log_cost) override {
    log_cost_ = log_cost;
    refit(factors, hidden_squares, true);
    return NoiseParts{nullptr, {}, std::nullopt, hidden_squares};
  }

 private:
  [[nodiscard]] List<Residual> residuals_of(const List<double>& factors, Real hidden_squares,
                                            const Posterior& posterior) const {
    List<Residual> all;
    with_reweighted_rows(problem_.rows, factors, hidden_squares,
                         [&](const Rows& weighted) { all = Residuals(weighted, posterior).rows(); });
    return all;
  }

  const NoiseProblem& problem_;
  List<double> factors_;
  Real hidden_squares_ = 0;
  Real log_cost_ = 0;
};

}  // namespace bayeslin::detail
