// Bayesian regression one row at a time, for coefficients that are constant or that change.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/online/state.hpp"
#include "bayeslin/regression/ageing.hpp"
#include "bayeslin/regression/bayesian.hpp"
#include "bayeslin/regression/row_report.hpp"

namespace bayeslin {

/// The posterior of `BayesianRegression`, kept up to date at O(D^2) a row, or O(D^3) with process noise.
///
/// Forgetting decays toward the prior, which keeps between 1 and 2 times its weight, so no variance exceeds the
/// prior's. Polynomials work about an origin that follows the inputs; a row that moves it costs up to O(D^3), as does
/// the first. With a basis of fixed size, only construction, copying, `predict` and a refusal that throws use the heap.
template <class Basis>
class OnlineRegression {
 public:
  /// The basis's scalar type. Float data are learned in double.
  using Scalar = detail::ScalarOf<Basis>;
  /// A number for each feature.
  using Coefficients = Vector<Scalar, Basis::SizeAtCompileTime>;

  /// Starts from a prior.
  /// @throws std::domain_error if the prior is flat in any direction.
  OnlineRegression(Basis basis, const Prior<Scalar>& prior, Spread noise, Forgetting forgetting = {})
      : OnlineRegression(
            start(detail::whole_where_shrunk(std::move(basis), prior), prior, noise, forgetting.value, 0)) {}

  /// The same for coefficients that drift: a Kalman filter.
  template <int = 0>  // So that a number in braces means `Forgetting`.
  OnlineRegression(Basis basis, const Prior<Scalar>& prior, Spread noise, ProcessNoise drift)
      : OnlineRegression(
            start(detail::whole_where_shrunk(std::move(basis), prior), prior, noise, 1, drift.step.variance<T>())) {}

  /// Continues a batch fit, with its prior and noise. Its rows are all of the same age.
  /// @throws std::domain_error if there is forgetting and the fit's prior is flat in any direction.
  explicit OnlineRegression(const BayesianFit<Basis>& fit, Forgetting forgetting = {})
      : OnlineRegression(start(fit, forgetting.value, 0)) {}

  /// The same for coefficients that drift from now on.
  template <int = 0>
  OnlineRegression(const BayesianFit<Basis>& fit, ProcessNoise drift)
      : OnlineRegression(start(fit, 1, drift.step.variance<T>())) {}

  /// Learns a row whose noise variance is s2 / `weight`. `x` is a number, or a vector with an entry for each input.
  /// A row of weight 0, or of one so small that its noise variance is above 1e289, is passed over whatever it holds,
  /// and ages nothing.
  /// @throws std::invalid_argument or std::domain_error for a bad row, which changes nothing.
  template <class Input = detail::Braces>
  void add_one(const Input& x, Scalar y, Scalar weight = 1) {
    const RowStatus status = try_add_one(x, y, weight).status;
    if (status != RowStatus::learned) refuse(status, detail::as_point(x), y, weight);
  }

  /// The same, but a bad row is reported. Nothing is thrown, unless by a basis function of your own.
  template <class Input = detail::Braces>
  [[nodiscard]] RowReport<Scalar> try_add_one(const Input& x, Scalar y, Scalar weight = 1) {
    const auto& point = detail::as_point(x);
    if (!fits(point)) return {RowStatus::wrong_size};
    if (!detail::is_finite(weight) || weight < 0) return {RowStatus::bad_weight};
    if (weight <= state_->noise_variance * detail::negligible_weight)
      return {weight < 1 ? RowStatus::learned : RowStatus::overflow};
    if (!detail::is_finite(y)) return {RowStatus::not_finite};
    Observed row(size());
    row.y = y;
    row.noise = state_->noise_variance / weight;
    row.inflation = inflation_;
    const RowStatus status = shift_.origins() == 0 && !drifts_ ? learn(point, row) : learn_moving(point, weight, row);
    if (status != RowStatus::learned) return {status};
    const RowReport<Scalar> report{status, static_cast<Scalar>(row.error),
                                   static_cast<Scalar>(row.noise + row.epistemic)};
    if (state_->forgetting < 1) turns_.take(shift_, *state_, row);
    if (++state_->steps % 256 == 0) state_->posterior.flush();
    return report;
  }

