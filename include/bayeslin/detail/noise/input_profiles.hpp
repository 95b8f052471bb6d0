// The seasonal patterns of the inputs.
//
// If an input rises and falls with the season, as the weather does, a prior that shrinks the season hands its pattern
// to that input's coefficient. So the season gets each such *profile* as a function of its own, with a coefficient that
// is all but free (Mundlak, 1978). The input's effect is then learned from how it departs from its profile.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

class InputProfiles {
 public:
  explicit InputProfiles(const LatentProcess& process)
      : frame_(process.frame),
        table_(process.rows().table),
        season_(process.terms().series->season),
        nodes_(season_.nodes(table_.size())) {
    for (Index series = 0; series < process.terms().subjects.size(); ++series)
      add_windows(process.rows().timeline->rows_of(series));
    for (Index i = 0; i < table_.size(); ++i) {
      // No row counts for far more than the rest, since the shared noise is alike in all.
      weights_.push_back(std::clamp(table_.weights[i] / process.terms().mean_weight, 1e-6, 1.0));
      places_.push_back(Profile::place_of(season_.phase(table_.times[i]), fine * nodes_));
      turns_.push_back(season_.turns(table_.times[i]));
    }
    middles_ = running_means(turns_);
  }

  /// Those of the features, made orthogonal. Each is twice as large as the pattern of y and the noise together.
  /// @param noise the variance that is not seasonal, at a usual weight. They are in units of its root.
  [[nodiscard]] List<Profile> found(double noise) const {
    List<std::pair<double, Index>> ranked;  // The clearest first.
    for (Index j = 0; periods_ > 1.2 && nodes_ > 1 && j < frame_.size(); ++j) {
      const Parts parts = parts_of([&](const double* row) { return row[j]; });
      if (is_seasonal(parts)) ranked.emplace_back(parts.left / parts.seasonal, j);
    }
    if (ranked.empty()) return {};
    std::sort(ranked.begin(), ranked.end());
    const double of_y = parts_of([&](const double* row) { return frame_.target_of(row); }).seasonal;
    const double length = 2 * std::sqrt((std::min)(1 + of_y / noise, 1e7) * static_cast<double>(fine * nodes_));
    List<Profile> all;
    for (Index k = 0; k < ranked.size() && all.size() < Season::most_profiles; ++k) {
      Parts parts = best_parts_of([&](const double* row) { return row[ranked[k].second]; });
      // A feature that is nothing but its profile is the user's own model of the season, and so keeps it.
      if (parts.left > 1e-6 * parts.seasonal && set_apart(parts.profile.heights, all, length))
        all.push_back(std::move(parts.profile));
    }
    return all;
  }

 private:
  using Column = FunctionRef<double(const double*)>;  // Takes it from a row.

  static constexpr Index fine = 16;  // The places of a profile from one node to the next.

  /// A column is a slow part, a profile, and what is left. The numbers are their mean squares.
  struct Parts {
    Profile profile;
    double slow = 0;
    double seasonal = 0;
    double left = 0;
  };

  /// The rows of the period about a row, or of the nearest whole one.
  struct Window {
    Index first;
    Index end;
  };

  void add_windows(std::pair<Index, Index> series) {
    const List<double>& times = table_.times;
    const auto [first, end] = series;
    const double step = season_.period / season_.steps;
    const double latest = (std::max)(times[end - 1] + step - season_.period, times[first]);
    Window window{first, first};
    for (Index i = first; i < end; ++i) {
      const double from = std::clamp(times[i] - season_.period / 2, times[first], latest) - step / 4;
      while (times[window.first] < from) ++window.first;
      while (window.end < end && (window.end <= i || times[window.end] < from + season_.period)) ++window.end;
      windows_.push_back(window);
    }
    periods_ += (times[end - 1] + step - times[first]) / season_.period;
    series_.push_back(series);
  }

  /// The mean over the window of each row.
  [[nodiscard]] List<double> running_means(const List<double>& values) const {
    List<Real> sums(1);
    List<Real> weights(1);
    for (Index i = 0; i < values.size(); ++i) {
      sums.push_back(sums.back() + weights_[i] * values[i]);
      weights.push_back(weights.back() + weights_[i]);
    }
    List<double> means;
    for (const auto& [first, end] : windows_)
      means.push_back(static_cast<double>((sums[end] - sums[first]) / (weights[end] - weights[first])));
    return means;
  }

  /// The running mean, carried from the middle of each window to its row along the line from the first to the last.
  [[nodiscard]] List<double> slow_part(const List<double>& values) const {
    List<double> slow = running_means(values);
    for (const auto& [first, end] : series_) {
      const double apart = middles_[end - 1] - middles_[first];
      const double slope = apart > 1e-3 ? (slow[end - 1] - slow[first]) / apart : 0;
      for (Index i = first; i < end; ++i) slow[i] += slope * (turns_[i] - middles_[i]);
    }
    return slow;
  }

