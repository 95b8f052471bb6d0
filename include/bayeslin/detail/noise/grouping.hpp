// The effects of one grouping as a function of their parameters.
//
// A group has an offset and a slope in each standardized input, of covariance s2 R R' over the mean weight. theta holds
// their log variances, and then the inverse hyperbolic tangents of their partial correlations.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/levels.hpp"
#include "bayeslin/detail/noise/record.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/search/climb.hpp"
#include "bayeslin/detail/special/log_gamma.hpp"

namespace bayeslin::detail {

/// Box and Tiao's prior on the log of a variance that adds to another, of which it is `odds` times: flat in the log of
/// their sum, as t tests have it. A slow decay makes it proper.
inline Real log_variance_prior(Real odds, Real further_decay = 0) {
  const Real decay = 0.03L + further_decay;
  return std::log(decay * odds) - (1 + decay) * std::log1p(odds);
}

/// z <- R'z, for a lower triangular R of this size.
BAYESLIN_INLINE void times_root(const double* r, Index size, double* z) {
  for (Index j = 0; j < size; ++j) {
    z[j] *= r[j * size + j];
    for (Index i = j + 1; i < size; ++i) z[j] += z[i] * r[i * size + j];
  }
}

/// Of the levels of a grouping, in units of s. Both lists are empty, or have 0 for each level that is like the rest.
/// The effects of any other are all but free, and have no say in how much the rest vary.
struct FarLevels {
  List<double> distances;  // Of their rows from the curve.
  List<double> scatters;   // The sd that a prediction has beyond the usual noise. A level of one blunder has one too.
};

/// The least variance that each effect of a grouping may have, with its inputs standardized as they were then.
struct HeldEffects {
  List<double> centres;
  List<double> scales;
  Reals variances;  // 0 for one that is free.
};

class Grouping {
 public:
  static constexpr Real farthest = 45;  // In a log variance.

  explicit Grouping(GroupSettings chosen)
      : settings(std::move(chosen)), levels(settings.labels), centres(size() - 1), scales(size() - 1, 1) {}

  /// @param name what the names of its lists begin with.
  static Grouping load(const Record& record, const std::string& name) {
    const auto list = [&](const char* what, Index count) { return record.get((name + what).c_str(), count); };
    const GroupSettings settings{record.indices(name + "columns"), record.indices(name + "slopes"),
                                 !record.has((name + "uncorrelated").c_str())};
    Record::require(!settings.labels.empty() && settings.slopes.size() < GroupSettings::most_effects, "columns");
    Grouping grouping(settings);
    grouping.centres = list("centres", settings.slopes.size());
    grouping.scales = list("scales", settings.slopes.size());
    Record::require(grouping.levels.restore(list("labels", -1)), "labels");
    if (record.has((name + "departures").c_str()))
      grouping.set_apart({list("departures", grouping.levels.size()), list("scatters", grouping.levels.size())});
    if (record.has((name + "looseness").c_str())) grouping.looseness = list("looseness", grouping.levels.size());
    for (const double factor : grouping.looseness) Record::require(factor >= 1, "looseness");
    return grouping;
  }

  void save(Record& record, const std::string& name) const {
    record.put_indices(name + "columns", settings.labels);
    record.put_indices(name + "slopes", settings.slopes);
    if (!settings.correlated) record.put_flag((name + "uncorrelated").c_str());
    record.numbers[name + "centres"] = centres;
    record.numbers[name + "scales"] = scales;
    record.numbers[name + "labels"] = levels.labels;
    if (!looseness.empty()) record.numbers[name + "looseness"] = looseness;
    if (!has_far_levels()) return;
    record.numbers[name + "departures"] = far_.distances;
    record.numbers[name + "scatters"] = far_.scatters;
  }

  void set_apart(FarLevels given) {
    far_ = std::move(given);
    List<double> sorted = far_.distances;
    std::sort(sorted.begin(), sorted.end());
    reach_ = sorted.empty() ? 0 : sorted[sorted.size() * 19 / 20];
  }

