// What all fits share: an estimate, and a predictor made from it.
#pragma once

#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/fit/state.hpp"
#include "bayeslin/regression/chi_squared.hpp"
#include "bayeslin/regression/leave_one_out.hpp"
#include "bayeslin/regression/predictor.hpp"

namespace bayeslin::detail {

/// Returns `use(rows)` for these rows under the basis of `fit`. `y` may be `Absent`.
template <class Fit, class X, class Y, class W, class Use>
auto read_again(Where where, const Fit& fit, const Eigen::MatrixBase<X>& x, const Y& y, const W& weights,
                const Use& use) {
  const auto& state = Access::state(fit);
  const LearnedNoise* noise = state.learned_noise;
  return with_features(where, state.basis, state.estimate().posterior.sums().layout,
                       noise != nullptr ? noise->inputs : 0, x, y, weights, use);
}

/// A `Result` that is constructed from the whitened rows of `fit`, its estimate, and `more`.
template <class Result, class Fit, class X, class Y, class W, class... More>
Result made_from_rows(Where where, const Fit& fit, const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y,
                      const W& weights, const More&... more) {
  const Estimate& estimate = Access::state(fit).estimate();
  std::optional<Result> result;
  const auto make = [&](const Rows& rows) { result = Access::make<Result>(rows, estimate, more...); };
  read_again(where, fit, x, one_column(where, "y", y), weights, [&](const Rows& rows) {
    estimate.learned_noise ? estimate.learned_noise->whiten(rows, make) : make(rows);
  });
  return std::move(*result);
}

/// What the problem of `all` makes of its rows, under the basis of `fit`.
template <class Fit, class T = DoubleFor<Fit>>
Estimate fit_kept(Where where, const Fit& fit, const KeptRows& all) {
  const Index width = all.inputs + 2;
  const Matrix<T> table = Matrix<T>::Map(all.values.data(), width, all.values.size() / width).transpose();
  const auto columns = [&](Index first, Index count) { return Matrix<T>(table.middleCols(first, count)); };
  return read_again(where, fit, columns(0, all.inputs), columns(all.inputs, 1), columns(all.inputs + 1, 1),
                    [&](Rows rows) {
                      rows.resolution = all.resolution;
                      Sample sample{&rows, {}, {}, all.start};
                      return std::move(all.problem.method(where, all.problem, sample)[0]);
                    });
}

template <class Scalar>
PointPrediction<Scalar> rounded_forecast(Where where, const Forecast& given) {
  const auto rounded = [&](Scatter<Real> part) {
    return Scatter<Scalar>{round_to<Scalar>(where, "a variance", part.squared_scale), static_cast<Scalar>(part.dof)};
  };
  narrow<Scalar>(where, "the noise variance", given.noise.squared_scale);
  return Access::make<PointPrediction<Scalar>>(round_to<Scalar>(where, "a mean", given.mean), rounded(given.curve),
                                               rounded(given.noise), rounded(given.both));
}

/// The prediction for each of `rows`, which have no targets.
template <class Scalar>
List<PointPrediction<Scalar>> forecasts(const LearnedNoise& noise, const Rows& rows) {
  List<PointPrediction<Scalar>> points;
  points.reserve(rows.count);
  for (const Forecast& row : call_unseen(&LearnedNoise::predict, noise, rows))
    points.push_back(rounded_forecast<Scalar>(rows.where, row));
  return points;
}

BAYESLIN_INSTANCE(List<PointPrediction<double>> forecasts(const LearnedNoise&, const Rows&));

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
  [[nodiscard]] Basis basis() const { return state_->basis; }

  /// The number of observations of positive weight.
  [[nodiscard]] double count() const { return static_cast<double>(state_->count); }

  /// RSS, the weighted sum of the squared residuals. Under `with_noise` they are those of the basis's curve alone.
  [[nodiscard]] Scalar residual_sum_of_squares() const {
    return narrow<Scalar>(where("residual_sum_of_squares"), "the sum", sums_of_squares(brief(), false).residual);
  }

  /// 1 - RSS / TSS. TSS is taken about the mean if the features span a constant, else about 0.
  [[nodiscard]] Scalar r_squared() const {
    const auto [residual, total] = sums_of_squares(brief(), !layout_of(state_->basis).constant.empty());
    if (total == 0) refuse_value(where("r_squared"), {"y is constant, so there is no variation to explain"});
    return static_cast<Scalar>(1 - residual / total);
  }

  /// How many coefficients the data determine rather than the prior, flat ones included: the trace of the hat matrix.
  [[nodiscard]] Scalar effective_parameters() const { return static_cast<Scalar>(effective_parameters_of(brief())); }

