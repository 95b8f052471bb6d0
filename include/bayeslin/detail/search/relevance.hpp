// Automatic relevance determination: one prior scale a feature, each in turn set to its best value in closed form
// (Tipping and Faul, "Fast marginal likelihood maximisation for sparse Bayesian models", 2003).
//
// With A = G + diag(lambda), C = A^-1 and coefficients w, feature j has the sparsity s = 1 / C_jj - lambda_j and the
// quality q = w_j / C_jj, whatever lambda_j is. The evidence is highest at lambda_j = s^2 / (q^2 / s2 - s), or at
// infinity if that is not positive.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/search/blocks.hpp"

namespace bayeslin::detail {

class Relevance {
 public:
  /// @param shape zero where the prior is flat.
  /// @param origins those of the polynomials whose coefficients may be pruned.
  Relevance(Where where, Moments data, const Reals& shape, Objective objective, List<double> origins = {})
      : where_(where),
        data_(std::move(data)),
        origins_(std::move(origins)),
        objective_(objective),
        lambda_(shape.size()),
        pruned_(shape.size()),
        determined_(shape.size(), 1) {
    data_.unshift();
    Moments own = data_;
    own.move_origins(origins_);
    const bool centre = !data_.layout->constant.empty() && data_.count > 0;
    for (Index j = 0; j < shape.size(); ++j) {  // Each prior starts as worth a hundredth of a row, whatever the units.
      const Real spread = centre && own.scatter(j, j) > 1e-20L * own.gram(j, j) ? own.scatter(j, j) : own.gram(j, j);
      if (shape[j] != 0) lambda_[j] = spread > 0 ? spread / data_.count / 100 : 1;
    }
  }

  /// The better of two climbs. Features that help only together, as raw powers do, need the one from a wide prior.
  [[nodiscard]] BAYESLIN_DECL Tuning maximize() const;

 private:
  /// lambda / s for a pruned feature. Double-double still leaves 14 digits of s, so that the feature can come back.
  static constexpr Real infinite = 1e18L;
  static constexpr Real lost = 1e-28L;           // An s under this share of lambda is only rounding.
  static constexpr Real settled = 1e-10L;        // The change in what the data determine that ends a climb.
  static constexpr Real clearly_higher = 1e-6L;  // In twice the log evidence.
  static constexpr Real least_excess = 1e-6L;    // Of q^2 / s2 over s, for a feature to come back. It gains its square.
  static constexpr int many_sweeps = 100;
  static constexpr int most_sweeps = 2000;
  static constexpr Index many = 64;  // From so many features on, only the survivors are factored.

  [[nodiscard]] Real noise_variance() const { return objective_.noise_variance(0, misfit_); }

  // NOLINTNEXTLINE(modernize-use-nodiscard): also called for the refusal
  Solution solved(Attempt attempt) const {
    const Penalties prior(where_, List<Penalty>(1, Penalty::diagonal(lambda_)), origins_);
    return solve(where_, data_, {&prior, Reals(1, 1)}, attempt);
  }

  /// Sweeps until nothing moves. False if the solver finds A singular on the way.
  bool climb(int last_sweep = most_sweeps) {
    for (; sweeps_ < last_sweep && !converged_; ++sweeps_) {
      const Solution solution = solved(Attempt::exact);
      if (!solution) return false;
      misfit_ = solution.misfits[0];
      if (noise_variance() == 0) refuse_zero_noise(where_, data_);
      height_ = objective_.value(0, Penalty::diagonal(lambda_).log_pseudo_determinant() - solution.log_det(), misfit_);
      converged_ = sweep(solution) < settled;

      // Features can take over from the noise, one by one and ever more slowly, until the fit meets every row.
      if (sweeps_ >= many_sweeps && objective_.noise == Evidence::Size::learned && data_.count - determined() < 1) {
        refuse_value(where_, {"with a scale for each feature the fit passes through all ", data_.count,
                              " rows, and leaves nothing to learn the noise from; give it with with_fixed_noise"});
      }
    }
    return true;
  }

  /// The same problem with only these features.
  [[nodiscard]] Relevance among(const List<Index>& features) const {
    Moments own = Moments::blank(std::make_shared<const Layout>(Layout::unstructured(features.size())), 1,
                                 data_.single_precision);
    List<Index> columns = features;
    columns.append({data_.features(), data_.ones()});
    own.gram = data_.gram.select(columns);
    own.count = data_.count;
    Relevance part(where_, std::move(own), Reals(features.size()), objective_);
    for (Index k = 0; k < features.size(); ++k) part.lambda_[k] = lambda_[features[k]];
    part.sweeps_ = sweeps_;
    return part;
  }