  /// The predictive distribution at one input, with the coefficients as they were at the last row.
  template <class Input = detail::Braces>
  [[nodiscard]] PointPrediction<Scalar> predict_one(const Input& x) const {
    Observed row(size());
    return predict_with("OnlineRegression::predict_one", detail::as_point(x), row);
  }

  /// `predict_one`, for a basis of one input.
  template <class Number, detail::IfNumber<Number> = 0>
  [[nodiscard]] PointPrediction<Scalar> predict(Number x) const {
    return predict_one(x);
  }

  /// The predictive distribution at each row of `x`.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Prediction<Scalar> predict(const X& x) const {
    const auto& given_x = detail::as_matrix(x);
    const char* where = "OnlineRegression::predict";
    detail::check_inputs(where, given_x, state_->basis.input_size(), "; for a single input use predict_one");
    const auto& rows = detail::sliceable(given_x);
    detail::check_finite(where, "x", rows);
    detail::PredictionState<Scalar> out;
    out.mean.resize(given_x.rows());
    out.epistemic.resize(given_x.rows());
    out.aleatoric = static_cast<Scalar>(state_->noise_variance);
    Observed row(size());
    for (Index i = 0; i < given_x.rows(); ++i) {
      const PointPrediction<Scalar> point = predict_with(where, rows.row(i), row);
      out.mean(i) = point.mean();
      out.epistemic(i) = point.epistemic_variance();
    }
    return detail::Access::make<Prediction<Scalar>>(std::move(out));
  }

  /// The posterior mean of the coefficients of the basis's features, in O(D^2).
  [[nodiscard]] Coefficients coefficients() const {
    return own_coefficients("OnlineRegression::coefficients", [this](Index j) { return state_->posterior.means(j); });
  }

  /// The distribution of the coefficients, built on each call in O(D^3).
  [[nodiscard]] MultivariateNormal<Scalar, Basis::SizeAtCompileTime> posterior() const {
    const char* where = "OnlineRegression::posterior";
    Matrix<Scalar, fixed_size> root = Matrix<Scalar, fixed_size>::Zero(size(), size());
    for (Index k = 0; k < size(); ++k)
      root.col(k) =
          own_coefficients(where, [&](Index j) { return j == k ? std::sqrt(state_->posterior.variances(k)) : 0; });
    return detail::gaussian_from_root<Scalar, fixed_size>(where, coefficients(), root);
  }

  /// One draw from the posterior in O(D^2), as for Thompson sampling. `rng` is any standard random engine.
  template <class Engine>
  [[nodiscard]] Coefficients sample_coefficients(Engine& rng) const {
    Vector<T, fixed_size> z = Vector<T, fixed_size>::Zero(size());
    detail::standard_normals(rng, z.data(), size());
    return own_coefficients("OnlineRegression::sample_coefficients", [&](Index j) {
      return state_->posterior.means(j) + detail::Real{std::sqrt(state_->posterior.variances(j))} * z(j);
    });
  }

 private:
  friend detail::Access;
  using State = detail::OnlineState<Basis>;
  using T = typename State::T;
  static constexpr int fixed_size = Basis::SizeAtCompileTime;
  using Observed = detail::Observation<T, fixed_size>;
  using Features = detail::RowFeatures<Basis, Observed>;
  using Origins = Vector<double, fixed_size>;

  explicit OnlineRegression(State&& state)
      : state_(std::move(state)),
        shift_(detail::layout_of(state_->basis)),
        turns_(size(), state_->forgetting, state_->steps),
        inflation_(1 / state_->forgetting),
        drifts_(state_->drift.maxCoeff() > 0) {}

  /// A diagonal prior is in information form already, and so costs O(D^2).
  static State start(const Basis& basis, const Prior<Scalar>& prior, Spread noise, long double forgetting, T drift) {
    detail::check_dense(name, basis.size());
    const detail::Layout layout = detail::layout_of(basis);
    const detail::Penalties given(name, detail::Access::state(prior).penalties(name, {layout}));
    if (given.rank() < basis.size()) {
      detail::refuse_value(name,
                           {"the prior is flat in some direction, so the first rows could not be predicted; give a "
                            "wide proper prior, or start from a batch fit"});
    }
    State state(basis);
    for (const detail::Penalty& block : given.blocks()) {
      if (!block.rows.empty()) return start(BayesianRegression<Basis>(basis, prior, noise).fit(), forgetting, drift);
      for (Index j = 0; j < block.size; ++j)
        state.posterior.variances(block.first + j) = detail::narrow<T>(name, "a variance", 1 / block.precisions[j]);
    }
    detail::check_forgetting(name, forgetting);
    state.noise_variance = noise.variance<Scalar>();
    state.forgetting = static_cast<T>(forgetting);
    state.drift.setConstant(drift);
    if (state.forgetting < 1) state.prior = state.posterior;
    return state;
  }

