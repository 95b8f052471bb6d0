// Least squares of a column on functions of time, in each series apart, and blind to what is slower than the season.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/running_means.hpp"

namespace bayeslin::detail {

/// Functions are added one at a time, by Gram and Schmidt's method.
class SeriesFit {
 public:
  /// What functions have explained, in sums of squares.
  struct Gain {
    double squares = 0;
    double coefficients = 0;
    double chance = 0;  // What noise would explain, if it were as large as the residuals of the rows that decide.
  };

  SeriesFit(const RunningMeans& means, const List<double>& column)
      : fitted(column.size()), rest(means.quick_part(column)), means_(&means) {}

  /// @param periods a series that spans fewer is passed over.
  void add(List<double> function, double periods, Gain& gain) {
    List<double> quick = means_->quick_part(function);
    for (const RunningMeans::Range& rows : means_->series) {
      const Index first = rows.first;
      const auto add_to = [&](List<double>& sum, double factor, const List<double>& term) {
        plain_add(&sum[first], factor, &term[first], rows.second - first);
      };
      const double before = means_->product(function, function, rows);
      for (const auto& [other, its_quick] : functions_) {
        const double share = means_->share_of(its_quick, quick, rows);
        add_to(function, -share, other);
        add_to(quick, -share, its_quick);
      }
      const double squares = means_->product(quick, quick, rows);
      if (squares <= 1e-8 * before || means_->turns[rows.second - 1] - means_->turns[first] < periods) {
        std::fill(quick.begin() + first, quick.begin() + rows.second, 0.0);
        continue;
      }
      const double coefficient = means_->share_of(quick, rest, rows);
      for (Index i = first; i < rows.second; ++i)
        gain.chance += square(means_->weights[i] * quick[i] * rest[i]) / squares;
      gain.squares += square(coefficient) * squares;
      ++gain.coefficients;
      ++coefficients;
      add_to(fitted, coefficient, function);
      add_to(rest, -coefficient, quick);
    }
    functions_.emplace_back(std::move(function), std::move(quick));
  }

  List<double> fitted;
  List<double> rest;  // Without its slow part.
  double coefficients = 0;

 private:
  const RunningMeans* means_;
  List<std::pair<List<double>, List<double>>> functions_;  // Each with its quick part.
};

}  // namespace bayeslin::detail