  /// Whether the residuals are as small as the noise that was given says that they should be.
  /// @throws std::invalid_argument if any of the noise was learned, std::domain_error if no degree of freedom is left.
  [[nodiscard]] ChiSquared chi_squared() const { return chi_squared_of(where("chi_squared"), brief()); }

  /// Where each row is thought to lie, with a column for each `InputNoise` in the order of their columns. A row of
  /// weight 0 has 0.
  /// @throws std::invalid_argument if there is no such noise.
  [[nodiscard]] Matrix<DoubleFor<Basis>> adjusted_inputs() const {
    const LearnedNoise* noise = state_->learned_noise;
    if (noise == nullptr || noise->adjusted.empty())
      refuse_shape(where("adjusted_inputs"), {"the fit has no InputNoise"});
    return Matrix<DoubleFor<Basis>>::Map(noise->adjusted.data(), noise->adjusted.size() / noise->adjusted_columns,
                                         noise->adjusted_columns);
  }

  /// The fitted curve at each row of `x`. It is more accurate than the design matrix times `coefficients()`.
  template <class X = Braces, IfData<X> = 0>
  [[nodiscard]] Vector<Scalar> predict_mean(const X& x, Threads threads = {}) const {
    if (!has_predictor()) return predict_by_form(where("predict_mean"), as_matrix(x), false).mean;
    return state_->predictor().predict_mean(where("predict_mean"), as_matrix(x), threads);
  }

  /// The same at one value, for a basis of one input.
  template <class Number, IfNumber<Number> = 0>
  [[nodiscard]] Scalar predict_mean(Number x) const {
    return predict_mean(as_one_row(x))(0);
  }

  /// Leave-one-out cross-validation in closed form, in O(N D^2). A prior or a noise level that was given, or learned
  /// by the evidence, stays as it is; one that was averaged over stays at its most probable scale. `x` and `y` must be
  /// the data of this fit, in any order.
  /// @throws std::domain_error if they are not, or if a row has leverage 1, so that the others cannot predict it.
  template <class X, class Y, IfData<X, Y> = 0>
  [[nodiscard]] LeaveOneOut<Scalar> leave_one_out(const X& x, const Y& y) const {
    return left_out(as_matrix(x), as_matrix(y), Absent{});
  }

  /// The same for a fit with weights.
  template <class X, class Y, class W, IfData<X, Y, W> = 0>
  [[nodiscard]] LeaveOneOut<Scalar> leave_one_out(const X& x, const Y& y, const W& weights) const {
    return left_out(as_matrix(x), as_matrix(y), one_column(where("leave_one_out"), "weights", as_matrix(weights)));
  }

 protected:
  friend Access;

  /// From an `Estimate`, or a `SmallFit`.
  template <class Result>
  PointFit(const char* name, Where caller, const Basis& basis, Result&& result)
      : state_(std::in_place, name, caller, basis, std::forward<Result>(result)) {}

  [[nodiscard]] const Estimate& estimate() const { return state_->estimate(); }
  [[nodiscard]] const Estimate& brief() const { return state_->brief(); }
  [[nodiscard]] Where where(const char* member) const { return {state_->name, member}; }

  template <class X, class Y, class W>
  [[nodiscard]] LeaveOneOut<Scalar> left_out(const X& x, const Y& y, const W& weights) const {
    const Where caller = where("leave_one_out");
    return read_again(caller, *this, x, one_column(caller, "y", y), weights,
                      [this](const Rows& rows) { return Access::make<LeaveOneOut<Scalar>>(rows, estimate()); });
  }

  /// Whether its `predictor` says all. Else it has a dual form or a noise model, and `predict_by_form` asks that.
  [[nodiscard]] BAYESLIN_INLINE bool has_predictor() const {
    return state_->learned_noise == nullptr && state_->wide == nullptr;
  }

  template <class Derived>
  [[nodiscard]] PredictionState<Scalar> predict_by_form(Where caller, const Eigen::MatrixBase<Derived>& x,
                                                        [[maybe_unused]] bool with_variances) const {
    if constexpr (may_be_wide<Basis>) {
      if (state_->wide != nullptr) return when_wide(caller, x, with_variances);
    }
    return under_noise(caller, x);
  }