  [[nodiscard]] bool has_far_levels() const { return !far_.distances.empty(); }
  [[nodiscard]] Index far_levels() const {
    return far_.distances.size() - std::count(far_.distances.begin(), far_.distances.end(), 0.0);
  }
  [[nodiscard]] bool is_far(Index level) const { return has_far_levels() && far_.distances[level] > 0; }
  /// The sd that a prediction in this level has on top of the rest.
  [[nodiscard]] double scatter(Index level) const { return level < far_.scatters.size() ? far_.scatters[level] : 0; }

  /// z <- R'z, where R is the `learned` root unless the level is far. If one level in 20 is far, a new one may be too,
  /// and its 95% interval reaches that far.
  void apply_root(const List<double>& learned, Index level, double* z) const {
    const double own = level < far_.distances.size() ? 100 * far_.distances[level] : reach_ / 1.8;
    if (own <= 0) return times_root(learned.data(), size(), z);
    for (Index k = 0; k < size(); ++k) z[k] *= own;
  }

  /// The largest group only sets the mean, and the others show the spread about it. So this is the median of their
  /// `sizes`, in the logarithm; but a group of next to no weight must not lower it without end.
  static Real typical_of(List<double> sizes) {
    std::sort(sizes.begin(), sizes.end());
    const Index others = std::max<Index>(sizes.size() - 1, 1);
    const double least = sizes.size() > 2 ? sizes[sizes.size() / 2] / 30 : 0;
    return (std::max)(std::sqrt(sizes[(others - 1) / 2]) * std::sqrt(sizes[others / 2]), least);
  }

  /// The effects of one group.
  [[nodiscard]] Index size() const { return 1 + settings.slopes.size(); }
  [[nodiscard]] Index parameter_count() const { return settings.correlated ? size() * (size() + 1) / 2 : size(); }

  [[nodiscard]] List<Parameter> parameters() const {
    List<Parameter> all(size(), {0, -farthest, farthest});
    all.resize(parameter_count(), {0, -10, 10, 1.5L, 1});
    return all;
  }

  /// Writes what each effect is multiplied by at the input `x`.
  template <class Input>
  void design(const Input& x, double* z) const {
    z[0] = 1;
    for (Index k = 0; k < centres.size(); ++k) z[k + 1] = (x(settings.slopes[k]) - centres[k]) / scales[k];
  }

  /// The lower triangular R, row after row.
  [[nodiscard]] List<double> root(const Real* theta) const {
    const Index n = size();
    List<double> r(n * n);
    const Real* angle = theta + n;
    for (Index i = 0; i < n; ++i) {
      Real rest = theta[i] < -farthest ? 0 : std::exp(theta[i] / 2);
      for (Index j = 0; settings.correlated && j < i; ++j, ++angle) {
        r[i * n + j] = static_cast<double>(rest * std::tanh(*angle));
        rest /= std::cosh(*angle);
      }
      r[i * n + i] = static_cast<double>(rest);
    }
    return r;
  }

  /// That of effect k, in the terms of those that are `held`.
  [[nodiscard]] Real variance_as(const HeldEffects& held, Index k, const Real* theta) const {
    List<double> z(size());
    z[k] = k == 0 ? 1 : held.scales[k - 1] / scales[k - 1];
    for (Index j = 0; k == 0 && j < centres.size(); ++j) z[j + 1] = (held.centres[j] - centres[j]) / scales[j];
    times_root(root(theta).data(), size(), z.data());
    return inner(z, z);
  }

  /// An effect adds to the variance of a typical group's mean, so one between groups gets the t test on their means.
  /// If few rows are left within the groups, those few often agree by chance, and a flat prior would then take the
  /// noise for none. So there that of the offsets nears one that is even in their share of the variance. That of the
  /// slopes must not, or the interval of their mean would be too narrow.
  /// @param inner_variance what the groups that are nested in one add to the variance of its mean.
  [[nodiscard]] Real log_prior(const Real* theta, Real inner_variance) const {
    auto effects = static_cast<Real>(levels.size());
    for (const List<Index>& shown : sloped_levels) effects += static_cast<Real>(shown.size());
    const Real decay = square((effects + 8) / (effects + 8 + 3 * std::max<Real>(row_count - effects, 0)));
    Real sum = log_variance_prior(std::exp(theta[0]) * typical_size / (1 + typical_size * inner_variance), decay);
    for (Index i = 1; i < size(); ++i) sum += log_variance_prior(std::exp(theta[i]) * typical_size);
    return settings.correlated && size() > 1 ? sum + log_prior_of_correlations(theta) : sum;
  }

