// What the fits with error bars share.
#pragma once

#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "bayeslin/detail/fit/draws.hpp"
#include "bayeslin/detail/fit/joint.hpp"
#include "bayeslin/detail/fit/point_fit.hpp"
#include "bayeslin/detail/fit/sparse_rows.hpp"
#include "bayeslin/regression/group_effects.hpp"

namespace bayeslin::detail {

/// The members of every fit that knows how uncertain its coefficients are.
template <class Basis>
class UncertainFit : public PointFit<Basis> {
 public:
  using typename PointFit<Basis>::Scalar;
  using typename PointFit<Basis>::Coefficients;

  /// The predictive distribution at each row of `x`. An N-vector is N rows of one input.
  template <class X = Braces, IfData<X> = 0>
  [[nodiscard]] Prediction<Scalar> predict(const X& x, Threads threads = {}) const {
    Prediction<Scalar> prediction;
    predict(as_matrix(x), prediction, threads);
    return prediction;
  }

  /// `predict_one`, for a basis of one input.
  template <class Number, IfNumber<Number> = 0>
  [[nodiscard]] PointPrediction<Scalar> predict(Number x) const {
    return predict_one(x);
  }

  /// Nested vectors may be ragged, and do not say which way the rows run.
  template <class Entry, class Remedy = copy_the_rows_into_an_Eigen_matrix>
  void predict(const std::vector<std::vector<Entry>>&) const BAYESLIN_MISTAKE("copy the rows into an Eigen matrix");

  /// The predictions for a sparse matrix, of which a few rows at a time are made dense.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> predict(const Eigen::SparseMatrixBase<Derived>& x) const {
    const SparseRows rows(x);
    PredictionState<Scalar> all = Access::state(predict(Matrix<double>(0, x.cols())));
    all.mean.resize(x.rows());
    all.epistemic.resize(x.rows());
    for (Index first = 0; first < x.rows(); first += row_granule) {
      Matrix<double> block = Matrix<double>::Zero((std::min)(row_granule, x.rows() - first), x.cols());
      for (Index i = 0; i < block.rows(); ++i) {
        for (Index k = rows.begin(first + i); k < rows.ends[first + i]; ++k) block(i, rows.columns[k]) = rows.values[k];
      }
      const Prediction<Scalar> part = predict(block);
      all.mean.segment(first, block.rows()) = part.mean();
      const PredictionState<Scalar>& found = Access::state(part);
      all.epistemic.segment(first, found.epistemic.size()) = found.epistemic;
      all.points.append(found.points.begin(), found.points.end());
    }
    return Access::make<Prediction<Scalar>>(std::move(all));
  }

  /// The predictions for `x`, reusing the storage of `prediction`. If a value in `x` is refused, `prediction` is left
  /// empty.
  template <class X, IfData<X> = 0>
  void predict(const X& x, Prediction<Scalar>& prediction, Threads threads = {}) const {
    const Where caller = needing_noise("predict");
    if (this->has_predictor()) return this->state_->predictor().predict(caller, as_matrix(x), prediction, threads);
    prediction = Access::make<Prediction<Scalar>>(this->predict_by_form(caller, as_matrix(x), true));
  }

  /// The predictive distribution at one input: a number, or a vector with an entry for each input.
  template <class Input = Braces>
  [[nodiscard]] PointPrediction<Scalar> predict_one(const Input& x) const {
    const Where caller = needing_noise("predict_one");
    return !this->has_predictor() ? predict_one_by_form(caller, as_point(x))
                                  : this->state_->predictor().predict_one(caller, as_point(x));
  }

  /// The joint distribution of new observations of weight 1 at the rows of `x`, at most `max_features` of them. Its
  /// marginals are those of `predict`. Where those differ in their degrees of freedom, it has the fewest.
  template <class X = Braces, IfData<X> = 0>
  [[nodiscard]] MultivariateStudentT<Scalar> predict_joint(const X& x) const {
    return joint(as_matrix(x), Drawn::targets, false);
  }

  /// The same for the curve itself, without the noise. Under white noise its rank is at most the number of features,
  /// so at more inputs than that it is singular.
  template <class X = Braces, IfData<X> = 0>
  [[nodiscard]] MultivariateStudentT<Scalar> predict_joint_function(const X& x) const {
    return joint(as_matrix(x), Drawn::functions, false);
  }

