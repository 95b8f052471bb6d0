// The gains that a series could have, by a few numbers. Each line has one: the log of its ratio between the loudest row
// and the quietest. Or the line of the lingering terms passes through 0, and the place of that is its number.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/core/ranks.hpp"
#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

class GainFamily {
 public:
  enum class Form { by_ratio, crossing, folded };

  /// One of them, or a step in the three numbers.
  struct Shape {
    double lingering = 0;  // The log ratios, which are negative if the smallest row is the loudest.
    double own = 0;
    double zero = 0;  // For the other forms: a share of the way from the smallest row to the largest.
    Form form = Form::by_ratio;
    Gain::Spares spares{};

    [[nodiscard]] Shape moved(const Shape& step, double by = 1) const {
      return {lingering + by * step.lingering, own + by * step.own, zero + by * step.zero, form, spares};
    }
    [[nodiscard]] bool is_even() const { return form == Form::by_ratio && lingering == 0; }
    [[nodiscard]] bool is_in_range() const {
      if (form != Form::by_ratio && (std::abs(zero - 0.5) > 2 || own < 0)) return false;
      return (std::max)(std::abs(lingering), std::abs(own)) <= farthest;
    }
  };

  static constexpr double farthest = 13;  // Of the log ratios.

  /// Takes the sizes from a `fit`, unless they are as good as constant.
  bool follow(const Rows& rows, const LatentProcess& process, const Estimate& fit) {
    const RowTable& table = process.rows().table;
    gain_ = {fit.posterior.mean(process.frame.origins()), process.terms().time_column};
    const List<double> by_row = gain_.sizes(rows, process.frame.origins());  // With their trend, so far.
    List<double> sizes;
    for (const Index row : table.rows) sizes.push_back(by_row[row]);
    find_trend(table.times, sizes);
    const double with_trend = quantile_of(sizes, 1) - quantile_of(sizes, 0);
    for (Index i = 0; i < table.size(); ++i) sizes[i] = gain_.size(by_row[table.rows[i]], table.times[i]);
    std::sort(sizes.begin(), sizes.end());
    gain_.lowest = sizes[0];
    gain_.highest = sizes.back();
    middles_ = {sizes[(sizes.size() - 1) / 2], sizes[sizes.size() / 2]};
    return gain_.highest - gain_.lowest > 0.02 * with_trend + 1e3 * epsilon<double> * std::abs(middle_size());
  }

  /// The `zero` of the median row.
  [[nodiscard]] double middle() const { return (middle_size() - gain_.lowest) / (gain_.highest - gain_.lowest); }

  [[nodiscard]] Gain at(const Shape& shape) const {
    Gain gain = gain_;
    const auto end_of = [&](double log_ratio) { return log_ratio < 0 ? gain.highest : gain.lowest; };
    const double zero = gain.lowest + shape.zero * (gain.highest - gain.lowest);
    const bool by_ratio = shape.form == Form::by_ratio;
    gain.lingering = by_ratio ? line_of(shape.lingering, end_of(shape.lingering))
                              : Gain::Line{zero, 0, 2 / (gain.highest - gain.lowest)};
    gain.own = line_of(shape.own, by_ratio ? end_of(shape.own) : std::clamp(zero, gain.lowest, gain.highest));
    gain.is_folded = shape.form == Form::folded;
    gain.spares = shape.spares;
    return gain;
  }

 private:
  /// By least squares. One that explains under a fifth of the variance of the `values` is as likely chance.
  void find_trend(const List<double>& times, const List<double>& values) {
    Real mean_time = 0;
    Real mean_value = 0;
    for (Index i = 0; i < times.size(); ++i) {
      mean_time += (times[i] - mean_time) / static_cast<Real>(i + 1);
      mean_value += (values[i] - mean_value) / static_cast<Real>(i + 1);
    }
    Real of_times = 0;
    Real of_values = 0;
    Real products = 0;
    for (Index i = 0; i < times.size(); ++i) {
      of_times += square(times[i] - mean_time);
      of_values += square(values[i] - mean_value);
      products += (times[i] - mean_time) * (values[i] - mean_value);
    }
    gain_.middle_time = static_cast<double>(mean_time);
    const Real slope = products / of_times;
    gain_.trend = 5 * slope * products > of_values ? static_cast<double>(slope) : 0;
  }

  [[nodiscard]] double middle_size() const { return (middles_.first + middles_.second) / 2; }

  /// It gives the rows a median weight of 1, since the prior sizes the lingering terms against that. The two middle
  /// rows lie far apart if an input is on half of the time.
  [[nodiscard]] Gain::Line line_of(double log_ratio, double quietest) const {
    const double reach = (std::max)(gain_.highest - quietest, quietest - gain_.lowest);
    const Gain::Line line{quietest, 1, std::copysign(std::expm1(std::abs(log_ratio)), log_ratio) / reach};
    const double least =
        std::hypot(1 / line.folded_at(middles_.first), 1 / line.folded_at(middles_.second)) / std::sqrt(2.0);
    return {quietest, least, line.rate * least};
  }

  Gain gain_;                          // But for its lines.
  std::pair<double, double> middles_;  // The sizes on either side of the median.
};

}  // namespace bayeslin::detail
