// The numbers that define an online learner, and how one row changes them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/fit/predictive_form.hpp"
#include "bayeslin/detail/kernels/information.hpp"
#include "bayeslin/detail/online/taylor_shift.hpp"
#include "bayeslin/detail/solver/posterior.hpp"

namespace bayeslin::detail {

/// Where a basis writes the features of a row: in the row itself, unless they need more room.
template <class Basis, class Observed>
class RowFeatures {
 public:
  RowFeatures(const Basis& basis, Observed& row) : own_(basis), row_(row) {}

  [[nodiscard]] auto* data() {
    if constexpr (in_place) {
      return row_.features.data();
    } else {
      return own_.data();
    }
  }

  void deliver(Index size) { std::copy_n(data(), in_place ? 0 : size, row_.features.data()); }

 private:
  static constexpr bool in_place = spare_features<Basis>() == 0;
  PointFeatures<Basis> own_;
  Observed& row_;
};

/// A posterior, in its working coordinates.
template <class T, int Size>
Information<T, Size> information_of(Where where, const Posterior& posterior, Real noise_variance) {
  Information<T, Size> result(posterior.size());
  const auto coefficient = [&](Index j) { return rounded((posterior.working_mean() + j).load()); };
  for (Index j = 0; j < posterior.size(); ++j) {
    const Real pivot = posterior.working_factor(j, j);
    Real mean = coefficient(j);
    for (Index i = j + 1; i < posterior.size(); ++i) {
      const Real entry = posterior.working_factor(i, j) / pivot;
      result.lower(i, j) = round_to<T>(where, "a ratio of features", entry);
      mean += entry * coefficient(i);
    }
    result.means(j) = round_to<T>(where, "a coefficient", mean);
    result.variances(j) = narrow<T>(where, "a variance", noise_variance / square(pivot));
  }
  return result;
}

/// The weighted means and variances of the inputs that have origins, and those origins.
template <int Size>
struct InputCentres {
  Vector<double, Size> origins;
  Vector<double, Size> means;
  Vector<double, Size> variances;
  double weight = 0;

  explicit InputCentres(Index size) : origins(Vector<double, Size>::Zero(size)), means(origins), variances(origins) {}

  /// Moves an origin to the mean once they are a standard deviation apart, which one outlier cannot bring about.
  template <class Scalar>
  void add(const Vector<double, Size>& inputs, const TaylorShift& shift, double row_weight, double forgetting) {
    weight = forgetting * weight + row_weight;
    const double share = row_weight / weight;
    for (Index k = 0; k < shift.origins(); ++k) {
      const double gap = inputs(k) - means(k);
      means(k) += share * gap;
      variances(k) = (1 - share) * (variances(k) + share * gap * gap);
      if (shift.is_ordered(k) && square(means(k) - origins(k)) > variances(k))
        origins(k) = static_cast<double>(static_cast<Scalar>(means(k)));
    }
  }
};

template <class Basis>
struct OnlineState {
  using Scalar = typename Basis::Scalar;
  using T = AtLeastDouble<Scalar>;
  static constexpr int size = Basis::SizeAtCompileTime;
  using Gaussian = Information<T, size>;
  using Exact = Vector<Real, size>;

  Basis basis;
  Gaussian posterior;  // Of the coefficients of the features about `inputs.origins`.
  Gaussian prior;      // Of the basis's own coefficients. Zeros unless `forgetting` is below 1.
  InputCentres<size> inputs;
  Vector<T, size> drift;  // The variance that a row adds to each of the basis's own coefficients.
  T noise_variance = 1;
  T forgetting = 1;
  std::int64_t steps = 0;  // The rows learned online.

  explicit OnlineState(Basis given)
      : basis(std::move(given)),
        posterior(basis.size()),
        prior(basis.size()),
        inputs(basis.size()),
        drift(Vector<T, size>::Zero(basis.size())) {}

  /// The basis's own coefficients, from a value of L' w.
  [[nodiscard]] Exact own_coefficients(const TaylorShift& shift, Exact w) const {
    posterior.back_substitute(w);
    shift.coefficients(w, [this](Index k) { return -Real{inputs.origins(k)}; });
    return w;
  }

  /// Takes `gaussian` from the present origins to others. The columns of L are rows of features, and it stays
  /// triangular.
  void move(const TaylorShift& shift, Gaussian& gaussian, const Vector<double, size>& to) const {
    Exact column = Exact::Zero(gaussian.size());
    for (Index j = 0; j < gaussian.size(); ++j) {
      for (Index i = 0; i < gaussian.size(); ++i) column(i) = i == j ? 1 : gaussian.lower(i, j);
      shift.features(column, [&](Index k) { return Real{inputs.origins(k)} - to(k); });
      for (Index i = j + 1; i < gaussian.size(); ++i) gaussian.lower(i, j) = static_cast<T>(column(i));
    }
  }

  /// Adds the process noise to `gaussian`, which is about `origins`.
  void diffuse(const TaylorShift& shift, Gaussian& gaussian, const Vector<double, size>& origins) const {
    typename Gaussian::Column axis = gaussian.means;
    for (Index j = 0; j < gaussian.size(); ++j) {
      if (drift(j) == 0) continue;
      axis.setZero();
      axis(j) = 1;
      shift.coefficients(axis, [&](Index k) { return T{origins(k)}; });
      gaussian.spread(axis, drift(j));
    }
  }
};

/// Forgetting takes from the prior too. To give all of it back at each step would cost O(D^3), so its D independent
/// rows take turns in a cycle of m steps: the weight of each decays from lambda^(1 - m) to 1, and is then topped up.
/// That peak may reach 2 to bring the work down to one row a step, and 1.1 to bring it down to a sixteenth.
template <class T>
class PriorTurns {
 public:
  PriorTurns(Index size, T forgetting, std::int64_t steps) {
    T peak = 1;
    for (; groups_ < 16 * size && 10 * peak <= (groups_ < size ? 20 : 11) * forgetting; ++groups_) peak /= forgetting;
    top_up_ = peak - forgetting;
    turn_ = static_cast<Index>(steps % groups_);
  }

  template <class State, class Observed>
  void take(const TaylorShift& shift, State& state, Observed& row) {
    const Index size = state.prior.size();
    const Index due = std::exchange(turn_, turn_ + 1 == groups_ ? 0 : turn_ + 1);
    if (state.steps > 0) {
      for (Index j = due; j < size; j += groups_) feed(shift, state, row, j, top_up_);
      return;
    }
    T weight = 1;  // The first step gives each group enough to last until its turn.
    for (Index turn = 1; turn <= groups_; ++turn, weight /= state.forgetting) {
      for (Index j = turn % groups_; j < size; j += groups_) feed(shift, state, row, j, weight - state.forgetting);
    }
  }

 private:
  template <class State, class Observed>
  static void feed(const TaylorShift& shift, State& state, Observed& row, Index j, T weight) {
    row.features = state.prior.lower.col(j);
    row.features(j) = 1;
    shift.features(row.features, [&](Index k) { return -T{state.inputs.origins(k)}; });
    row.y = state.prior.means(j);
    row.noise = state.prior.variances(j) / weight;
    row.inflation = 1;
    row.first = shift.is_ordered() ? j : 0;
    dispatch<Observe<RowUse::restore>, T>(&state.posterior, &row);
  }

  Index groups_ = 1;
  Index turn_;
  T top_up_;
};

}  // namespace bayeslin::detail