  /// The slow part and the profile are fitted in turn, each to what the other leaves.
  /// @param edge the place at which stairs begin, or nothing for straight lines between the nodes.
  [[nodiscard]] Parts parts_of(Column column, std::optional<Index> edge = {}) const {
    List<double> values;
    for (Index i = 0; i < table_.size(); ++i) values.push_back(column(table_.row(i)));
    Parts parts{{List<double>(fine * nodes_)}};
    for (int round = 0; round < 8; ++round) {
      List<double> rest = values;
      for (Index i = 0; i < rest.size(); ++i) rest[i] -= parts.profile.heights[places_[i]];
      const List<double> slow = slow_part(rest);
      plain_add(rest.data(), -1, slow.data(), rest.size());
      parts.slow = mean_square([&](Index i) { return slow[i]; });
      parts.left = mean_square([&](Index i) { return rest[i]; });
      take_in(rest, edge, parts.profile.heights);
    }
    parts.seasonal = mean_square([&](Index i) { return parts.profile.heights[places_[i]]; });
    return parts;
  }

  /// Where the rows do not lie on the nodes, a holiday is a stair, and its edges may be anywhere.
  [[nodiscard]] Parts best_parts_of(Column column) const {
    Parts best = parts_of(column);
    if (std::all_of(places_.begin(), places_.end(), [](Index place) { return place % fine == 0; })) return best;
    for (Index edge = 0; edge < fine; ++edge) {
      if (Parts stairs = parts_of(column, edge); stairs.left < 0.9 * best.left) best = std::move(stairs);
    }
    return best;
  }

  /// Adds to each node the mean of the `rest` about it.
  void take_in(const List<double>& rest, std::optional<Index> edge, List<double>& heights) const {
    const auto nodes_about = [&](Index place) {
      const Index node = (place + fine - edge.value_or(fine)) / fine;
      const double past = edge ? 0 : static_cast<double>(place % fine) / fine;
      return std::array{std::pair(node % nodes_, 1 - past), std::pair((node + 1) % nodes_, past)};
    };
    List<std::pair<double, double>> sums(nodes_, {0, 1e-9});
    for (Index i = 0; i < rest.size(); ++i) {
      for (const auto& [node, share] : nodes_about(places_[i])) {
        sums[node].first += share * weights_[i] * rest[i];
        sums[node].second += share * weights_[i];
      }
    }
    for (Index place = 0; place < heights.size(); ++place) {
      for (const auto& [node, share] : nodes_about(place))
        heights[place] += share * sums[node].first / sums[node].second;
    }
  }

  /// Whether the F ratio of the profile is two sds above 1, and it is more than rounding.
  [[nodiscard]] bool is_seasonal(const Parts& parts) const {
    const auto between = static_cast<double>(nodes_ - 1);
    const double within = (std::max)(static_cast<double>(table_.size()) - between - periods_, 1.0);
    const double chance = between / within * (1 + 2 * std::sqrt(2 / between + 2 / within));
    return parts.seasonal > (std::max)(chance * parts.left, 1e-16 * parts.slow);
  }

  /// Takes from `heights` their mean and their parts along the `others`, and gives them the same `length` as those.
  /// False if next to nothing is left.
  static bool set_apart(List<double>& heights, const List<Profile>& others, double length) {
    const auto along = [&](const List<double>& v) { return plain_dot(heights.data(), v.data(), v.size()); };
    const double before = along(heights);
    const List<double> ones(heights.size(), 1);
    plain_add(heights.data(), -along(ones) / static_cast<double>(ones.size()), ones.data(), ones.size());
    for (const Profile& other : others)
      plain_add(heights.data(), -along(other.heights) / square(length), other.heights.data(), heights.size());
    const double after = along(heights);
    if (after <= 1e-6 * before) return false;
    for (double& height : heights) height *= length / std::sqrt(after);
    return true;
  }

  [[nodiscard]] double mean_square(FunctionRef<double(Index)> value) const {
    double squares = 0;
    double weights = 0;
    for (Index i = 0; i < table_.size(); ++i) {
      squares += weights_[i] * square(value(i));
      weights += weights_[i];
    }
    return squares / weights;
  }

  const Frame& frame_;
  const RowTable& table_;
  const Season& season_;
  Index nodes_;
  double periods_ = 0;  // That the series cover, in all.
  List<std::pair<Index, Index>> series_;
  List<Window> windows_;
  List<double> weights_;
  List<Index> places_;  // In a profile.
  List<double> turns_;
  List<double> middles_;  // Of the windows, in turns.
};

}  // namespace bayeslin::detail
