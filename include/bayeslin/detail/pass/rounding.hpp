// The rule of resolution.hpp, applied to sums: what varies only by the rounding of the inputs does not vary.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/kernels/inverse.hpp"
#include "bayeslin/detail/pass/moments.hpp"

namespace bayeslin::detail {

/// How far rounding may move a feature that has a natural size. Its input may have been through text of 15 digits, as
/// in a spreadsheet. A change of a hundredth of the natural size is taken for signal, however coarse the input.
inline Real blur_of_bounded(const Feature& feature, Real resolution, Real turns) {
  constexpr Real fifteen_digits = 5e-15L;
  const Real error = (std::max)(resolution, fifteen_digits) * feature.gain * (feature.is_wave() ? turns : 1);
  return (std::min)(error, feature.bound / 100) + epsilon<double> * feature.bound;
}

/// How far rounding may move a feature of this mean, which is not a power.
inline Real blur_of(const Feature& feature, Real mean, Real resolution, Real turns) {
  return feature.bound > 0 ? blur_of_bounded(feature, resolution, turns) : resolution * std::abs(mean + feature.offset);
}

inline Real blur_of(const Moments& data, Index j) {
  return blur_of(data.layout->features[j], data.mean(j), data.resolution, data.turns);
}

/// How far rounding may move the input of a polynomial, whose first power is `powers.features[1]`.
inline Real blur_of(const Moments& data, const Chain& powers) {
  return data.resolution * std::abs(data.mean(powers.features[1]) + data.origins[powers.origin] + powers.offset);
}

/// Whether feature j varies by no more than `blur`.
inline bool is_still(const Moments& data, Index j, Real blur) {
  // Most features plainly vary, which needs no exact arithmetic to show.
  const Real squares = data.gram(j, j);
  const Real rough = squares - square(data.gram(j, data.ones())) / data.weight_sum();
  if (rough > 1e-6L * squares && rough > 2 * square(blur) * data.weight_sum()) return false;
  // Removed rows can leave an error in the scatter that hides real variation.
  const Real doubt = data.subtracted ? 1e-30L * data.gram.scales[j].magnitude : 0;
  return data.scatter(j, j) + doubt <= square(blur) * data.weight_sum();
}

/// Makes each feature that is constant but for rounding exactly constant, and exactly 0 if it is as near to that.
/// Returns whether it changed any.
BAYESLIN_DECL bool remove_rounding(Moments& data);

/// The slope of a B-spline over a piece, as a multiple of its own typical value.
inline constexpr Real spline_steepness = 8;

/// What one rounding error, `cause`, adds to a feature: `own` times that feature plus `other` times column `source`.
struct Perturbation {
  Index cause;
  Index feature;
  Real own;
  Real other;
  Index source;

