// The result of leave-one-out cross-validation.
#pragma once

#include <cmath>
#include <string>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/fit/held_out.hpp"
#include "bayeslin/detail/fit/predictive_form.hpp"

namespace bayeslin {

/// How well each row is predicted by a fit of all the others. A row of weight 0 has 0 in every vector.
template <class Scalar = double>
class LeaveOneOut {
 public:
  /// Each target less its prediction from the other rows.
  [[nodiscard]] Vector<Scalar> residuals() const { return *residuals_; }

  /// The diagonal of the hat matrix: the share that each target has in its own fitted value.
  [[nodiscard]] Vector<Scalar> leverages() const { return *leverages_; }

  /// The root of the weighted mean of the squared `residuals()`.
  [[nodiscard]] Scalar rmse() const { return rmse_; }

  /// log p(y_i | the other rows). Where the fit estimates its noise, that too is done without the row.
  /// @throws std::domain_error if the other rows leave the noise unknown, or 0.
  [[nodiscard]] Vector<Scalar> log_densities() const {
    check_densities("LeaveOneOut::log_densities");
    return *log_densities_;
  }

  /// The sum of `log_densities()`. Higher is better, and unlike the evidence it can be compared across flat priors.
  [[nodiscard]] Scalar log_score() const {
    check_densities("LeaveOneOut::log_score");
    return static_cast<Scalar>(log_score_);
  }

 private:
  friend detail::Access;

  LeaveOneOut(const detail::Rows& rows, const detail::Estimate& estimate)
      : residuals_(Vector<Scalar>(Vector<Scalar>::Zero(rows.count))),
        leverages_(*residuals_),
        log_densities_(*residuals_) {
    const detail::HeldOut held_out(rows, estimate);
    why_no_density_ = held_out.why_no_density;
    detail::Real squares = 0;
    detail::Real weights = 0;
    for (const detail::LeftOut& row : held_out.rows) {
      (*residuals_)(row.index) = detail::round_to<Scalar>(rows.where, "a residual", row.residual);
      (*leverages_)(row.index) = static_cast<Scalar>(row.leverage);
      squares += row.weight * detail::square(row.residual);
      weights += row.weight;
    }
    rmse_ = static_cast<Scalar>(std::sqrt(squares / weights));
    if (!why_no_density_.empty()) return;
    held_out.for_each_log_density([this](Index i, detail::Real log_density) {
      (*log_densities_)(i) = static_cast<Scalar>(log_density);
      log_score_ += log_density;
    });
  }

  void check_densities(const char* where) const {
    if (!why_no_density_.empty()) detail::refuse_value(where, {why_no_density_});
  }

  detail::Owned<Vector<Scalar>> residuals_;
  detail::Owned<Vector<Scalar>> leverages_;
  detail::Owned<Vector<Scalar>> log_densities_;
  Scalar rmse_ = 0;
  detail::Real log_score_ = 0;
  std::string why_no_density_;
};

}  // namespace bayeslin