  static State start(const BayesianFit<Basis>& fit, long double forgetting, T drift) {
    detail::check_forgetting(name, forgetting);
    const detail::Estimate& batch = detail::Access::state(fit).estimate();
    batch.require_white_noise("OnlineRegression", "fit all the rows again as they come");
    const detail::Posterior posterior = batch.nonsingular(name);
    const detail::Moments& data = posterior.sums();
    State state(fit.basis());
    state.posterior = detail::information_of<T, fixed_size>(name, posterior, batch.noise.variance);
    state.noise_variance = fit.noise_variance();
    state.forgetting = static_cast<T>(forgetting);
    state.drift.setConstant(drift);
    std::copy(data.origins.begin(), data.origins.end(), state.inputs.origins.data());
    state.inputs.means = state.inputs.origins;
    state.inputs.weight = static_cast<double>(data.weight_sum());
    if (state.forgetting == 1) return state;

    if (batch.flat() > 0) {
      detail::refuse_value(name, {"the prior is flat in some direction, where forgetting would let the variance grow "
                                  "without bound; give a wide proper prior"});
    }
    const detail::Assumptions unit{batch.assumptions.prior};
    const detail::Posterior prior(detail::solve(name, data.cleared(), unit.weighted_prior()));
    state.prior = detail::information_of<T, fixed_size>(name, prior, 1);
    return state;
  }

  [[nodiscard]] Index size() const { return state_->posterior.size(); }

  template <class Input>
  [[nodiscard]] bool fits([[maybe_unused]] const Input& x) const {
    if constexpr (std::is_arithmetic_v<Input>) {
      return state_->basis.input_size() == 1;
    } else {
      return (x.rows() == 1 || x.cols() == 1) && x.size() == state_->basis.input_size();
    }
  }

  /// Writes the features about `origins` to `row`, and the inputs that have origins to `centred`.
  template <class Input>
  BAYESLIN_INLINE RowStatus expand(const Input& x, const double* origins, double* centred, Observed& row) const {
    Features features(state_->basis, row);
    detail::QuietSink<Scalar, T> sink(name, features.data(), origins, centred);
    detail::expand_input(state_->basis, x, sink);
    features.deliver(size());
    return sink.outside ? RowStatus::outside_domain : sink.clean() ? RowStatus::learned : out_of_range(x);
  }

  template <class Input>
  BAYESLIN_COLD static RowStatus out_of_range(const Input& x) {
    bool finite = true;
    if constexpr (std::is_arithmetic_v<Input>) {
      finite = detail::is_finite(x);
    } else {
      const auto& point = detail::sliceable(x);
      for (Index k = 0; k < x.size(); ++k) finite = finite && detail::is_finite(detail::entry(point, k));
    }
    return finite ? RowStatus::overflow : RowStatus::not_finite;
  }

  template <class Input>
  static RowStatus observe(typename State::Gaussian& gaussian, const Input& x, Observed& row) {
    detail::dispatch<detail::Observe<detail::RowUse::learn>, T>(&gaussian, &row);
    return !row.in_range ? out_of_range(x) : row.has_digits ? RowStatus::learned : RowStatus::ill_conditioned;
  }

  template <class Input>
  RowStatus learn(const Input& x, Observed& row) {
    const RowStatus status = expand(x, nullptr, nullptr, row);
    return status == RowStatus::learned ? observe(state_->posterior, x, row) : status;
  }

