// A fit that averages is a mixture: of the fits at each of its points, in theta and in the scales of the prior.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/lazy.hpp"
#include "bayeslin/detail/noise/parts.hpp"
#include "bayeslin/detail/noise/scale_mixture.hpp"
#include "bayeslin/detail/solver/mixture.hpp"

namespace bayeslin::detail {

/// The solution at one point of `estimate`.
inline Solution solve_at(Where where, const Process& process, const Estimate& estimate, const AveragedPoint& point) {
  WeightedPrior prior = estimate.assumptions.weighted_prior();
  for (Index k = 0; k < point.scales.size(); ++k) prior.weights[k] *= point.scales[k];
  std::optional<Moments> sums = process.sums(point.theta);
  if (!sums) refuse_singular_noise(where);
  return solve(where, std::move(*sums), prior);
}

/// Makes the posterior of `estimate` the mixture of its points under `process`.
inline void mix_again(Where where, const Process& process, Estimate& estimate) {
  const auto variance_of = [&](const Solution& s) {
    return estimate.assumptions.noise_after(s.misfits[0], estimate.free_rows()).variance;
  };
  const Solution centre = solve_at(where, process, estimate, {1, {}, estimate.learned.theta});
  estimate.posterior = estimate.central = Posterior(Solution(centre));
  estimate.noise = estimate.assumptions.noise_after(centre.misfits[0], estimate.free_rows());
  if (estimate.learned.points.empty()) return;
  Mixture mixture(centre, estimate.noise.variance);
  for (const AveragedPoint& point : estimate.learned.points) {
    const Solution member = solve_at(where, process, estimate, point);
    mixture.add(point.weight, member, process.s2_factor * variance_of(member));
  }
  estimate.noise.variance = mixture.noise_variance();
  estimate.posterior = Posterior(std::move(mixture).solution());
}

struct Member {
  AveragedPoint point;
  Frame::Curve curve;
  double white;             // As `Process` has it,
  bool comes_back = false;  // and this too.
};

/// A member that stands for a share of them all, with what it knows of the shared noise.
struct Voice {
  Index member;
  Real weight;
  std::shared_ptr<const Conditional> shared;  // May be null.
};

class Members {
 public:
  static constexpr Index most_points = 4000;

  /// @param process null for none.
  Members(Where where, const Frame& frame, std::shared_ptr<const Process> process, const Estimate& estimate)
      : process_(std::move(process)) {
    const auto add = [&](AveragedPoint point, const Posterior& posterior) {
      const Real s2 = Estimate(posterior, estimate.assumptions).noise.variance;
      const double white = process_->white(point.theta);
      const bool comes_back = process_->comes_back(point.theta);
      all.push_back({std::move(point), {frame, posterior, s2}, white, comes_back});
    };
    if (!process_) {
      all.push_back({{1, {}, {}}, {frame, estimate.posterior, estimate.noise.variance}, 1});
      return;
    }
    add({1, {}, in_double(estimate.learned.theta)}, estimate.central);
    Real largest = 0;
    for (const AveragedPoint& point : estimate.learned.points) largest = (std::max)(largest, point.weight);
    for (const AveragedPoint& found : estimate.learned.points) {
      if (found.weight < negligible_share * largest) continue;
      const AveragedPoint point{static_cast<double>(found.weight), in_double(found.scales), in_double(found.theta)};
      add(point, Posterior(solve_at(where, *process_, estimate, point)));
    }
    scale_mixture(process_->s2_factor);
  }

  [[nodiscard]] bool is_mixture() const { return all.size() > 1; }
  [[nodiscard]] const Reals& theta() const { return all[0].point.theta; }

  /// Gives `estimate` the points that can obey a process `with` one more exact row. One with no lingering terms may
  /// not, and would take what it misses for noise.
  void keep_those_that_obey(Where where, const Process& with, Estimate& estimate) const {
    Reals growth;
    for (const Member& one : all)
      growth.push_back(solve_at(where, with, estimate, one.point).misfits[0] / one.curve.variance);
    const Real most = 4 * *std::min_element(growth.begin() + (is_mixture() ? 1 : 0), growth.end());
    List<AveragedPoint>& points = estimate.learned.points;
    points.clear();
    for (Index k = 1; k < all.size(); ++k) {
      if (!(growth[k] > most)) points.push_back(all[k].point);
    }
    const auto is_lighter = [](const AveragedPoint& a, const AveragedPoint& b) { return a.weight < b.weight; };
    if (growth[0] > most) estimate.learned.theta = std::max_element(points.begin(), points.end(), is_lighter)->theta;
  }

  /// Each member of the mixture, or else the only one, with nothing shared.
  [[nodiscard]] List<Voice> each() const {
    List<Voice> voices;
    for (Index k = is_mixture() ? 1 : 0; k < all.size(); ++k) voices.push_back({k, all[k].point.weight, nullptr});
    return voices;
  }

  /// The same with the shared noise. If that is too large for them all, a few are taken at even steps of their weight.
  [[nodiscard]] const List<Voice>& voices() const {
    return voices_.get([this] {
      List<Voice> voices = each();
      if (process_ && voices.size() > process_->affordable()) voices = thinned(voices, process_->affordable());
      for (Voice& voice : voices) voice.shared = process_ ? shared_of(all[voice.member]) : nullptr;
      return voices;
    });
  }