  template <class Derived>
  [[nodiscard]] PredictionState<Scalar> when_wide(Where caller, const Eigen::MatrixBase<Derived>& x,
                                                  bool with_variances) const {
    check_inputs(caller, x, state_->basis.input_size(), "; for a single input use predict_one");
    PredictionState<Scalar> out;
    out.mean.resize(x.rows());
    out.epistemic.resize(x.rows());
    out.aleatoric = with_variances ? narrow<Scalar>(caller, "the noise variance", state_->noise.variance) : 0;
    out.dof = static_cast<Scalar>(state_->noise.dof);
    for_each_point(
        caller, state_->basis, x, [](Index /*i*/) { return true; },
        [&](Index i, const double* features) {
          const Predicted row = state_->wide->at(features, with_variances);
          if (!is_finite(row.mean)) check_finite(caller, "x", sliceable(x));
          out.mean(i) = round_to<Scalar>(caller, "a mean", row.mean);
          out.epistemic(i) = round_to<Scalar>(caller, "a variance", row.epistemic);
        });
    return out;
  }

  /// The predictions of a fit whose noise is not white.
  template <class Derived>
  [[nodiscard]] PredictionState<Scalar> under_noise(Where caller, const Eigen::MatrixBase<Derived>& x) const {
    PredictionState<Scalar> out;
    out.mean.resize(x.rows());
    out.dof = static_cast<Scalar>(state_->noise.dof);
    read_again(caller, *this, x, Absent{}, Absent{},
               [&](const Rows& rows) { out.points = forecasts<Scalar>(*state_->learned_noise, rows); });
    for (Index i = 0; i < x.rows(); ++i) out.mean(i) = out.points[i].mean();
    return out;
  }

  /// N(curve, `variance`), as if the coefficients were known.
  template <class Derived>
  [[nodiscard]] Prediction<Scalar> plug_in(const Eigen::MatrixBase<Derived>& x, Real variance) const {
    const Where caller = where("predict_plug_in");
    return Access::make<Prediction<Scalar>>(PredictionState<Scalar>{
        state_->wide != nullptr ? predict_by_form(caller, x, false).mean : state_->predictor().predict_mean(caller, x),
        Vector<Scalar>::Zero(x.rows()), narrow<Scalar>(caller, "the noise variance", variance)});
  }

  /// Calls `use` with the rows that `updated` was given. There are one or no `weights`.
  template <class X, class Y, class... W, IfData<Y> = 0>
  void read_more(FunctionRef<void(const Rows&)> use, const X& x, const Y& y, const W&... weights) const {
    const Where caller = where("updated");
    if constexpr (sizeof...(W) == 0) {
      read_again(caller, *this, as_matrix(x), one_column(caller, "y", as_matrix(y)), Absent{}, use);
    } else {
      read_again(caller, *this, as_matrix(x), one_column(caller, "y", as_matrix(y)),
                 one_column(caller, "weights", as_matrix(weights))..., use);
    }
  }

  /// The same for one more row.
  template <class X, class Y, class... W, IfNumber<Y> = 0>
  void read_more(FunctionRef<void(const Rows&)> use, const X& x, Y y, W... weight) const {
    read_more(use, as_one_row(x), as_one_row(y), as_one_row(weight)...);
  }

  /// The sums of the rows so far and these too.
  template <class... Data>
  [[nodiscard]] Moments sums_with(const Data&... data) const {
    Moments all = estimate().posterior.own_sums();
    read_more([&](const Rows& rows) { all.add(rows.where, sum_rows(rows, Sums::fastest)); }, data...);
    remove_rounding(all);
    return all;
  }

  /// Under a learned noise, the fit of the rows that were kept and these too.
  template <class... Data>
  [[nodiscard]] Estimate fitted_again(const Data&... data) const {
    const Where caller = where("updated");
    const LearnedNoise& noise = *state_->learned_noise;
    const bool by_rows = noise.has(NoiseKind::known) || noise.has(NoiseKind::input);
    if (by_rows || !noise.kept)
      refuse_shape(caller,
                   {by_rows ? noise.kind + " is of the rows so far" : "a fit that was loaded has not kept its rows",
                    "; fit all the rows again"});
    KeptRows all = *noise.kept;
    const auto add = [&](const Rows& rows) {
      static_cast<void>(sum_rows(rows, Sums::fastest));  // It refuses a bad value by its place among the new rows.
      all.add(rows, noise.plain.origins);
    };
    read_more(add, data...);
    return fit_kept(caller, *this, all);
  }

  [[nodiscard]] Estimate assuming_the_same(Moments sums) const {
    return estimate().assumptions.estimate(where("updated"), std::move(sums));
  }

  /// A `Fit` of those, under the same assumptions.
  template <class Fit, class... Data>
  [[nodiscard]] Fit with_more(const Data&... data) const {
    return Access::make<Fit>(where("updated"), state_->basis, assuming_the_same(sums_with(data...)));
  }

  Owned<FitState<Basis>> state_;
};

}  // namespace bayeslin::detail