  /// Of the correlations of a group's own estimates of its effects, whose covariance is I + m R R' for m rows.
  [[nodiscard]] Real log_det_of_correlations(const Real* theta) const {
    const Index n = size();
    const List<double> r = root(theta);
    List<Reals> covariance(n, Reals(n));
    Real sum = 0;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        for (Index k = 0; k <= j; ++k) covariance[i][j] += typical_size * r[i * n + k] * r[j * n + k];
      }
      sum -= std::log(++covariance[i][i]);
    }
    factor_in_place(covariance, 1);
    for (Index i = 0; i < n; ++i) sum += 2 * std::log(covariance[i][i]);
    return sum;
  }

  /// In the units of the data, with the offset at inputs of 0. `unit` is s2 over the mean weight.
  void describe(const Real* theta, Real unit, const std::string& prefix, LearnedNoise& noise) const {
    const Index n = size();
    const List<double> r = root(theta);
    List<Reals> rows(n, Reals(n));
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) rows[i][j] = r[i * n + j] / (i > 0 ? Real{scales[i - 1]} : 1);
      if (i > 0) add_to(rows[0], -centres[i - 1], rows[i]);
    }
    const auto name = [&](Index i) { return i == 0 ? std::string("1") : join({"x", settings.slopes[i - 1]}); };
    noise.parameters.push_back({prefix + "groups", static_cast<Real>(levels.size())});
    if (far_levels() > 0) noise.parameters.push_back({prefix + "far groups", static_cast<Real>(far_levels())});
    for (Index i = 0; i < n; ++i) {
      const std::string what = i == 0 ? "between sd" : n == 2 ? "slope sd" : join({"slope sd (", name(i), ")"});
      noise.parameters.push_back({prefix + what, std::sqrt(unit * inner(rows[i], rows[i]))});
      for (Index j = 0; settings.correlated && j < i; ++j) {
        const Real both = std::sqrt(inner(rows[i], rows[i]) * inner(rows[j], rows[j]));
        noise.parameters.push_back(
            {join({prefix, "correlation", n == 2 ? "" : join({" (", name(j), " ", name(i), ")"})}),
             both > 0 ? inner(rows[i], rows[j]) / both : 0});
      }
    }
  }

  GroupSettings settings;
  Levels levels;
  List<double> centres;  // Of the inputs that have slopes.
  List<double> scales;
  List<double> looseness;           // As `looseness_of` gives it.
  Real typical_size = 1;            // In rows; see `typical_of`.
  List<List<Index>> sloped_levels;  // For each slope, those in which its input varies.
  List<Index> nested;               // The groupings whose every level lies in one of these.
  Real row_count = 0;               // In all its levels.

 private:
  /// All their matrices are alike (Lewandowski, Kurowicka and Joe, 2009). A prior that leaned to effects in proportion
  /// would take a chance likeness among a few groups for a law, and use one effect to correct another.
  [[nodiscard]] Real log_prior_of_correlations(const Real* theta) const {
    Real sum = 0;
    const Real* angle = theta + size();
    for (Index i = 0; i < size(); ++i) {
      for (Index j = 0; j < i; ++j) {
        const Real shape = static_cast<Real>(size() - j) / 2;
        sum += log_gamma_ratio(shape, 0.5L) - std::log(pi<Real>) / 2 - 2 * shape * std::log(std::cosh(*angle++));
      }
    }
    return sum;
  }

  FarLevels far_;
  double reach_ = 0;  // The 95th percentile of their distances.
};

}  // namespace bayeslin::detail
