// Bursts of bad rows and steps of the level that a series under Student noise has followed by cutting their corners.
//
// They are sought in what the basis leaves under the fit of the series, since that has explained any jump that an input
// makes.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/edges.hpp"
#include "bayeslin/detail/noise/joint_misses.hpp"
#include "bayeslin/detail/noise/shared_climb.hpp"

namespace bayeslin::detail {

class HiddenEdges {
 public:
  /// Groups, a season and a gain make jumps of their own.
  static bool can_be_sought(const LatentTerms& terms) {
    return terms.has_times() && terms.groupings.empty() && terms.series->season.period == 0 && !terms.gain;
  }

  explicit HiddenEdges(SharedClimb& climb)
      : climb_(climb), tails_(*climb.tails), table_(climb.process->read(climb.problem().rows)) {}

  /// Takes the rows of each burst for blunders. Returns whether there are any that were not so already.
  bool shed_bursts() {
    bool any = false;
    for_each_series([&](Index /*subject*/, const TimeMedians& series, const Edges& edges) {
      for (const auto& [first, end] : edges.bursts()) {
        const List<Index> rows = series.rows_of(first, end);
        if (blunders_among(rows) == rows.size() || has_trusted(rows)) continue;
        clear(series.rows_of(first - 2, end + 2));
        dismiss(rows, edges.jump(first), -edges.jump(end));
        any = true;
      }
    });
    return any;
  }

  /// Clears the corners of each step that the series follows on both sides. The only step of a series is a level shift,
  /// which goes to `joint`; several are the way in which it moves. Returns whether there is any.
  bool follow_steps(JointMisses& joint) {
    bool any = false;
    for_each_series([&](Index subject, const TimeMedians& series, const Edges& edges) {
      for (const Index k : edges.lone_edges()) {
        const List<Index> corners = series.rows_of(k - 2, k + 2);
        if (joint.departures.jumps.variance(subject, series.times[k - 3], series.times[k + 2]) > 0) continue;
        if (has_trusted(corners) || !is_followed(series, k - 8, k) || !is_followed(series, k, k + 8)) continue;
        clear(corners);
        if (edges.count() == 1) {
          joint.add_shift(subject, series.times[k], std::abs(edges.jump(k)));
        } else {
          for (const Index i : series.rows_of(k - 1, k + 1)) tails_.trust(table_.rows[i]);
        }
        any = true;
      }
    });
    return any;
  }

 private:
  using Verdict = SharedWeights::Verdict;

  void for_each_series(FunctionRef<void(Index, const TimeMedians&, const Edges&)> visit) const {
    const LatentProcess& process = *climb_.process;
    const Frame::Curve curve(process.frame, climb_.fit.central, 1);
    const auto is_bad = [&](Index i) { return tails_.verdict(table_.rows[i]) == Verdict::bad; };
    const auto miss = [&](Index i) { return static_cast<double>(curve.mean_at(table_.row(i))); };
    for (Index subject = 0; subject < process.terms().subjects.size(); ++subject) {
      const TimeMedians series(table_, process.rows().timeline->rows_of(subject), is_bad, miss);
      if (series.times.size() >= 15) visit(subject, series, Edges(series, tails_.step()));
    }
  }

  [[nodiscard]] Index blunders_among(const List<Index>& rows) const {
    return std::count_if(rows.begin(), rows.end(), [&](Index i) { return tails_.is_blunder(table_.rows[i]); });
  }

  /// As the rows on a peak are.
  [[nodiscard]] bool has_trusted(const List<Index>& rows) const {
    return std::any_of(rows.begin(), rows.end(),
                       [&](Index i) { return tails_.verdict(table_.rows[i]) == Verdict::good; });
  }

  /// Whether most rows of these times, as far as there are any, count as good.
  [[nodiscard]] bool is_followed(const TimeMedians& series, Index first, Index end) const {
    const List<Index> rows = series.rows_of(std::max<Index>(first, 0), (std::min)(end, series.times.size()));
    return 2 * blunders_among(rows) < rows.size();
  }

  /// The series has cut its corners, and taken the good rows there for the blunders.
  void clear(const List<Index>& rows) {
    for (const Index i : rows) tails_.restart(table_.rows[i], 1);
  }

  /// The rows lie off the series by a height that goes `from` one `to` another. As in `MissTable::dismiss`, every
  /// second one is mirrored.
  void dismiss(const List<Index>& rows, double from, double to) {
    climb_.changes.shifts.resize(climb_.problem().rows.count);
    for (Index k = 0; k < rows.size(); ++k) {
      const Index row = table_.rows[rows[k]];
      const double share = (static_cast<double>(k) + 0.5) / static_cast<double>(rows.size());
      const double height = (1 - share) * from + share * to;
      tails_.condemn(row);
      tails_.restart(row, 1e3);
      tails_.hold_out(row, height);
      if (k % 2 == 1) climb_.changes.shifts[row] = -2 * height;
    }
  }

  SharedClimb& climb_;
  SharedWeights& tails_;  // Those of the climb.
  RowTable table_;
};

}  // namespace bayeslin::detail
