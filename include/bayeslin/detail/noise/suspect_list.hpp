// The rows that a `BlunderReview` has had cause to doubt on its way, each set as factors that fade them out, or none.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/joint_misses.hpp"
#include "bayeslin/detail/noise/robust_search.hpp"
#include "bayeslin/detail/noise/shared_suspects.hpp"
#include "bayeslin/detail/noise/shared_weights.hpp"

namespace bayeslin::detail {

class SuspectList {
 public:
  /// From the search under Student noise `alone`, whose sample it takes over.
  /// @param factors the first that `SharedWeights` takes from that.
  SuspectList(const NoiseProblem& problem, Real given_dof, RobustSearch& alone, const List<double>& factors)
      : problem_(problem), given_dof_(given_dof), sample_(std::move(alone.sample)) {
    if (problem.averaged && alone.fit.fit().noise.variance > 0) start_from(alone, factors);
  }

  void allow_for(const JointMisses& joint, const SharedWeights& tails) {
    joint.spare(bad_if_alone_);
    add(joint.misses.suspects);
    first_blunders_ = tails.blunders();
  }

  /// Adds the rows that are not `good`, as `ShiftedRows` judges them, and caps their weights.
  void shed(const List<double>& good, SharedWeights& tails) {
    shifted_.resize(problem_.rows.count, 1);
    for (Index i = 0; i < shifted_.size(); ++i) tails.cap(i, shifted_[i] = std::clamp(good[i], 0.01, shifted_[i]));
    add(shifted_);
  }

  /// Under even noise the rows of the largest spread all look bad, so the searches are made again under its `factors`.
  void seek_again(const List<double>& factors, const SharedSuspects& judge, const SharedWeights& tails,
                  const std::optional<JointMisses>& joint) {
    List<double> under_even = std::move(bad_if_alone_);
    with_reweighted_rows(problem_.rows, factors, 0, [&](const Rows& rows) {
      const NoiseProblem evened{
          rows, problem_.threads, problem_.reweighted(factors), problem_.learner, true, problem_.kind, nullptr, {}};
      const RobustSearch found = best_robust_fit(evened, given_dof_);
      start_from(found, SharedWeights(evened, found, given_dof_).factors());
    });
    if (!under_even.empty() && judge.miss_alike(under_even)) bad_if_alone_ = std::move(under_even);
    if (joint) joint->spare(bad_if_alone_);
    if (joint && 2 * tails.blunders() >= first_blunders_) add(joint->misses.suspects);
    if (!shifted_.empty() && !judge.good_rows().empty()) add(shifted_);
  }

  /// Has the fit itself fade some rows by these `factors`, which leaves a rival that much less to do.
  void fade(const List<double>& factors, SharedWeights& tails) {
    for (Index i = 0; i < factors.size(); ++i) tails.cap(i, (std::max)(tails.factors()[i] * factors[i], 1e-250));
    faded_ = factors;
  }

  /// The fit without the rows that are in doubt, if any are.
  [[nodiscard]] std::optional<Posterior> rival(const SharedSuspects& judge, const Frame& frame) const {
    const auto further = [this](List<double> factors) {
      for (Index i = 0; i < (std::min)(factors.size(), faded_.size()); ++i)
        factors[i] = (std::min)(factors[i] / faded_[i], 1.0);
      return factors;
    };
    return judge.rival({problem_, *sample_, frame}, further(bad_if_alone_), further(suspects_));
  }

 private:
  void start_from(const RobustSearch& found, const List<double>& factors) {
    suspects_ = found.fit.suspects().factors;
    bad_if_alone_ = found.trimmed ? found.fit.good_rows(found.search) : List<double>();
    if (bad_if_alone_.empty() && *std::min_element(factors.begin(), factors.end()) < 1)
      bad_if_alone_ = faded(factors, factors);  // Twice, since a blunder's weight still leaves it a pull.
  }

  void add(const List<double>& factors) {
    if (!factors.empty()) suspects_.resize(problem_.rows.count, 1);
    for (Index i = 0; i < (std::min)(suspects_.size(), factors.size()); ++i)
      suspects_[i] = (std::min)(suspects_[i], factors[i]);
  }

  const NoiseProblem& problem_;
  Real given_dof_;
  std::unique_ptr<const RowSample> sample_;
  List<double> suspects_;      // The rows that may be bad,
  List<double> bad_if_alone_;  // and those that are bad unless the shared noise explains them.
  List<double> shifted_;       // The suspects that were `shed`.
  List<double> faded_;         // The factors that the fit has itself.
  Index first_blunders_ = 0;   // Under even noise.
};

}  // namespace bayeslin::detail