  /// Starts from the flat features alone. It lets in those that gain most, climbs a little among the survivors, and
  /// does so again until nothing moves. Nothing if the solver finds A singular on the way.
  std::optional<Tuning> by_survivors() {
    List<Index> survivors;
    for (Index j = 0; j < lambda_.size(); ++j) {
      pruned_[j] = lambda_[j] != 0 ? 1 : 0;
      if (lambda_[j] == 0) survivors.push_back(j);
      if (lambda_[j] != 0) determined_[j] = 0;
    }
    for (bool still = false; sweeps_ < most_sweeps && !converged_;) {
      const std::optional<Index> admitted = admit(survivors);
      if (!admitted) return std::nullopt;
      converged_ = *admitted == 0 && (still || survivors.empty());
      if (converged_) break;
      Relevance part = among(survivors);
      if (!part.climb(sweeps_ + (*admitted > 0 ? 2 : 6))) return std::nullopt;
      still = part.converged_;
      sweeps_ = part.sweeps_;
      for (Index k = 0; k < survivors.size(); ++k) {
        lambda_[survivors[k]] = part.lambda_[k];
        pruned_[survivors[k]] = part.pruned_[k];
        determined_[survivors[k]] = part.determined_[k];
      }
      survivors.erase(std::remove_if(survivors.begin(), survivors.end(), [&](Index j) { return pruned_[j] != 0; }),
                      survivors.end());
    }
    return outcome();
  }

  /// Adds to `survivors` the pruned features that would raise the evidence most, and says how many. With c = U'G_j, the
  /// sparsity of feature j is G_jj - c'c, and its quality G_jy - w'G_j.
  std::optional<Index> admit(List<Index>& survivors) {
    const Index size = lambda_.size();
    const Gram& g = data_.gram;
    const Index y = size;
    WideMatrix taken(size + 1, 2);  // c'c and c'c_y for each feature and y, in the units of `g.scaled`.
    if (!survivors.empty()) {
      const Solution solution = among(survivors).solved(Attempt::exact);
      if (!solution) return std::nullopt;
      WideMatrix c(size + 1, 1);
      for (Index k = 0; k < survivors.size(); ++k) {
        c.set_zero();
        for (Index i = 0; i <= k; ++i)
          add_scaled(c.col(0), ldexp((solution.tall.inverse_col(k) + i).load(), g.exponent(survivors[i])),
                     g.scaled.col(survivors[i]), size + 1);
        dispatch<AddSquares>(taken.col(0), std::as_const(c).col(0), size + 1);
        add_scaled(taken.col(1), c(y), c.col(0), size + 1);
      }
    }
    const auto rest = [&](Index j, Index other, Index column) {
      return times_two_to(rounded(g.scaled(j, other) - taken(j, column)), g.exponent(j) + g.exponent(other));
    };
    misfit_ = above_rounding(rest(y, y, 0), g.scales[y].magnitude);
    if (noise_variance() == 0) refuse_zero_noise(where_, data_);
    List<std::pair<Real, Index>> gains;
    for (Index j = 0; j < size; ++j) {
      if (pruned_[j] == 0) continue;
      const Real s = rest(j, j, 0);
      const Real excess = s > 1e-20L * g(j, j) ? square(rest(j, y, 1)) / noise_variance() / s - 1 : 0;
      lambda_[j] = infinite * (g(j, j) > 0 ? g(j, j) : 1);
      if (excess > least_excess) gains.push_back({-excess, j});
    }
    std::sort(gains.begin(), gains.end());
    const Index count = (std::min)(gains.size(), 1 + survivors.size() / 4);
    for (Index k = 0; k < count; ++k) {
      const Index j = gains[k].second;
      lambda_[j] =
          rest(j, j, 0) * 1e3L;  // Nearly out, so that the sweep lets in only what still helps after the others.
      pruned_[j] = 0;
      survivors.push_back(j);
    }
    return count;
  }

  struct AddSquares {
    template <class Path>
    BAYESLIN_INLINE static void run(WidePointer<double> y, WidePointer<const double> x, Index n) {
      using P = PackOf<Path>;
      for (Index i = 0; i < n; i += P::lanes)
        (y + i).store(mul_add((x + i).load<P>(), (x + i).load<P>(), (y + i).load<P>()));
    }
  };

  [[nodiscard]] Real determined() const {
    Real sum = 0;
    for (const Real share : determined_) sum += share;
    return sum;
  }

