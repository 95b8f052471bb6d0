// What all fits share: an estimate, and a predictor made from it.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/fit/draws.hpp"
#include "bayeslin/detail/fit/sample.hpp"
#include "bayeslin/regression/leave_one_out.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

template <class Scalar, int Size>
Vector<Scalar, Size> rounded_column(Where where, const WideMatrix& column) {
  Vector<Scalar, Size> result = Vector<Scalar, Size>::Zero(column.rows());
  for (Index j = 0; j < result.size(); ++j) result(j) = round_to<Scalar>(where, "a coefficient", rounded(column(j)));
  return result;
}

/// Returns `use(rows)` for these rows under the basis of `fit`.
template <class Fit, class X, class Y, class W, class Use>
auto read_again(Where where, const Fit& fit, const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                const W& weights, const Use& use) {
  const auto& state = Access::state(fit);
  return with_features(where, state.predictor.basis, state.estimate.posterior.sums().layout, x,
                       one_column(where, "y", y), weights, use);
}

/// A `Result` that is constructed from those rows, the estimate of `fit`, and `more`.
template <class Result, class Fit, class X, class Y, class W, class... More>
Result made_from_rows(Where where, const Fit& fit, const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                      const W& weights, const More&... more) {
  return read_again(where, fit, x, y, weights,
                    [&](const Rows& rows) { return Access::make<Result>(rows, Access::state(fit).estimate, more...); });
}

/// The members of every fit.
template <class Basis>
class PointFit {
 public:
  /// The basis's scalar type.
  using Scalar = typename Basis::Scalar;
  /// A number for each feature.
  using Coefficients = Vector<Scalar, Basis::SizeAtCompileTime>;

  /// The coefficients of the basis's features.
  [[nodiscard]] const Coefficients& coefficients() const& { return state_->coefficients; }
  /// The same from a temporary, by value.
  [[nodiscard]] Coefficients coefficients() const&& { return state_->coefficients; }

  /// The basis.
  [[nodiscard]] Basis basis() const { return state_->predictor.basis; }

  /// The number of observations of positive weight.
  [[nodiscard]] double count() const { return static_cast<double>(estimate().posterior.count()); }

  /// The fitted curve at each row of `x`. It is more accurate than the design matrix times `coefficients()`.
  template <class Derived>
  [[nodiscard]] Vector<Scalar> predict_mean(const Eigen::MatrixBase<Derived>& x, Threads threads = {}) const {
    return state_->predictor.predict_mean(where("predict_mean"), x, threads);
  }

  /// Leave-one-out cross-validation in closed form, in O(N D^2). A prior or a noise level that was given, or learned
  /// by the evidence, stays as it is; one that was averaged over stays at its most probable scale. `x` and `y` must be
  /// the data of this fit, in any order.
  /// @throws std::domain_error if they are not, or if a row has leverage 1, so that the others cannot predict it.
  template <class X, class Y>
  [[nodiscard]] LeaveOneOut<Scalar> leave_one_out(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y) const {
    return made_from_rows<LeaveOneOut<Scalar>>(where("leave_one_out"), *this, x, y, Absent{});
  }

  /// The same for a fit with weights.
  template <class X, class Y, class W>
  [[nodiscard]] LeaveOneOut<Scalar> leave_one_out(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                                                  const Eigen::MatrixBase<W>& weights) const {
    const Where caller = where("leave_one_out");
    return made_from_rows<LeaveOneOut<Scalar>>(caller, *this, x, y, one_column(caller, "weights", weights));
  }

 protected:
  friend Access;

  PointFit(const char* name, Where caller, const Basis& basis, Estimate&& estimate)
      : state_(State{name,
                     {basis, {caller, estimate.posterior, estimate.noise}},
                     rounded_column<Scalar, Basis::SizeAtCompileTime>(caller, estimate.posterior.mean()),
                     std::move(estimate)}) {}

  [[nodiscard]] const Estimate& estimate() const { return state_->estimate; }
  [[nodiscard]] Where where(const char* member) const { return {state_->name, member}; }

  /// N(curve, `variance`), as if the coefficients were known.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> plug_in(const Eigen::MatrixBase<Derived>& x, Real variance) const {
    const Where caller = where("predict_plug_in");
    return Access::make<Prediction<Scalar>>(
        PredictionState<Scalar>{state_->predictor.predict_mean(caller, x), Vector<Scalar>::Zero(x.rows()),
                                narrow<Scalar>(caller, "the noise variance", variance)});
  }

  /// A `Fit` of the rows so far and these too, under the same assumptions.
  template <class Fit, class X, class Y, class W>
  [[nodiscard]] Fit with_more(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, const W& weights) const {
    const Where caller = where("updated");
    Moments all = estimate().posterior.own_sums();
    all.add(caller,
            read_again(caller, *this, x, y, weights, [](const Rows& rows) { return sum_rows(rows, Sums::fastest); }));
    remove_rounding(all);
    return Access::make<Fit>(caller, state_->predictor.basis, estimate().assumptions.estimate(caller, std::move(all)));
  }

  struct State {
    const char* name;
    PredictorState<Basis> predictor;
    Coefficients coefficients;
    Estimate estimate;
  };
  Owned<State> state_;
};

/// The members of every fit that knows how uncertain its coefficients are.
template <class Basis>
class UncertainFit : public PointFit<Basis> {
 public:
  using typename PointFit<Basis>::Scalar;
  using typename PointFit<Basis>::Coefficients;

