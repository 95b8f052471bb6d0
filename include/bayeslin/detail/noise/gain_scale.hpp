// Gives each row's own noise its part of a `Gain`.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/gain.hpp"
#include "bayeslin/detail/noise/parts.hpp"

namespace bayeslin::detail {

class GainScale final : public RowScale {
 public:
  GainScale(Gain gain, List<double> origins) : gain_(std::move(gain)), origins_(std::move(origins)) {}

  [[nodiscard]] List<double> factors(const Rows& rows) const override { return gain_.factors(rows, origins_); }

  void scale(const Rows& rows, List<Forecast>& forecasts) const override {
    const List<double> weights = factors(rows);
    for (Index i = 0; i < rows.count; ++i) forecasts[i].noise.squared_scale /= weights[i];
  }

  void describe(LearnedNoise& noise) const override {
    const Real sd = std::sqrt(noise.variance);
    noise.parameters.append({{"least sd", sd * gain_.own.least},
                             {"typical sd", sd},
                             {"largest sd", sd * gain_.largest_own()},
                             {"effective parameters", gain_.own.rate == gain_.lingering.rate ? 2 : 3}});
  }

  void save(Record& /*record*/) const override {}  // The process has it.

 private:
  Gain gain_;
  List<double> origins_;
};

}  // namespace bayeslin::detail
