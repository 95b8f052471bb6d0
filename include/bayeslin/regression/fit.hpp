// What all fits share: a solution, and a predictor made from it.
#pragma once

#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

/// One target of a solution, which the fits of several targets share.
struct Solved {
  std::shared_ptr<const Solution> solution;
  Index target = 0;

  [[nodiscard]] Real count() const { return solution->data.count; }
  [[nodiscard]] Real objective() const { return solution->objective[target]; }
  [[nodiscard]] Real residual_sum() const { return solution->residual_sum(target, solution->coefficients(target)); }
  /// The sum of squares of the target: about its mean if the features span a constant, else about 0.
  [[nodiscard]] Real total_sum() const {
    const Index y = solution->size() + target;
    const Moments& sums = solution->data;
    return solution->spans_constant ? Solution::above_rounding(sums.scatter(y, y), sums.gram.scales[y].magnitude)
                                    : sums.gram(y, y);
  }
  [[nodiscard]] Moments data() const { return solution->data.with_targets(List<Index>(1, target)); }
};

template <class Scalar, int Size>
Vector<Scalar, Size> rounded_column(Where where, const WideMatrix& column) {
  Vector<Scalar, Size> result = Vector<Scalar, Size>::Zero(column.rows());
  for (Index j = 0; j < result.size(); ++j) result(j) = round_to<Scalar>(where, "a coefficient", rounded(column(j)));
  return result;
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
  [[nodiscard]] const Coefficients& coefficients() const& { return state_.coefficients; }
  /// The same from a temporary, by value.
  [[nodiscard]] Coefficients coefficients() const&& { return state_.coefficients; }

  /// The basis.
  [[nodiscard]] Basis basis() const { return state_.predictor.basis; }

  /// The number of observations of positive weight.
  [[nodiscard]] double count() const { return static_cast<double>(state_.solved.count()); }

  /// The fitted curve at each row of `x`. It is more accurate than the design matrix times `coefficients()`.
  template <class Derived>
  [[nodiscard]] Vector<Scalar> predict_mean(const Eigen::MatrixBase<Derived>& x) const {
    return state_.predictor.predict_mean(where("predict_mean"), x);
  }

 protected:
  friend Access;

  PointFit(const char* name, Where caller, const Basis& basis, Solved solved, Noise noise)
      : state_{name,
               solved,
               noise,
               {basis, {caller, *solved.solution, solved.target, noise}},
               rounded_column<Scalar, Basis::SizeAtCompileTime>(
                   caller, solved.solution->plain(solved.solution->coefficients(solved.target)))} {}

  [[nodiscard]] Where where(const char* member) const { return {state_.name, member}; }

  /// N(curve, `variance`), as if the coefficients were known.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> plug_in(const Eigen::MatrixBase<Derived>& x, Real variance) const {
    const Where caller = where("predict_plug_in");
    Prediction<Scalar> prediction;
    Access::state(prediction) = {state_.predictor.predict_mean(caller, x), Vector<Scalar>::Zero(x.rows()),
                                 narrow<Scalar>(caller, "the noise variance", variance), infinity<Scalar>()};
    return prediction;
  }

  struct State {
    const char* name;
    Solved solved;
    Noise noise;
    PredictorState<Basis> predictor;
    Coefficients coefficients;
  } state_;
};

/// The members of every fit that knows how uncertain its coefficients are.
template <class Basis>
class UncertainFit : public PointFit<Basis> {
 public:
  using typename PointFit<Basis>::Scalar;
  using typename PointFit<Basis>::Coefficients;

  /// The predictive distribution at each row of `x`. An N-vector is N rows of one input.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> predict(const Eigen::MatrixBase<Derived>& x) const {
    Prediction<Scalar> prediction;
    predict(x, prediction);
    return prediction;
  }

  /// The same, reusing the storage of `prediction`. If a value in `x` is refused, `prediction` is left empty.
  template <class Derived>
  void predict(const Eigen::MatrixBase<Derived>& x, Prediction<Scalar>& prediction) const {
    this->state_.predictor.predict(needing_noise("predict"), x, prediction);
  }

  /// The predictive distribution at one input: a number, or a vector with an entry for each input.
  template <class Input>
  [[nodiscard]] PointPrediction<Scalar> predict_one(const Input& x) const {
    return this->state_.predictor.predict_one(needing_noise("predict_one"), x);
  }

  /// A copy of just what prediction needs.
  [[nodiscard]] Predictor<Basis> predictor() const {
    needing_noise("predictor");
    return Access::make<Predictor<Basis>>(this->state_.predictor);
  }

  /// The standard error, or posterior standard deviation, of each coefficient. For a Student-t it is the scale.
  [[nodiscard]] Coefficients standard_errors() const {
    const Where caller = needing_noise("standard_errors");
    const WideMatrix root = this->state_.solved.solution->plain_root();
    List<Real> variances(root.rows());
    for (Index k = 0; k < root.cols(); ++k) {
      for (Index j = 0; j < root.rows(); ++j) variances[j] += square(rounded(root(j, k)));
    }
    Coefficients errors = Coefficients::Zero(root.rows());
    for (Index j = 0; j < errors.size(); ++j) {
      errors(j) =
          narrow<Scalar>(caller, "a standard error", std::sqrt(variances[j]) * std::sqrt(this->state_.noise.variance));
    }
    return errors;
  }

  /// The covariance of the coefficients, whose diagonal is the square of `standard_errors()`.
  [[nodiscard]] Matrix<Scalar, Basis::SizeAtCompileTime> covariance() const {
    const Where caller = needing_noise("covariance");
    for (const Scalar error : standard_errors()) narrow<Scalar>(caller, "a variance", square(Real{error}));
    const Matrix<Scalar> root = covariance_root(caller);
    const Matrix<Scalar> product = root * root.transpose();
    return product.template selfadjointView<Eigen::Lower>();
  }

  /// Those of the noise estimate, and so of every Student-t of this fit. Infinite if the noise is taken as known.
  [[nodiscard]] Scalar degrees_of_freedom() const { return this->state_.predictor.form.dof; }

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
  [[nodiscard]] Matrix<Scalar> covariance_root(Where caller) const {
    const WideMatrix root = this->state_.solved.solution->plain_root();
    const Real scale = std::sqrt(this->state_.noise.variance);
    return Matrix<Scalar>::NullaryExpr(root.rows(), root.cols(), [&](Index i, Index j) {
      return round_to<Scalar>(caller, "a standard error", scale * rounded(root(i, j)));
    });
  }
};

}  // namespace bayeslin::detail