  /// Origins move, and coefficients drift, in a copy that is kept only if the row is good.
  template <class Input>
  RowStatus learn_moving(const Input& x, Scalar weight, Observed& row) {
    detail::InputCentres<fixed_size> inputs = state_->inputs;
    Origins centred = inputs.origins;
    RowStatus status = expand(x, inputs.origins.data(), centred.data(), row);
    if (status != RowStatus::learned) return status;
    inputs.template add<Scalar>(centred, shift_, static_cast<double>(weight), static_cast<double>(state_->forgetting));
    if (!detail::is_finite(inputs.weight + inputs.variances.sum())) return RowStatus::overflow;
    typename State::Gaussian next = state_->posterior;
    if (inputs.origins != state_->inputs.origins) {
      state_->move(shift_, next, inputs.origins);
      expand(x, inputs.origins.data(), centred.data(), row);
    }
    if (drifts_) state_->diffuse(shift_, next, inputs.origins);
    status = observe(next, x, row);
    if (status != RowStatus::learned) return status;
    const T error = shift_.origins() > 0 ? next.rounding_error() : 0;
    if (!detail::is_finite(error) || 1000 * error > 1) return RowStatus::ill_conditioned;
    state_->posterior = std::move(next);
    state_->inputs = std::move(inputs);
    return status;
  }

  template <class Input>
  [[noreturn]] BAYESLIN_COLD void refuse(RowStatus status, const Input& x, Scalar y, Scalar weight) const {
    const char* where = "OnlineRegression::add_one";
    if (status == RowStatus::bad_weight)
      detail::refuse_value(where, {"the weight is ", weight, " but must be finite and not negative"});
    detail::PointFeatures<Basis> features(state_->basis);
    detail::expand_point(where, state_->basis, x, nullptr, features.data());  // It refuses a size, or a spline's input.
    detail::check_finite(where, "x", x);
    detail::check_finite(where, "y", y);
    detail::refuse_value(where,
                         {detail::Because::out_of_range,
                          status == RowStatus::ill_conditioned
                              ? "the features are so nearly dependent that rounding would show in the "
                                "predictions; standardize the inputs, or drop a feature"
                              : "a feature, y or the weight is too large for the scalar type; rescale the data"});
  }

  template <class Input>
  PointPrediction<Scalar> predict_with(const char* where, const Input& x, Observed& row) const {
    Features features(state_->basis, row);
    const bool clean = detail::expand_point(where, state_->basis, x, state_->inputs.origins.data(), features.data());
    features.deliver(size());
    detail::dispatch<detail::Observe<detail::RowUse::predict>, T>(&state_->posterior, &row);
    const auto mean = static_cast<Scalar>(0 - row.error);
    const auto epistemic = static_cast<Scalar>(row.epistemic);
    if (!clean || !detail::is_finite(mean) || !detail::is_finite(epistemic)) {
      detail::check_finite(where, "x", x);
      detail::refuse_value(where, {detail::Because::out_of_range,
                                   "a feature, a mean or a variance is not finite at this x; rescale the data"});
    }
    return detail::Access::make<PointPrediction<Scalar>>(mean, epistemic, static_cast<Scalar>(state_->noise_variance),
                                                         detail::infinity<Scalar>());
  }

  /// The basis's own coefficients, where entry j of L' w is `value(j)`.
  template <class Value>
  Coefficients own_coefficients(const char* where, const Value& value) const {
    typename State::Exact w = State::Exact::Zero(size());
    for (Index j = 0; j < size(); ++j) w(j) = value(j);
    w = state_->own_coefficients(shift_, std::move(w));
    Coefficients result = Coefficients::Zero(size());
    for (Index j = 0; j < size(); ++j) result(j) = detail::round_to<Scalar>(where, "a coefficient", w(j));
    return result;
  }

  static constexpr const char* name = "OnlineRegression";

  detail::Owned<State> state_;  // The other members follow from it.
  detail::TaylorShift shift_;
  detail::PriorTurns<T> turns_;
  T inflation_;
  bool drifts_;
};

/// The basis decides the type.
template <class Basis, class PriorType, class... Ageing>
OnlineRegression(Basis, PriorType, Spread, Ageing...) -> OnlineRegression<Basis>;
/// The same with a forgetting factor in braces.
template <class Basis, class PriorType>
OnlineRegression(Basis, PriorType, Spread, Forgetting) -> OnlineRegression<Basis>;
/// The same from a fit.
template <class Basis>
explicit OnlineRegression(const BayesianFit<Basis>&, Forgetting) -> OnlineRegression<Basis>;

}  // namespace bayeslin
