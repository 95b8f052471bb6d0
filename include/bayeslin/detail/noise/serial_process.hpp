// Serial noise as a function of its parameters.
//
// Each term is sized by the variance that it has over the span of the data. theta holds the logarithms of the learned
// ones: over the first, whose place s2 takes, or over a typical variance if any term is fixed. The time scale is last.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/copies.hpp"
#include "bayeslin/detail/noise/kalman.hpp"
#include "bayeslin/detail/noise/process.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

class SerialProcess final : public Process {
 public:
  /// @param typical the variance of the residuals of a white fit.
  /// @param problem null for rows from a file, which have no copies, and have the unit of time `span`.
  BAYESLIN_DECL SerialProcess(Where where, const SerialSettings& settings, Frame coordinates, Table rows, Real typical,
                              const NoiseProblem* problem, double span = 0);

  static std::shared_ptr<const Process> load(const Record& record, const Moments& plain) {
    const Frame frame(plain, record);
    const Reals sds = record.reals("terms", SerialSettings::terms);
    SerialSettings settings{record.index("column"), sds, record.number("time_scale")};
    for (Real& variance : settings.variances) variance *= std::abs(variance);
    Record::require(std::any_of(sds.begin(), sds.end(), [](Real sd) { return sd != 0; }) && settings.time_scale != 0,
                    "terms");
    Table table(frame);
    table.keys = record.get("times");
    table.weights = record.get("weights", table.size());
    table.values = record.get("rows", table.size() * table.width);
    table.rows = index_range(0, table.size());
    Record::require(table.size() > 0 && *std::min_element(table.weights.begin(), table.weights.end()) > 0, "weights");
    const double span = record.has("span") ? record.number("span") : table.keys.back() - table.keys[0];
    Record::require(span > 0, "span");
    SerialProcess process("from_json", settings, frame, std::move(table),
                          square(Real{record.number("known_sd")}) * 1.5L, nullptr, span);
    if (record.has("copies")) process.copies_ = record.get("copies");
    return std::make_shared<const SerialProcess>(std::move(process));
  }

  void save(Record& record) const override {
    record.put("column", Reals(1, static_cast<Real>(column)));
    record.put("time_scale", Reals(1, settings_.time_scale));
    record.put("known_sd", Reals(1, std::sqrt(known_variance)));
    for (const Real variance : settings_.variances)
      record.numbers["terms"].push_back(static_cast<double>(variance < 0 ? variance : std::sqrt(variance)));
    record.put("span", Reals(1, series_.span));
    record.numbers["copies"] = copies_;
    record.numbers["times"] = series_.table.keys;
    record.numbers["weights"] = series_.table.weights;
    record.numbers["rows"] = series_.table.values;
  }

  [[nodiscard]] std::optional<Moments> sums(const Reals& theta) const override {
    FrameSums sums(where_, frame);
    LogProduct precisions;
    const auto add = [&](Index /*first*/, Index count, const Gain* gains, const double* white,
                         const Filtered& /*state*/) {
      sums.add(white, count);
      for (Index i = 0; i < count; ++i) precisions.multiply(gains[i].precision);
    };
    if (!series_.run(variances(theta), block_rows, add)) return std::nullopt;
    return in_weights(frame.moments(std::move(sums).gram(), precisions.value()));
  }

  /// The shares of the terms are Dirichlet(1/2), which for two is a half-Cauchy ratio of their spreads.
  [[nodiscard]] Real log_prior(const Reals& theta) const override {
    Real sum = 0;
    if (known_variance == 0) sum = log_gamma(static_cast<Real>(learned_.size()) / 2);
    const Reals size = sizes(theta);
    for (const Index k : learned_)
      sum += known_variance > 0 ? log_half_cauchy(std::log(size[k])) : std::log(size[k] / pi<Real>) / 2;
    if (!learns_time_scale()) return sum;
    return sum - (square((theta.back() - parameters.back().start) / time_spread_) + log_two_pi<Real>) / 2 -
           std::log(time_spread_);
  }

  /// The later terms go first, so that of two that look alike the simpler stays.
  [[nodiscard]] std::optional<Reals> without(const Reals& theta, Index k) const override {
    if (k >= learned_.size() || learned_.size() == first_free()) return std::nullopt;
    Reals result = theta;
    const Index place = learned_.size() - 1 - k - first_free();
    if (place >= 0) result[place] -= 2 * gone;
    for (Index i = 0; place < 0 && i < learned_.size() - 1; ++i) result[i] += gone;
    return result;
  }

  [[nodiscard]] std::shared_ptr<const Conditional> given(const Reals& theta, bool everywhere) const override {
    return std::make_shared<const Smoothed>(series_, variances(theta), everywhere, mean_weight_);
  }