  [[nodiscard]] Tuning outcome() const {
    Tuning result;
    result.learned.converged = converged_;
    result.learned.effective_parameters = determined();
    result.noise_variance = noise_variance();
    Penalty prior = Penalty::diagonal(lambda_);
    Reals& precisions = prior.precisions;
    for (Index j = 0; j < lambda_.size(); ++j) {
      precisions[j] /= result.noise_variance;
      result.learned.variances.push_back(lambda_[j] == 0 ? infinity<Real>() : pruned_[j] != 0 ? 0 : 1 / precisions[j]);
      if (pruned_[j] != 0) prior.held.push_back(j);
    }
    result.prior.push_back(std::move(prior));
    return result;
  }

  /// Sets each scale in turn, and updates C, w and the misfit after each. Returns the largest change in what the data
  /// determine.
  Real sweep(const Solution& solution) {
    const Index size = lambda_.size();
    // Coefficient j is scaled by 2^exponents[j], so that C is in range whatever the units.
    List<int> exponents(size);
    for (Index j = 0; j < size; ++j) exponents[j] = std::ilogb(solution.norms[j]) / 2;
    const WideMatrix root = solution.root(origins_);
    const WideMatrix rows = scaled_rows(root.col(0), root.stride(), size, 0, exponents);
    const WideMatrix coefficients = solution.about(origins_, solution.means);
    WideMatrix c(size, size);
    Reals w(size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i <= j; ++i) c.set(i, j, dot(rows.col(i), rows.col(j), size));
      w[j] = times_two_to(rounded(coefficients(j)), exponents[j]);
    }
    mirror(c);

    Real change = 0;
    for (Index j = 0; j < size; ++j) {
      if (lambda_[j] == 0) continue;
      const DoubleDouble total = widen(1.0) / c(j, j);
      const Real old = times_two_to(lambda_[j], -2 * exponents[j]);
      const Real s = std::max<Real>(rounded(total - widen(old)), 0);
      const Real q = w[j] * rounded(total);
      const Real excess = square(q) / noise_variance() - s;
      const bool spanned = s < lost * old;  // By flat features, as a constant is by an intercept.
      const bool prune = spanned || excess * infinite <= s;
      const Real rival = spanned ? times_two_to(data_.gram(j, j), -2 * exponents[j]) : s;
      const Real lambda = prune ? (std::max)(infinite * rival, old) : square(s) / excess;
      change = (std::max)(change, std::abs(std::log(lambda / old)) * s / (s + (std::min)(lambda, old)));
      determined_[j] = prune ? 0 : s / (s + lambda);
      if (prune && pruned_[j] != 0) continue;
      pruned_[j] = prune ? 1 : 0;
      lambda_[j] = times_two_to(lambda, 2 * exponents[j]);
      misfit_ = (std::max)(misfit_ + square(q) * (1 / (s + old) - 1 / (s + lambda)), misfit_ * epsilon<double>);

      // Sherman-Morrison, on the features that this sweep has still to visit.
      const DoubleDouble step = widen(lambda) - widen(old);
      const DoubleDouble gain = step * total / (total + step);
      for (Index k = j + 1; k < size; ++k) {
        w[k] -= rounded(gain * c(k, j)) * w[j];
        add_scaled(c.col(k), -(gain * c(k, j)), c.col(j), size);
      }
    }
    return change;
  }

  Where where_;
  Moments data_;
  List<double> origins_;
  Objective objective_;
  Reals lambda_;
  List<char> pruned_;
  Reals determined_;
  Real misfit_ = 0;
  Real height_ = 0;  // Twice the log evidence, less a constant.
  int sweeps_ = 0;
  bool converged_ = false;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Tuning Relevance::maximize() const {
  if (lambda_.size() >= many && data_.origins.empty() && origins_.empty()) {
    if (std::optional<Tuning> found = Relevance(*this).by_survivors()) return std::move(*found);
  }
  Relevance tight = *this;
  if (!tight.climb()) {
    if (tight.sweeps_ > 0 && objective_.noise == Evidence::Size::learned) refuse_zero_noise(where_, data_);
    tight.solved(Attempt::required);  // Throws, with the cause.
  }
  for (const Real factor : {1e-18L, 1e-9L}) {
    Relevance wide = *this;
    for (Real& lambda : wide.lambda_) lambda *= factor;
    if (data_.count <= static_cast<Real>(data_.features()) || !wide.climb()) continue;
    return (wide.height_ > tight.height_ + clearly_higher ? wide : tight).outcome();
  }
  return tight.outcome();
}

#endif

}  // namespace bayeslin::detail
