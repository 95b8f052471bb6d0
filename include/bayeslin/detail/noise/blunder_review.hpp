// Which rows a `SharedClimb` under Student noise takes for blunders.
//
// Its first weights know nothing of groups or a series, so `JointMisses` sorts them out. Once they have settled, they
// do so again if `Witnesses` or `RivalEffects` find a better start. The `HiddenBlunders` are then faded, and the
// intervals are made to reach the fit without any `SharedSuspects`.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/hidden_blunders.hpp"
#include "bayeslin/detail/noise/hidden_edges.hpp"
#include "bayeslin/detail/noise/joint_misses.hpp"
#include "bayeslin/detail/noise/peak_blunders.hpp"
#include "bayeslin/detail/noise/rival_effects.hpp"
#include "bayeslin/detail/noise/season_additions.hpp"
#include "bayeslin/detail/noise/suspect_list.hpp"
#include "bayeslin/detail/noise/witnesses.hpp"

namespace bayeslin::detail {

class BlunderReview {
 public:
  /// @param climb one that has just started from Student noise `alone`.
  BlunderReview(SharedClimb& climb, RobustSearch& alone)
      : climb_(climb),
        tails_(*climb.tails),
        suspects_(climb.problem(), climb.terms().tails->dof, alone, tails_.factors()) {
    if (!climb.terms().has_shared() || climb.started_exact()) return;
    const JointMisses& joint = joint_.emplace(climb.problem(), climb.process, tails_, climb.fit);
    suspects_.allow_for(joint, tails_);
    climb.departures = &joint.departures;
    climb.changes.departures = joint.departures.over(joint.misses.scale);
    climb.changes.shifts = joint.misses.shifts;
    climb.remake();
  }
  BlunderReview(const BlunderReview&) = delete;  // The climb refers to its departures.
  BlunderReview& operator=(const BlunderReview&) = delete;

  /// If the shared noise hid bad rows from the start, the climb goes on without them, and they are suspects.
  /// @param judge the fit whose noise they are sought under.
  void shed_shifted_rows(const Estimate& judge) {
    const List<double> good = SharedSuspects{climb_, judge}.good_rows();
    if (good.empty()) return;
    suspects_.shed(good, tails_);
    climb_.climb();
  }

  /// Mends what the start has got wrong, once the weights have settled.
  void revise() {
    if (joint_ && climb_.fit.noise.variance > 0) {
      if (tails_.blunders() > 0 || tails_.may_be_fills()) climb_.try_each(Witnesses(climb_).hearings());
      climb_.try_each(RivalEffects(climb_).starts());
    }
    if (joint_ && joint_->set_lost_levels_apart([this] { return climb_.cavities(); })) climb_.settle();
    if (has_season(climb_.terms())) follow_peaks();
    const bool has_edges = joint_ && HiddenEdges::can_be_sought(climb_.process->terms());
    if (has_edges && HiddenEdges(climb_).shed_bursts()) climb_.settle();
    if (joint_ && climb_.process->terms().has_times() && joint_->follow_hidden_shifts(climb_.cavities()))
      climb_.settle();
    if (has_edges && HiddenEdges(climb_).follow_steps(*joint_)) {
      climb_.process->revive(climb_.fit.learned.theta);
      climb_.settle();
    }
  }

  /// Fades the rows that may be blunders, and widens the predictions of groups whose blunders may be good.
  void hedge() {
    if (climb_.problem().averaged && climb_.fit.noise.variance > 0) fade_hidden_blunders();
    if (joint_ && joint_->doubt_spoiled_levels(RivalEffects(climb_))) climb_.move_on();
  }

  /// Has the intervals of the last fit reach those of the fit without the rows that may be bad.
  void doubt_suspects(std::optional<Doubts>& doubts) {
    const Estimate& fit = climb_.fit;
    const SharedSuspects judge{climb_, fit};
    if (const List<double>& spread = climb_.changes.spread; !spread.empty())
      suspects_.seek_again(spread, judge, tails_, joint_);
    const std::optional<Posterior> rest = suspects_.rival(judge, climb_.frame());
    if (!rest) return;
    const Frame::Curve rival(climb_.frame(), *rest, 1);
    const std::optional<Doubts> held = std::exchange(doubts, Doubts(climb_.frame(), fit, 1, fit.noise.dof));
    if (held) doubts->add(rival, 1, 0, 0);  // Only one rival can add its variance too.
    doubts->add_rival(held ? held->rival() : rival);
  }

 private:
  /// The season may now show further peaks, and blunders on them.
  void follow_peaks() {
    if (joint_) {
      joint_->peaks.trust_hidden(climb_.cavities());
      climb_.move_on();
    }
    if (add_details(climb_)) climb_.settle();
    if (!joint_ || climb_.fit.noise.variance == 0) return;
    const PeakBlunders found(climb_);
    if (found.rows.empty()) return;
    climb_.changes.details = found.details;
    for (const Index row : found.rows) {
      tails_.condemn(row);
      tails_.restart(row, 1e3);
    }
    joint_->peaks.trust_hidden(found.cavities);  // Those that fill a phase together are a new peak.
    climb_.settle();
    if (add_details(climb_)) climb_.settle();
  }

  void fade_hidden_blunders() {
    const HiddenBlunders found(climb_);
    if (*std::min_element(found.factors().begin(), found.factors().end()) == 1) return;
    suspects_.fade(found.factors(), tails_);
    climb_.changes.hidden_squares += found.kept_squares();
    climb_.fit.learned.theta = found.theta();
    climb_.climb_without_faded_rows();
  }

  SharedClimb& climb_;
  SharedWeights& tails_;  // Those of the climb.
  SuspectList suspects_;
  std::optional<JointMisses> joint_;
};

}  // namespace bayeslin::detail