  /// The sum over the rows of its product with another. The sums must be unshifted.
  [[nodiscard]] Real times(const Perturbation& p, const Gram& g) const {
    return own * (p.own * g(feature, p.feature) + p.other * g(feature, p.source)) +
           other * (p.own * g(source, p.feature) + p.other * g(source, p.source));
  }
};

/// Visits the perturbations that are known exactly. Those of one cause come one after another.
inline void for_each_perturbation(const Moments& data, FunctionRef<void(const Perturbation&)> visit) {
  const Real e = data.resolution;
  const List<Feature>& features = data.layout->features;
  for (Index j = 0, cause = 0; j < features.size(); ++j) {
    const Feature& feature = features[j];
    // The harmonics of one input share its error, and their gains rise.
    const bool harmonic = j > 0 && features[j - 1].is_wave() && feature.gain >= features[j - 1].gain &&
                          (feature.kind == Feature::Kind::cosine || feature.gain > features[j - 1].gain);
    if (!harmonic) cause = j;
    if (feature.kind == Feature::Kind::given) visit(Perturbation{j, j, e, e * feature.offset, data.ones()});
    if (feature.kind == Feature::Kind::spline) visit(Perturbation{j, j, spline_steepness * e * feature.gain, 0, j});
    if (feature.kind == Feature::Kind::sine) visit(Perturbation{cause, j, 0, blur_of(data, j), j + 1});
    if (feature.kind == Feature::Kind::cosine) visit(Perturbation{cause, j, 0, -blur_of(data, j), j - 1});
  }
  // With u = x - origin, an error e x moves g u^k by e k (g u^k + origin g u^(k - 1)).
  for (const Chain& chain : data.layout->chains) {
    for (Index k = 1; k < chain.features.size(); ++k) {
      const Real rate = e * static_cast<Real>(k);
      Real own = rate;
      chain.for_each_below(k, [&](Index j, Real sign) {
        visit(Perturbation{features.size() + chain.origin, chain.features[k], std::exchange(own, 0),
                           sign * rate * (data.origins[chain.origin] + chain.offset),
                           j == Chain::one ? data.ones() : j});
      });
    }
  }
}

/// Whether `remove_rounding` has already taken this perturbation out, by making its feature or its input constant.
inline bool was_removed(const Moments& data, const Perturbation& p) {
  if (p.cause < data.features()) return is_still(data, p.feature, blur_of(data, p.feature));
  return std::any_of(data.layout->chains.begin(), data.layout->chains.end(), [&](const Chain& powers) {
    return powers.origin == p.cause - data.features() && powers.features[0] == Chain::one &&
           powers.features.size() > 1 && is_still(data, powers.features[1], blur_of(data, powers));
  });
}

/// Finds a combination of features that only rounding keeps from being 0.
///
/// Column k of U, where A^-1 = U U', is a combination of the first k features that has unit norm under A. Let B be the
/// sums of products of the perturbations: then u'B u is the share of that norm which could be rounding.
/// @param tall the factor of `a`, which is A, in the units of `a.scaled`.
/// @return the first column at which those shares add up to `limit`, or the size if none does.
BAYESLIN_DECL Index first_lost_in_rounding(const Moments& data, const Gram& a, const TallMatrix& tall, Real limit = 1);

#if BAYESLIN_BODIES

BAYESLIN_DECL bool remove_rounding(Moments& data) {
  if (data.resolution == 0 || data.weight_sum() <= 0) return false;
  bool changed = false;
  const auto needs_mending = [&](Index j, Real blur) {
    return data.gram.scales[j].magnitude != 0 && is_still(data, j, blur);
  };
  const auto mean_about_shift = [&](Index j) {
    const Gram& g = data.gram;
    return ldexp(g.scaled(j, data.ones()) / g.scaled(data.ones(), data.ones()),
                 g.exponent(j) - g.exponent(data.ones()));
  };
  const auto clear = [&](Index j) {
    changed = true;
    data.gram.clear_column(j);
    if (!data.subtracted) data.gram.scales[j].magnitude = 0;
  };
  for (Index j = 0; j < data.features(); ++j) {
    if (data.layout->features[j].kind == Feature::Kind::exact) continue;
    const Real mean = data.mean(j);
    const Real blur = blur_of(data.layout->features[j], mean, data.resolution, data.turns);
    if (std::abs(mean) <= blur && data.shifts[j] != 0 && data.gram.scales[j].magnitude == 0) {
      data.shifts[j] = 0;
      changed = true;
    }
    if (!needs_mending(j, blur)) continue;
    const DoubleDouble value = std::abs(mean) <= blur ? DoubleDouble{} : mean_about_shift(j);
    clear(j);
    data.gram.add_multiple(j, value, data.ones());
    if (std::abs(mean) <= blur) data.shifts[j] = 0;
  }

  // If the input u of a polynomial is still, each of its powers is a constant times the one before.
  for (const Chain& powers : data.layout->chains) {
    if (powers.features[0] != Chain::one || powers.features.size() < 2) continue;
    const Index u = powers.features[1];
    const Real blur = blur_of(data, powers);
    if (!needs_mending(u, blur)) continue;
    data.unshift();
    const DoubleDouble value = std::abs(data.mean(u)) <= blur ? DoubleDouble{} : mean_about_shift(u);
    for (const Chain& chain : data.layout->chains) {
      for (Index k = 1; chain.origin == powers.origin && k < chain.features.size(); ++k) {
        clear(chain.features[k]);
        chain.for_each_below(k, [&](Index j, Real sign) {
          data.gram.add_multiple(chain.features[k], value * widen(sign), j == Chain::one ? data.ones() : j);
        });
      }
    }
  }
  return changed;
}

BAYESLIN_DECL Index first_lost_in_rounding(const Moments& data, const Gram& a, const TallMatrix& tall, Real limit) {
  if (data.resolution == 0 || data.weight_sum() <= 0) return tall.size;
  const List<double> inverse = plain_variances(tall);

  // The diagonal of B gives a quick bound, which is nearly always enough.
  Real bound = 0;
  for_each_perturbation(data, [&](const Perturbation& p) {
    const Real norm =
        square(p.own) * data.gram.scales[p.feature].magnitude + square(p.other) * data.gram.scales[p.source].magnitude;
    bound += 2 * times_two_to(norm, -2 * a.exponent(p.feature)) * inverse[p.feature];
  });
  if (bound * static_cast<Real>(tall.size) < limit) return tall.size;

  List<Perturbation> all;
  for_each_perturbation(data, [&](const Perturbation& p) {
    if (!was_removed(data, p)) all.push_back(p);
  });
  // The features of a spline sum to 1 however x is rounded, so only a combination's departure from its level counts.
  List<char> levelled(tall.size);
  List<Real> levels(tall.size);
  for (const Index j : data.layout->constant) {
    levelled[j] = data.layout->features[j].kind == Feature::Kind::spline ? 1 : 0;
    for (Index k = j; levelled[j] != 0 && k < tall.size; ++k)
      levels[k] += data.mean(j) * times_two_to(rounded((tall.inverse_col(k) + j).load()), -a.exponent(j));
  }
  const auto entry = [&](Index j, Index k) {
    return rounded((tall.inverse_col(k) + j).load()) - (levelled[j] != 0 ? times_two_to(levels[k], a.exponent(j)) : 0);
  };
  List<Real> shares(tall.size);
  for (Index i = 0; i < all.size(); ++i) {
    for (Index j = i; j < all.size() && all[j].cause == all[i].cause; ++j) {
      const Index p = all[i].feature;
      const Index q = all[j].feature;
      const Real b = (i == j ? 1 : 2) * times_two_to(all[i].times(all[j], data.gram), -a.exponent(p) - a.exponent(q));
      for (Index k = (std::max)(p, q); k < tall.size; ++k) shares[k] += b * entry(p, k) * entry(q, k);
    }
  }
  Index k = 0;
  for (Real total = 0; k < tall.size; ++k) {
    total += shares[k];
    if (total >= limit) break;
  }
  return k;
}

#endif

}  // namespace bayeslin::detail