  /// The distribution of the coefficients, built on each call in O(D^3). Its scale matrix is `covariance()`. For least
  /// squares the prior is p(w, s2) = 1 / s2. Where the coefficients differ in their degrees of freedom, it has the
  /// fewest.
  [[nodiscard]] MultivariateStudentT<Scalar, Basis::SizeAtCompileTime> posterior() const {
    needing_noise("posterior");
    const Estimate& estimate = this->estimate();
    return {coefficient_degrees_of_freedom().minCoeff(),
            scaled_posterior(has_own_tails() ? estimate.central : estimate.posterior)};
  }

  /// s2, or its estimate: with a flat prior RSS / (N - D). Each kind of noise says what it is for that kind.
  [[nodiscard]] Scalar noise_variance() const {
    const FitState<Basis>& state = *this->state_;
    return narrow<Scalar>(needing_noise("noise_variance"), "the variance",
                          state.learned_noise != nullptr ? state.learned_noise->variance : state.noise.variance);
  }

  /// What is known of the noise, in the units of the data. Each kind of noise lists its names; without `with_noise`
  /// there is just "white sd".
  [[nodiscard]] std::map<std::string, Scalar> noise_parameters() const {
    const Where caller = needing_noise("noise_parameters");
    const FitState<Basis>& state = *this->state_;
    if (state.learned_noise == nullptr) return {{"white sd", static_cast<Scalar>(std::sqrt(state.noise.variance))}};
    std::map<std::string, Scalar> named;
    for (const auto& [name, value] : state.learned_noise->parameters)
      named[name] = round_to<Scalar>(caller, name.c_str(), value);
    return named;
  }

  /// The effects of each group of the `GroupedNoise` whose labels are in this column, or of the only one.
  /// @throws std::invalid_argument if there is no such noise.
  [[nodiscard]] GroupEffects<Scalar> group_effects(Index column = -1) const {
    return effects_of<Scalar>(needing_noise("group_effects"), this->brief(), column);
  }

  /// A copy of just what prediction needs. Of the kinds of noise, it can hold `KnownNoise` and `InputNoise`. Where an
  /// excess was averaged over, its intervals are near the fit's: it has one spread for the curve, and the fewest
  /// degrees of freedom.
  [[nodiscard]] Predictor<Basis> predictor() const {
    const Where caller = needing_noise("predictor");
    const LearnedNoise* noise = this->state_->learned_noise;
    if (noise == nullptr) return Access::make<Predictor<Basis>>(this->state_->predictor());
    const Estimate& estimate = this->estimate();
    if (!noise->is_even()) estimate.require_white_noise(caller, "keep the fit itself, or save it");
    const auto [curve, own] = even_noise_of(estimate);
    PredictorState<Basis> state{this->state_->basis, {caller, estimate.posterior, curve}};
    state.form.noise_share = static_cast<Scalar>(curve.variance > 0 ? own / curve.variance : 0);
    state.form.has_known_part = noise->has(NoiseKind::known);
    return Access::make<Predictor<Basis>>(std::move(state));
  }

  /// The standard error, or posterior standard deviation, of each coefficient. For a Student-t it is the scale.
  [[nodiscard]] Coefficients standard_errors() const {
    const Where caller = needing_noise("standard_errors");
    const FitState<Basis>& state = *this->state_;
    if constexpr (small_capacity<Basis> != 0) {
      if (state.on_stack.plain) {
        return Coefficients::NullaryExpr(state.coefficients.size(), [&](Index j) {
          return narrow<Scalar>(caller, "a standard error",
                                std::sqrt(state.on_stack.variance(j) * state.noise.variance));
        });
      }
      if (state.on_stack.model) return errors_from(caller, SmallPosterior(state.on_stack).take_root());
    }
    if constexpr (may_be_wide<Basis>) {
      if (state.wide != nullptr) {
        const Reals variances = state.wide->variances();
        return Coefficients::NullaryExpr(variances.size(), [&](Index j) {
          return narrow<Scalar>(caller, "a standard error", std::sqrt(variances[j]));
        });
      }
    }
    const List<Scatter<Real>> own =
        state.learned_noise != nullptr ? coefficient_scatters(this->estimate()) : List<Scatter<Real>>();
    if (own.empty()) return errors_from(caller, this->estimate().posterior.root());
    return Coefficients::NullaryExpr(own.size(), [&](Index j) {
      return narrow<Scalar>(caller, "a standard error", std::sqrt(own[j].squared_scale));
    });
  }