  /// A smoother for each point of an average would take too much memory, and among the rows theta matters little.
  [[nodiscard]] bool averaged_at(double time) const override { return time > series_.table.keys.back(); }

  void whiten(const Reals& theta, Table& table) const override {
    const Timeline given(without_copies(checked(table)), series_.span);
    table = given.table;
    const auto keep = [&](Index first, Index count, const Gain* /*gains*/, const double* white,
                          const Filtered& /*state*/) {
      for (Index i = 0; i < count * table.width; ++i) table.row(first)[i] = white[i] * std::sqrt(mean_weight_);
    };
    if (!given.run(variances(theta), block_rows, keep)) refuse_singular_noise(where_);
  }

  void describe(const Reals& theta, Real s2, LearnedNoise& noise) const override {
    const std::array<const char*, 4> names{"white sd", "exponential sd", "random walk sd", "slope walk sd"};
    const Reals size = sizes(theta);
    for (Index k = 0; k < SerialSettings::terms; ++k) {
      if (settings_.variances[k] == 0) continue;
      const Real variance = s2 / mean_weight_ * size[k] * per_size(k);
      noise.parameters.push_back({names.data()[k], std::sqrt(variance)});
      if (k <= SerialSettings::exponential) noise.variance += variance;
      if (k == SerialSettings::exponential)
        noise.parameters.push_back({"time scale", variances(theta).time_scale * series_.span});
    }
    if (!copies_.empty()) noise.parameters.push_back({"repeated rows", static_cast<Real>(copies_.size())});
  }

 private:
  static constexpr Real farthest = 30;  // In theta.
  static constexpr Real gone = 200;     // So far that a size counts as 0.

  struct Smoothed final : Conditional {
    Smoothed(const Timeline& series, const SerialVariances& q, bool everywhere, double mean_weight)
        : smoother(series, q, everywhere), unit(1 / mean_weight) {
      white = q.white * unit;
    }

    double explain(double time, double* row) const override { return smoother.explain(time, row) * unit; }

    Smoother smoother;
    double unit;
  };

  /// Sorted, once it is known to suit the terms.
  [[nodiscard]] Table checked(Table table) const {
    table.sort();
    const double span = table.keys.back() - table.keys[0];
    if (!is_finite(span)) refuse_range(where_, "the span of the times");
    if (span == 0)
      refuse_value(where_, {"every row has the time ", table.keys[0],
                            "; give SerialNoise the column of x that holds the times"});
    if (settings_.variances[SerialSettings::white] != 0) return table;
    if (const auto tie = std::adjacent_find(table.keys.begin(), table.keys.end()); tie != table.keys.end())
      refuse_value(where_,
                   {"two rows have the time ", *tie, ", and only white noise lets them differ; add SerialTerm::white"});
    if (std::any_of(table.weights.begin(), table.weights.end(), [](double weight) { return weight != 1; }))
      refuse_value(where_,
                   {"weights other than 0 and 1 act on the white noise, but there is none; add SerialTerm::white"});
    return table;
  }

  [[nodiscard]] Table without_copies(Table sorted) const {
    if (copies_.empty()) return sorted;
    List<Index> kept;
    for (Index i = 0; i < sorted.size(); ++i) {
      if (!std::binary_search(copies_.begin(), copies_.end(), static_cast<double>(i))) kept.emplace_back(i);
    }
    sorted.arrange(kept);
    return sorted;
  }

  [[nodiscard]] Timeline timeline(Table sorted, const NoiseProblem* problem, double span) {
    if (problem == nullptr) return {std::move(sorted), span};
    copies_ = find_copies(sorted, problem->rows, problem->plain);
    Table distinct = without_copies(std::move(sorted));
    const double unit = Timeline::span_of(distinct.keys);
    return {std::move(distinct), unit};
  }

  [[nodiscard]] bool learns_time_scale() const {
    return settings_.variances[SerialSettings::exponential] != 0 && settings_.time_scale < 0;
  }
  [[nodiscard]] Index first_free() const { return known_variance > 0 ? 0 : 1; }

  /// The variance of term k for each unit of its size, where the span is `span`. About its mean a walk has the variance
  /// q T / 6, and about its line a walk of the slope has q T^3 / 420.
  [[nodiscard]] Real per_size(Index k, Real span) const {
    return k == SerialSettings::white         ? mean_weight_
           : k == SerialSettings::exponential ? 1
           : k == 2                           ? 6 / span
                                              : 420 / (span * span * span);
  }
  [[nodiscard]] Real per_size(Index k) const { return per_size(k, series_.span); }