  /// The predictive distribution at each row of `x`. An N-vector is N rows of one input.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> predict(const Eigen::MatrixBase<Derived>& x, Threads threads = {}) const {
    Prediction<Scalar> prediction;
    predict(x, prediction, threads);
    return prediction;
  }

  /// The same, reusing the storage of `prediction`. If a value in `x` is refused, `prediction` is left empty.
  template <class Derived>
  void predict(const Eigen::MatrixBase<Derived>& x, Prediction<Scalar>& prediction, Threads threads = {}) const {
    this->state_->predictor.predict(needing_noise("predict"), x, prediction, threads);
  }

  /// The predictive distribution at one input: a number, or a vector with an entry for each input.
  template <class Input>
  [[nodiscard]] PointPrediction<Scalar> predict_one(const Input& x) const {
    return this->state_->predictor.predict_one(needing_noise("predict_one"), x);
  }

  /// A copy of just what prediction needs.
  [[nodiscard]] Predictor<Basis> predictor() const {
    needing_noise("predictor");
    return Access::make<Predictor<Basis>>(this->state_->predictor);
  }

  /// The standard error, or posterior standard deviation, of each coefficient. For a Student-t it is the scale.
  [[nodiscard]] Coefficients standard_errors() const {
    const Where caller = needing_noise("standard_errors");
    const WideMatrix root = this->estimate().posterior.root();
    List<Real> variances(root.rows());
    for (Index k = 0; k < root.cols(); ++k) {
      for (Index j = 0; j < root.rows(); ++j) variances[j] += square(rounded(root(j, k)));
    }
    Coefficients errors = Coefficients::Zero(root.rows());
    for (Index j = 0; j < errors.size(); ++j) {
      errors(j) = narrow<Scalar>(caller, "a standard error",
                                 std::sqrt(variances[j]) * std::sqrt(this->estimate().noise.variance));
    }
    return errors;
  }

  /// The covariance of the coefficients, whose diagonal is the square of `standard_errors()`.
  [[nodiscard]] Matrix<Scalar, Basis::SizeAtCompileTime> covariance() const {
    const Where caller = needing_noise("covariance");
    for (const Scalar error : standard_errors()) narrow<Scalar>(caller, "a variance", square(Real{error}));
    const Matrix<Scalar> root = covariance_root(caller, this->estimate().posterior);
    const Matrix<Scalar> product = root * root.transpose();
    return product.template selfadjointView<Eigen::Lower>();
  }

  /// The central confidence or credible interval of each coefficient, on its own.
  [[nodiscard]] Interval<Coefficients> coefficient_intervals(Scalar level) const {
    const Scalar width = half_width(needing_noise("coefficient_intervals"), level, degrees_of_freedom());
    const Coefficients half = width * standard_errors();
    return {this->coefficients() - half, this->coefficients() + half};
  }

  /// One draw from the posterior. `rng` is any standard random engine. Where the noise is estimated, each draw has a
  /// noise level of its own, and so is a multivariate Student-t; for least squares the prior is p(w, s2) = 1 / s2.
  template <class Engine>
  [[nodiscard]] Coefficients sample_coefficients(Engine& rng) const {
    const Where caller = needing_noise("sample_coefficients");
    return rounded_column<Scalar, Basis::SizeAtCompileTime>(
        caller, draw_coefficients(rng, this->estimate().posterior, this->estimate().noise));
  }

  /// `count` draws, one a row.
  template <class Engine>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Basis::SizeAtCompileTime> sample_coefficients(Engine& rng,
                                                                                             Index count) const {
    check_at_least(needing_noise("sample_coefficients"), "count", count, 0);
    Matrix<Scalar, Eigen::Dynamic, Basis::SizeAtCompileTime> draws(count, this->coefficients().size());
    for (Index i = 0; i < count; ++i) draws.row(i) = sample_coefficients(rng).transpose();
    return draws;
  }

  /// `count` whole curves, one a row, with a column for each row of `x`. They are the curves of `sample_coefficients`
  /// with the same engine, whatever `x` is, but keep the digits that the design matrix times those would lose.
  template <class Derived, class Engine>
  [[nodiscard]] Matrix<Scalar> sample_functions(const Eigen::MatrixBase<Derived>& x, Engine& rng, Index count) const {
    return draw_curves(needing_noise("sample_functions"), this->state_->predictor, this->estimate().noise, x, rng,
                       count, Drawn::functions);
  }

  /// The same with noise added: each row is a set of new observations of weight 1.
  template <class Derived, class Engine>
  [[nodiscard]] Matrix<Scalar> sample_targets(const Eigen::MatrixBase<Derived>& x, Engine& rng, Index count) const {
    return draw_curves(needing_noise("sample_targets"), this->state_->predictor, this->estimate().noise, x, rng, count,
                       Drawn::targets);
  }

  /// Those of the noise estimate, and so of every Student-t of this fit. Infinite if the noise is taken as known.
  [[nodiscard]] Scalar degrees_of_freedom() const { return this->state_->predictor.form.dof; }

 protected:
  using PointFit<Basis>::PointFit;

  Where needing_noise(const char* member) const {  // NOLINT(modernize-use-nodiscard): it is also called for the check
    if (degrees_of_freedom() <= 0) {
      refuse_value(this->where(member),
                   {"the noise is unknown, since ", this->count(), " observations leave no degrees of freedom beside ",
                    this->coefficients().size(), " coefficients; add data, or give the noise (BayesianRegression)"});
    }
    return this->where(member);
  }

  /// R, with R R' = `covariance()`.
  [[nodiscard]] Matrix<Scalar> covariance_root(Where caller, const Posterior& posterior) const {
    const WideMatrix root = posterior.root();
    const Real scale = std::sqrt(this->estimate().noise.variance);
    return Matrix<Scalar>::NullaryExpr(root.rows(), root.cols(), [&](Index i, Index j) {
      return round_to<Scalar>(caller, "a standard error", scale * rounded(root(i, j)));
    });
  }
};

}  // namespace bayeslin::detail
