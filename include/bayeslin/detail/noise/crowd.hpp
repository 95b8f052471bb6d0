// Where most values of an input lie, and which lie apart from those.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/reals.hpp"

namespace bayeslin::detail {

class Crowd {
 public:
  /// From the finite values in a sample of one of so many `inputs`. Among many, chance makes deeper dips.
  /// @param least_spread below which the values count as equal.
  Crowd(List<double> values, Index inputs, double least_spread = 0) {
    values.erase(std::remove_if(values.begin(), values.end(), [](double x) { return !is_finite(x); }), values.end());
    if (values.size() < 4) return;
    std::sort(values.begin(), values.end());
    const Index most = 7 * values.size() / 10;
    const auto [middle, half] = shortest_stretch(values, most);
    if (half <= (std::max)(1e-13 * std::abs(middle), least_spread)) {
      centre = middle;
      edge = inner = edge_of_the_few(values, 2 * (std::max)(1e-13 * std::abs(middle), least_spread));
      return;
    }
    is_spread = true;
    find_core(values, middle, half);
    const auto count = static_cast<double>(values.size());
    double information = 0;  // Of the tail. That of a Gaussian has a tenth of the count.
    for (const double value : values) {
      if (const double z = std::abs(value - centre) / spread_; z > tail) information += square((std::min)(z, 1e9));
    }
    long_tailed = information > count / 4 + 15;
    if (!long_tailed) centre = middle;  // The core may have taken in a cluster that lies close by.
    for (double& value : values) value = std::abs(value - centre);
    std::sort(values.begin(), values.end());
    inner = (std::max)(values[most], long_tailed ? tail * spread_ : 0);
    values.erase(values.begin(), values.begin() + most);
    values.erase(std::unique(values.begin(), values.end()), values.end());  // Repeats are a design, and no chance.
    edge = (std::min)(before_gap(values, 0, most),
                      before_dip(values, 2.5 + std::log(count / 40) / 2 + std::log(static_cast<double>(inputs))));
    inner = (std::min)(inner, edge);
  }

  /// False if the values give no scale.
  explicit operator bool() const { return edge > 0; }

  double centre = 0;
  double edge = 0;   // Values further from it are *strays*: a gap, or a dip in their density, parts them off.
  double inner = 0;  // The distance within which 70% lie: those in no long tail, if there is one. At most `edge`.
  bool long_tailed = false;
  bool is_spread = false;  // Else most of the values are the centre itself, as with a rare 1 among zeros.

 private:
  static constexpr double tail = 2.5;  // Where it begins, in spreads.

  /// The middle and half the length of the shortest stretch that holds `most` of the sorted values.
  static std::pair<double, double> shortest_stretch(const List<double>& values, Index most) {
    double half = infinity<double>();
    for (Index i = 0; i + most < values.size(); ++i) half = (std::min)(half, (values[i + most] - values[i]) / 2);
    // Several may be as short, as on a grid. The middle of them all does not depend on the sign of the input.
    List<double> middles;
    for (Index i = 0; i + most < values.size(); ++i) {
      if (values[i + most] - values[i] <= 2 * half * (1 + 1e-6))
        middles.push_back(values[i] / 2 + values[i + most] / 2);
    }
    return {middles.front() / 2 + middles.back() / 2, half};
  }

  /// Moves from that stretch to the mean and the spread of the values that lie within two spreads of the mean.
  void find_core(const List<double>& values, double middle, double half) {
    constexpr double cut_gaussian = 0.88;  // The sd of a standard Gaussian within 2 of its mean.
    centre = middle;
    spread_ = half;
    for (int step = 0; step < 10; ++step) {
      const double reach = (std::max)(2 * spread_, half) * (1 + 1e-6);
      double count = 0;
      double sum = 0;
      double squares = 0;
      for (const double value : values) {
        if (std::abs(value - centre) > reach) continue;
        ++count;
        sum += (value - centre) / reach;
        squares += square((value - centre) / reach);
      }
      if (count == 0) return;
      centre += reach * sum / count;
      spread_ = (std::max)(reach * std::sqrt((std::max)(squares / count - square(sum / count), 0.0)) / cut_gaussian,
                           half / 2);
    }
  }

  /// Where most values are at the centre, the others set the scale.
  [[nodiscard]] double edge_of_the_few(const List<double>& values, double tie) const {
    List<double> distances;
    for (const double value : values) {
      if (std::abs(value - centre) > tie) distances.push_back(std::abs(value - centre));
    }
    if (distances.empty()) return 0;
    std::sort(distances.begin(), distances.end());
    return before_gap(distances, (distances.size() - 1) / 3, 0);
  }

  /// The first of these rising distances, from place `first`, that a wide gap follows, or else the last; times that
  /// width. A gap is wide if the next is over three times as far. Past only k values that must be more, since chance
  /// gives a ratio of t with the probability t^-k.
  /// @param below the number of values that lie nearer than all of these.
  static double before_gap(const List<double>& distances, Index first, Index below) {
    const auto reach = [&](Index i) {
      return distances[i] * (std::max)(3.0, std::pow(300.0, 1 / static_cast<double>(below + i + 1)));
    };
    while (first + 1 < distances.size() && distances[first + 1] <= reach(first)) ++first;
    return reach(first);
  }

  /// The middle of the stretch that is emptiest beside all that lie beyond it. In a smooth tail, the logarithms of the
  /// distances are at most evenly spread. Infinite unless the log likelihood ratio against that passes `threshold`.
  [[nodiscard]] double before_dip(const List<double>& distances, double threshold) const {
    double found = infinity<double>();
    for (Index j = 1; j < distances.size(); ++j) {
      const auto beyond = static_cast<double>(distances.size() - j);
      for (Index i = 0; distances[j] > tail * spread_ && i < j; ++i) {
        const auto within = static_cast<double>(j - i - 1);
        const double width = std::log(distances[j] / distances[i]);
        const double rest = (std::max)(std::log(distances.back() / distances[j]), width);
        const double expected = (within + beyond) * rest / (width + rest);
        if (!(beyond > expected)) continue;
        const double ratio = beyond * std::log(beyond / expected) +
                             (within > 0 ? within * std::log(within / (within + beyond - expected)) : 0);
        if (ratio <= threshold) continue;
        threshold = ratio;
        found = distances[i] * std::exp(width / 2);
      }
    }
    return found;
  }

  double spread_ = 0;
};

}  // namespace bayeslin::detail