  /// The size of each term, in units of s2 over the mean weight.
  [[nodiscard]] Reals sizes(const Reals& theta) const {
    Reals logs(first_free());
    logs.insert(logs.end(), theta.begin(), theta.begin() + (learned_.size() - first_free()));
    const Real top = known_variance > 0 ? 0 : *std::max_element(logs.begin(), logs.end());
    Reals size(SerialSettings::terms);
    Real total = 0;
    for (Index i = 0; i < learned_.size(); ++i)
      total += size[learned_[i]] = logs[i] - top < -gone / 2 ? 0 : std::exp(logs[i] - top);
    for (Index k = 0; k < size.size(); ++k) {
      if (known_variance == 0) size[k] /= total;
      if (settings_.variances[k] > 0) size[k] = settings_.variances[k] / per_size(k) * mean_weight_ / known_variance;
    }
    return size;
  }

  [[nodiscard]] SerialVariances variances(const Reals& theta) const {
    const Reals size = sizes(theta);
    const auto term = [&](Index k) { return static_cast<double>(size[k] * per_size(k, 1)); };
    const Real time = learns_time_scale() ? std::exp(theta.back()) : std::abs(settings_.time_scale) / series_.span;
    return {term(0), term(1), term(2), term(3), static_cast<double>((std::max)(time, 1e-300L))};
  }

  /// The filter works in units of s2 over the mean weight, so that the scale of the weights does not matter.
  [[nodiscard]] Moments in_weights(Moments sums) const {
    if (mean_weight_ == 1) return sums;
    Gram scaled(sums.gram.size());
    scaled.add(sums.gram, mean_weight_);
    sums.gram = std::move(scaled);
    sums.log_weight_sum += sums.count * std::log(Real{mean_weight_});
    return sums;
  }

  Where where_;
  SerialSettings settings_;
  List<double> copies_;  // Their places among the sorted rows.
  Timeline series_;
  double mean_weight_ = 0;
  List<Index> learned_;   // The terms whose variance is.
  Real time_spread_ = 1;  // That of the prior of the log time scale.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL SerialProcess::SerialProcess(Where where, const SerialSettings& settings, Frame coordinates, Table rows,
                                           Real typical, const NoiseProblem* problem, double span)
    : Process("SerialNoise", std::move(coordinates)),
      where_(where),
      settings_(settings),
      series_(timeline(checked(std::move(rows)), problem, span)) {
  copies = static_cast<Real>(copies_.size());
  frame.count_rows(series_.table.size());
  column = settings.column;
  meaning = "time";
  const List<double>& weights = series_.table.weights;
  mean_weight_ =
      static_cast<double>(std::accumulate(weights.begin(), weights.end(), Real{0}) / static_cast<Real>(weights.size()));
  Real largest_fixed = 0;
  for (Index k = 0; k < SerialSettings::terms; ++k) {
    if (settings.variances[k] < 0) learned_.push_back(k);
    largest_fixed = (std::max)(largest_fixed, settings.variances[k] / per_size(k));
  }
  // Rounded to a power of two, which a saved fit can hold.
  if (largest_fixed > 0)
    known_variance = std::ldexp(Real{1}, std::ilogb((std::max)(typical, largest_fixed * mean_weight_)));
  const Real steps = std::max<Real>(0, -std::log(Real{series_.short_gap()}));
  // Where the times come in bursts, a walk may suit the steps within them, and so be vast over the span. That
  // summit may also hide one with no walk.
  const Real whole_range = (series_.table.keys.back() - series_.table.keys[0]) / series_.span;
  const bool bursts = steps + std::log(whole_range) > std::log(static_cast<Real>(weights.size())) + 2;
  for (Index k = first_free(); k < learned_.size(); ++k) {
    parameters.push_back({0, -farthest, farthest, 3});
    if (bursts && learned_[k] > SerialSettings::exponential)
      parameters.back().other_starts.assign({(std::min)(steps, farthest), -farthest / 2});
  }
  // The time scale is most probably between a short gap and the span.
  time_spread_ = std::max<Real>(1, steps / 3);
  if (learns_time_scale()) {
    const int strides = (std::max)(2, static_cast<int>(steps / 4.5L + 0.5L));
    parameters.push_back({-steps / 2, -steps - 6, 12, std::max<Real>(1, steps / (2 * strides)), strides});
  }
}

BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const SerialSettings& settings) {
  return learn_process(problem, [&](const Frame& frame, const Estimate& white) {
    return std::make_shared<const SerialProcess>(problem.rows.where, settings, frame,
                                                 Table(frame, problem.rows, settings.column, "time"),
                                                 white.noise.variance, &problem);
  });
}

#endif

}  // namespace bayeslin::detail