  /// The most probable one alone.
  [[nodiscard]] const List<Voice>& central() const {
    return !is_mixture() ? voices() : central_.get([this] { return List<Voice>(1, {0, 1, shared_of(all[0])}); });
  }

  /// That one under the weights of each of the `Doubts`; none if the process has not kept those.
  [[nodiscard]] const List<Voice>& doubted() const {
    return doubted_.get([this] {
      List<Voice> voices;
      if (!process_) return voices;
      for (auto& shared : process_->given_doubted(theta(), all[0].curve)) voices.push_back({0, 1, std::move(shared)});
      if (!voices.empty()) voices.insert(voices.begin(), central()[0]);
      return voices;
    });
  }

  /// The place among `voices` that has this share of the weight before it.
  static Index pick(const List<Voice>& voices, Real share) {
    Real rest = 0;
    for (const Voice& voice : voices) rest += share * voice.weight;
    Index k = 0;
    while (k + 1 < voices.size() && (rest -= voices[k].weight) > 0) ++k;
    return k;
  }

  /// The prediction from `row` of one voice, whose shared noise has the variance `shared`.
  [[nodiscard]] Predicted predicted(const Voice& voice, const double* row, double shared, Index observations) const {
    const Member& member = all[voice.member];
    Predicted own = member.curve.at(row);
    own.epistemic += member.curve.variance * shared;
    own.aleatoric = member.curve.variance * member.white * static_cast<Real>(observations);
    return own;
  }

  /// One forecast from that of each voice, which are `step` apart. Each has these `tails`. Unless it is to have its
  /// `own_tails`, the result has those too, and the variance of the mixture.
  [[nodiscard]] Forecast mixed(const List<Voice>& voices, const Predicted* each, Index step, const TailTable& tails,
                               bool own_tails) const {
    const Real dof = tails.dof();
    Real total = 0;
    Real shift = 0;
    for (Index k = 0; k < voices.size(); ++k) {
      total += voices[k].weight;
      shift += voices[k].weight * (each[k * step].mean - each[0].mean);
    }
    Predicted moments{each[0].mean + shift / total};
    ScaleMixture curve;
    ScaleMixture white;
    ScaleMixture both;
    own_tails = own_tails && voices.size() > 1;
    for (Index k = 0; k < voices.size(); ++k) {
      const Predicted& own = each[k * step];
      const Real weight = voices[k].weight / total;
      const Real apart = own.mean - moments.mean;
      moments.epistemic += weight * (own.epistemic + square(apart));
      moments.aleatoric += weight * own.aleatoric;
      if (!own_tails) continue;
      const bool is_held = all[voices[k].member].comes_back;
      curve.add(weight, own.epistemic, apart, is_held);
      if (!is_finite(dof)) white.add(weight, own.aleatoric);
      both.add(weight, own.epistemic + own.aleatoric, apart, is_held);
    }
    // Where s2 is known, all the doubt about the size of the white noise is in the mixture.
    const Scatter<Real> noise =
        own_tails && !is_finite(dof) ? white.matched(tails) : Scatter<Real>{moments.aleatoric, dof};
    if (own_tails) return {moments.mean, curve.matched(tails), noise, both.matched(tails)};
    return {moments.mean, {moments.epistemic, dof}, noise, {moments.epistemic + moments.aleatoric, dof}};
  }

  /// Multiplies s2 in all but the most probable.
  void scale_mixture(Real factor) {
    for (Index k = 1; k < all.size(); ++k) all[k].curve.variance *= factor;
  }

  /// Moves them all alike, so that their mean is that of `target`.
  void centre_on(const Frame::Curve& target) {
    const List<Voice> voices = each();
    Real total = 0;
    for (const Voice& voice : voices) total += voice.weight;
    Frame::Curve mean = target;
    for (const Voice& voice : voices)
      mean.move_mean(target, all[voice.member].curve, static_cast<double>(voice.weight / total));
    for (Member& member : all) member.curve.move_mean(mean, target, 1);
  }

  List<Member> all;  // The most probable, and then those of the mixture.

 private:
  static constexpr Real negligible_share = 1e-4L;  // Of the heaviest point.

  [[nodiscard]] std::shared_ptr<const Conditional> shared_of(const Member& member) const {
    return process_->given(member.point.theta, member.curve);
  }

  /// As they will be once they are saved.
  static Reals in_double(Reals values) {
    for (Real& value : values) value = static_cast<double>(value);
    return values;
  }

  static List<Voice> thinned(const List<Voice>& voices, Index count) {
    List<Voice> few;
    for (Index k = 0; k < count; ++k) {
      const Index member = voices[pick(voices, (static_cast<Real>(k) + 0.5L) / static_cast<Real>(count))].member;
      if (few.empty() || few.back().member != member) few.push_back({member, 0, nullptr});
      ++few.back().weight;
    }
    return few;
  }

  std::shared_ptr<const Process> process_;
  Lazy<List<Voice>> voices_;
  Lazy<List<Voice>> central_;
  Lazy<List<Voice>> doubted_;
};

}  // namespace bayeslin::detail