  /// The covariance of the coefficients, whose diagonal is the square of `standard_errors()`.
  [[nodiscard]] Matrix<Scalar, Basis::SizeAtCompileTime> covariance() const {
    const Where caller = needing_noise("covariance");
    check_dense(caller, this->coefficients().size());
    for (const Scalar error : standard_errors()) narrow<Scalar>(caller, "a variance", square(Real{error}));
    const Estimate& estimate = this->estimate();
    const Matrix<Scalar> root = covariance_root(caller, has_own_tails() ? estimate.central : estimate.posterior);
    const Matrix<Scalar> product = root * root.transpose();
    return product.template selfadjointView<Eigen::Lower>();
  }

  /// The central confidence or credible interval of each coefficient, on its own.
  [[nodiscard]] Interval<Coefficients> coefficient_intervals(Scalar level) const {
    const Where caller = needing_noise("coefficient_intervals");
    const Coefficients dof = coefficient_degrees_of_freedom();
    Coefficients half = standard_errors();
    Scalar width = 0;
    for (Index j = 0; j < half.size(); ++j) {
      if (j == 0 || dof(j) != dof(j - 1)) width = half_width(caller, level, dof(j));
      half(j) *= width;
    }
    return {this->coefficients() - half, this->coefficients() + half};
  }

  /// One draw from the posterior. `rng` is any standard random engine. Where the noise is estimated, each draw has a
  /// noise level of its own, and so is a multivariate Student-t; for least squares the prior is p(w, s2) = 1 / s2.
  template <class Engine>
  [[nodiscard]] Coefficients sample_coefficients(Engine& rng) const {
    const Where caller = needing_noise("sample_coefficients");
    return rounded_column<Scalar, Basis::SizeAtCompileTime>(caller, draw_coefficients(rng, this->estimate()));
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
  /// with the same engine, whatever `x` is, but keep the digits that the design matrix times those would lose. They
  /// include the groups and the series of a noise, if `x` has their columns.
  template <class X, class Engine, IfData<X> = 0>
  [[nodiscard]] Matrix<Scalar> sample_functions(const X& x, Engine& rng, Index count) const {
    return drawn(needing_noise("sample_functions"), as_matrix(x), rng, count, Drawn::functions);
  }

  /// The same with noise added: each row is a set of new observations of weight 1.
  template <class X, class Engine, IfData<X> = 0>
  [[nodiscard]] Matrix<Scalar> sample_targets(const X& x, Engine& rng, Index count) const {
    return drawn(needing_noise("sample_targets"), as_matrix(x), rng, count, Drawn::targets);
  }

  /// Those that inform each coefficient. They differ only where `Regression` has learned a noise: an effect between
  /// four groups has two, however many rows there are.
  [[nodiscard]] Coefficients coefficient_degrees_of_freedom() const {
    Coefficients dof = Coefficients::Constant(this->coefficients().size(), degrees_of_freedom());
    if (this->state_->learned_noise == nullptr) return dof;
    const List<Scatter<Real>> own = coefficient_scatters(this->estimate());
    for (Index j = 0; j < own.size(); ++j) dof(j) = static_cast<Scalar>(own[j].dof);
    return dof;
  }

  /// Those of the noise's overall size, and under white noise of every Student-t of this fit. Infinite if the noise is
  /// taken as known.
  [[nodiscard]] Scalar degrees_of_freedom() const { return static_cast<Scalar>(this->state_->noise.dof); }

 protected:
  using PointFit<Basis>::PointFit;

  Where needing_noise(const char* member) const {  // NOLINT(modernize-use-nodiscard): it is also called for the check
    if (degrees_of_freedom() <= 0) {
      refuse_value(this->where(member),
                   {Because::too_few_rows, "the noise is unknown, since ", this->count(),
                    " observations leave no degrees of freedom beside ", this->coefficients().size(),
                    " coefficients; add data, or give the noise (BayesianRegression)"});
    }
    return this->where(member);
  }

  /// @param gaussian whether it is to be the Gaussian of the same variances.
  template <class Derived>
  [[nodiscard]] MultivariateStudentT<Scalar> joint(const Eigen::MatrixBase<Derived>& x, Drawn what,
                                                   bool gaussian) const {
    const Where caller = needing_noise(what == Drawn::targets ? "predict_joint" : "predict_joint_function");
    const FitState<Basis>& state = *this->state_;
    if (state.learned_noise != nullptr)
      return read_inputs(caller, x, what, [&](const Rows& rows) {
        return joint_forecast<Scalar>(rows, *state.learned_noise, what, gaussian);
      });
    return {state.noise.dof, what == Drawn::targets
                                 ? joint_predictive(caller, state.predictor(), state.noise.variance, x)
                                 : joint_curve(caller, state.predictor(), state.noise.variance, x)};
  }

  template <class Derived, class Engine>
  [[nodiscard]] Matrix<Scalar> drawn(Where caller, const Eigen::MatrixBase<Derived>& x, Engine& rng, Index count,
                                     Drawn what) const {
    const Estimate& estimate = this->estimate();
    if (!estimate.learned_noise) return draw_curves(caller, this->state_->predictor(), estimate, x, rng, count, what);
    return read_inputs(caller, x, what,
                       [&](const Rows& rows) { return draw_curves<Scalar>(rows, estimate, rng, count, what); });
  }

  /// Returns `use(rows)`, under a learned noise. For the curve alone, `x` may have just the columns of the basis.
  template <class Derived, class Use>
  [[nodiscard]] auto read_inputs(Where caller, const Eigen::MatrixBase<Derived>& x, Drawn what, const Use& use) const {
    const FitState<Basis>& state = *this->state_;
    const bool basis_alone = what == Drawn::functions && x.cols() == state.basis.input_size();
    return with_features(caller, state.basis, state.learned_noise->plain.layout,
                         basis_alone ? 0 : state.learned_noise->inputs, x, Absent{}, Absent{}, use);
  }

  template <class Input>
  [[nodiscard]] BAYESLIN_COLD PointPrediction<Scalar> predict_one_by_form(Where caller, const Input& x) const {
    using T = AtLeastDouble<Scalar>;
    if constexpr (std::is_arithmetic_v<Input>) {
      const auto value = static_cast<T>(x);
      return Access::make<Prediction<Scalar>>(
          this->predict_by_form(caller, Eigen::Map<const Vector<T>>(&value, 1), true))[0];
    } else {
      const List<T> entries = entries_of<T>(caller, "x", x, x.size());
      const Eigen::Map<const Matrix<T>> row(entries.data(), 1, entries.size());
      return Access::make<Prediction<Scalar>>(this->predict_by_form(caller, row, true))[0];
    }
  }

  /// From a root of A^-1.
  [[nodiscard]] Coefficients errors_from(Where caller, const WideMatrix& root) const {
    const Real noise = std::sqrt(this->state_->noise.variance);
    Coefficients errors = this->coefficients();
    for (Index j = 0; j < errors.size(); ++j) {
      Real variance = 0;
      for (Index k = 0; k < root.cols(); ++k) {
        if (root(j, k).hi.v != 0) variance += square(rounded(root(j, k)));
      }
      errors(j) = narrow<Scalar>(caller, "a standard error", std::sqrt(variance) * noise);
    }
    return errors;
  }

  /// N(coefficients, `covariance()`), with the root of this posterior.
  [[nodiscard]] MultivariateNormal<Scalar, Basis::SizeAtCompileTime> scaled_posterior(
      const Posterior& posterior) const {
    const Where caller = this->where("posterior");
    const Matrix<Scalar> root = covariance_root(caller, posterior);
    if (this->estimate().assumptions.constraints == 0 && this->state_->noise.variance > 0)
      return gaussian_from_root<Scalar, Basis::SizeAtCompileTime>(join({caller.first, "::posterior"}).c_str(),
                                                                  this->coefficients(), root);
    return gaussian_of_rows(caller, this->coefficients(), root.cols(), [&](const auto& set_row) {
      for (Index j = 0; j < root.rows(); ++j) set_row(j, 1, root.row(j));
    });
  }

 private:
  /// Whether each answer has a spread and degrees of freedom of its own, which allow for the doubt about the noise.
  [[nodiscard]] bool has_own_tails() const {
    const LearnedNoise* noise = this->state_->learned_noise;
    return noise != nullptr && noise->has_own_tails;
  }

  /// R, with R R' = `covariance()`. With own tails, the correlations are those under the most probable noise.
  [[nodiscard]] Matrix<Scalar> covariance_root(Where caller, const Posterior& posterior) const {
    const Estimate& estimate = this->estimate();
    Matrix<Scalar> root(posterior.size(), posterior.size());
    const auto keep = [&](Index j, const Reals& row) {
      for (Index k = 0; k < row.size(); ++k) root(j, k) = round_to<Scalar>(caller, "a standard error", row[k]);
    };
    for_each_root_row(posterior, estimate.noise.variance,
                      has_own_tails() ? coefficient_scatters(estimate) : List<Scatter<Real>>(), keep);
    return root;
  }
};

}  // namespace bayeslin::detail
