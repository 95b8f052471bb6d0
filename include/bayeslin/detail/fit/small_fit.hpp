// A fit of a few features that uses no heap: in plain double if that is certified, and else with the same sums and the
// same factor as any other, but none of the rescaling. It takes only ordinary data, and leaves the rest, and every
// refusal, to the general solver.
#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "bayeslin/detail/fit/estimate.hpp"
#include "bayeslin/detail/fit/plain_sums.hpp"
#include "bayeslin/detail/fit/problem.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/fit/given.hpp"
#endif

namespace bayeslin::detail {

/// What a model of few features works out once, for all its small fits.
struct SmallModel {
  std::shared_ptr<const Layout> layout;
  Assumptions assumptions;
  Gram prior;  // Its pseudo-observations, as sums of [features, y, 1].

  /// The general solver. It is a pointer so that least squares compiles no prior.
  List<Estimate> (*method)(Where, const Problem&, Sample&);

  /// For a `problem` whose prior is flat, and for any. Null if the prior is too wide or too narrow to be added as it
  /// is.
  BAYESLIN_DECL static std::shared_ptr<const SmallModel> of_flat(const Problem& problem);
  BAYESLIN_DECL static std::shared_ptr<const SmallModel> of(const Problem& problem);

  /// Whether rounding in the inputs is far too small to account for any feature or combination. It bounds from above
  /// what rounding.hpp measures. `inverse` is the diagonal of A^-1.
  [[nodiscard]] BAYESLIN_DECL bool clear_of_rounding(const WideMatrix& g, const double* origins,
                                                     const SmallCounts& counts, const double* inverse) const;

  /// The upper triangle of `a` becomes `g` plus the prior, which is first moved to `origins` as `Gram::add_multiple`
  /// would.
  BAYESLIN_DECL void add_prior(const double* origins, const WideMatrix& g, WideMatrix& a, double* magnitudes) const;
};

/// The sums, the mean and the root of a small fit, packed so that a copy costs only what is used.
template <int Capacity>
class SmallFit {
 public:
  SmallFit() {}  // NOLINT(modernize-use-equals-default): that would write zeros
  SmallFit(const SmallFit& other) { *this = other; }
  SmallFit& operator=(const SmallFit& other) {
    if (this == &other) return *this;
    model = other.model;
    counts = other.counts;
    noise = other.noise;
    plain = other.plain;
    std::copy_n(other.words_.data(), !model ? 0 : plain ? place(size()).end : place(size()).shifts, words_.data());
    return *this;
  }
  ~SmallFit() = default;

  /// Solves `given` in plain double. False, and it stays empty, unless that keeps 13 digits.
  bool solve(const std::shared_ptr<const SmallModel>& of, const PlainSums<Capacity>& given) {
    static_assert(Capacity <= most_on_stack);
    const Index size = of->layout->size;
    const Index rank = of->assumptions.prior ? of->assumptions.prior->rank() : 0;
    PlainSolution found;
    if (!found.solve(given.sums, given.shifts.data(), given.counts, !of->layout->constant.empty(),
                     rank > 0 ? &of->prior.scaled : nullptr))
      return false;
    double* next = words_.data();
    for (Index k = 0; k < size; ++k) {
      for (Index j = 0; j <= k; ++j) put(next, widen(found.root(j, k)));
    }
    for (Index j = 0; j < size; ++j) put(next, widen(found.mean.data()[j]));
    for (Index j = 0; j < size + 2; ++j) {
      for (Index i = 0; i <= j; ++i) put(next, widen(given.sums.col(j).lo()[i]));
    }
    for (Index j = 0; j <= size; ++j)
      *next++ = found.norms.data()[j] + square(given.shifts.data()[j]) * static_cast<double>(given.counts.count);
    next = std::fill_n(next, size, 0.0);
    std::copy_n(found.variances.data(), size, std::copy_n(given.shifts.data(), size + 2, next));
    model = of;
    counts = given.counts;
    plain = true;
    noise = of->assumptions.noise_after(found.misfit, counts.count - static_cast<Real>(size - rank));
    return true;
  }

  /// Solves `given` exactly. False, and it stays empty, unless that is plainly safe.
  template <class Basis>
  bool solve(const std::shared_ptr<const SmallModel>& of, const SmallSums<Basis>& given) {
    constexpr bool single = std::is_same_v<typename Basis::Scalar, float>;
    const Index size = of->layout->size;
    const WideMatrix& g = given.sums;
    for (Index j = 0; j < size + 2; ++j) {
      const double norm = g(j, j).hi.v;
      if (!is_finite(norm) || norm > Gram::range || norm < 1 / Gram::range) return false;
    }
    alignas(cache_line) std::array<double, WideMatrix::space_for(Capacity + 1, Capacity + 1)> a_space;
    WideMatrix a(size + 1, size + 1, a_space.data());
    std::array<double, round_up(Capacity + 1, wide_granule)> magnitudes{};
    of->add_prior(given.origins.data(), g, a, magnitudes.data());
    const double y_magnitude = std::exchange(magnitudes.data()[size], 0);

    alignas(cache_line) std::array<double, WideMatrix::space_for(round_up(Capacity + 1, wide_granule) + Capacity,
                                                                 round_up(Capacity, TallMatrix::panel))>
        tall_space;
    TallMatrix tall(size + 1, size, tall_space.data());
    for (Index j = 0; j < size; ++j) {
      for (Index i = j; i <= size; ++i) tall.m.set(i, j, a(j, i));
    }
    if (factor_exactly(tall, magnitudes.data(), single ? 1e10 : safe_kappa) < size) return false;
    std::array<double, WideMatrix::space_for(Capacity, 1)> mean_space;
    WideMatrix mean(size, 1, mean_space.data());
    const DoubleDouble least = substitute_back(tall, size, std::as_const(a).col(size) + size, mean.col(0));

    const Places at = place(size);
    std::array<double, Capacity> inverse{};
    double terms = y_magnitude;
    double* next = words_.data() + at.root;
    for (Index k = 0; k < size; ++k) {
      for (Index j = 0; j <= k; ++j) {
        inverse.data()[j] += square(tall.inverse_col(k).hi[j]);
        put(next, (tall.inverse_col(k) + j).load());
      }
      terms += square(mean(k).hi.v) * magnitudes.data()[k];
    }
    if (!of->clear_of_rounding(g, given.origins.data(), given.counts, inverse.data())) return false;
    for (Index j = 0; j < size; ++j) put(next, mean(j));
    for (Index j = 0; j < size + 2; ++j) {
      for (Index i = 0; i <= j; ++i) put(next, g(i, j));
    }
    for (Index j = 0; j <= size; ++j) *next++ = a(j, j).hi.v;
    std::copy_n(given.origins.data(), size, next);
    model = of;
    counts = given.counts;
    const Index flat = size - (of->assumptions.prior ? of->assumptions.prior->rank() : 0);
    noise = of->assumptions.noise_after(above_rounding(rounded(least), terms), counts.count - static_cast<Real>(flat));
    return true;
  }

  [[nodiscard]] Index size() const { return model->layout->size; }
  [[nodiscard]] const double* origins() const { return words_.data() + place(size()).origins; }
  [[nodiscard]] double norm(Index j) const { return words_.data()[place(size()).norms + j]; }
  /// Entry j of the diagonal of A^-1, if the fit is `plain`.
  [[nodiscard]] double variance(Index j) const { return words_.data()[place(size()).variances + j]; }

  /// The sum of the products of columns i <= j.
  [[nodiscard]] Real product(Index i, Index j) const {
    const Index ones = size() + 1;
    return rounded(sum(i, j)) + shift(i) * rounded(sum(j, ones)) +
           shift(j) * (rounded(sum(i, ones)) + shift(i) * counts.count);
  }

  /// Each writes to a matrix of zeros, in the working coordinates.
  void unpack_mean(WideMatrix& mean) const {
    for (Index j = 0; j < size(); ++j) mean.set(j, 0, get(place(size()).mean + 2 * j));
    if (shift(size()) != 0) mean.set(0, 0, mean(0) + widen(shift(size())));
    unshift(mean, 0, size());
  }
  void unpack_root(WideMatrix& root) const {
    for (Index k = 0; k < size(); ++k) {
      for (Index j = 0; j <= k; ++j) root.set(j, k, get(k * (k + 1) + 2 * j));
      unshift(root, k, k + 1);
    }
  }

  /// The same fit by the general solver.
  [[nodiscard]] Estimate estimate(Where where, bool single_precision) const {
    Moments sums = Moments::empty(model->layout, 1, single_precision);
    std::copy_n(origins(), sums.origins.size(), sums.origins.begin());
    for (Index j = 0; j < sums.gram.size(); ++j) {
      for (Index i = 0; i <= j; ++i) sums.gram.scaled.set(i, j, sum(i, j));
      sums.gram.scales[j].magnitude = rounded(sum(j, j));
    }
    mirror(sums.gram.scaled);
    for (Index j = 0; j <= size(); ++j) sums.shifts[j] = shift(j);
    sums.plain_sums = plain;
    sums.count = counts.count;
    sums.log_weight_sum = counts.log_weight_sum;
    sums.resolution = counts.resolution;
    sums.turns = counts.turns;
    Sample given{nullptr, {}, std::move(sums)};
    return std::move(model->method(where, {model->layout, model->assumptions}, given)[0]);
  }

  std::shared_ptr<const SmallModel> model;  // Null if it is empty.
  SmallCounts counts;
  Noise noise{0};
  bool plain = false;  // Whether it is in plain double, and for shifted columns.

 private:
  struct Places {
    Index root, mean, sums, norms, origins, shifts, variances, end;
  };

  static constexpr Places place(Index size) {
    const Index sums = size * (size + 3);
    const Index norms = sums + (size + 2) * (size + 3);
    return {0,
            size * (size + 1),
            sums,
            norms,
            norms + size + 1,
            norms + 2 * size + 1,
            norms + 3 * size + 3,
            norms + 4 * size + 3};
  }

  static void put(double*& next, const DoubleDouble& value) {
    *next++ = value.hi.v;
    *next++ = value.lo.v;
  }

  [[nodiscard]] DoubleDouble get(Index at) const { return widen(words_.data()[at], words_.data()[at + 1]); }

  [[nodiscard]] DoubleDouble sum(Index i, Index j) const { return get(place(size()).sums + j * (j + 1) + 2 * i); }
  [[nodiscard]] double shift(Index j) const { return plain ? words_.data()[place(size()).shifts + j] : 0; }

  /// Turns column k of `w`, which has `count` coefficients of the shifted features, into those of the features.
  void unshift(WideMatrix& w, Index k, Index count) const {
    for (Index j = 1; plain && j < count; ++j) {
      if (shift(j) != 0) w.set(0, k, mul_add(widen(-shift(j)), w(j, k), w(0, k)));
    }
  }

  std::array<double, static_cast<std::size_t>(place(Capacity).end)> words_;
};

/// A small fit unpacked on the stack, with what a `PredictiveForm` asks of a `Posterior`.
template <int Capacity>
class SmallPosterior {
 public:
  explicit SmallPosterior(const SmallFit<Capacity>& fit)
      : fit_(fit), mean_(fit.size(), 1, mean_space_.data()), root_(fit.size(), fit.size(), root_space_.data()) {
    fit.unpack_mean(mean_);
    fit.unpack_root(root_);
  }

  [[nodiscard]] Index size() const { return root_.cols(); }
  [[nodiscard]] Index y() const { return size(); }
  [[nodiscard]] Index ones() const { return size() + 1; }
  [[nodiscard]] const Layout& layout() const { return *fit_.model->layout; }
  [[nodiscard]] const double* origins() const { return fit_.origins(); }
  [[nodiscard]] Real norm(Index j) const { return fit_.norm(j); }
  [[nodiscard]] Real product(Index i, Index j) const { return fit_.product(i, j); }
  [[nodiscard]] WidePointer<const double> working_mean() const { return mean_.col(0); }
  [[nodiscard]] WidePointer<const double> working_root(Index k) const { return root_.col(k); }

  /// For the basis's own coefficients. The working root is lost.
  [[nodiscard]] const WideMatrix& take_root() {
    layout().convert(root_, origins());
    return root_;
  }

 private:
  const SmallFit<Capacity>& fit_;
  std::array<double, WideMatrix::space_for(Capacity, 1)> mean_space_;
  std::array<double, WideMatrix::space_for(Capacity, Capacity)> root_space_;
  WideMatrix mean_;
  WideMatrix root_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL std::shared_ptr<const SmallModel> SmallModel::of_flat(const Problem& problem) {
  return std::make_shared<const SmallModel>(
      SmallModel{problem.layout, problem.assumed, Gram(problem.layout->size + 2), least_squares});
}

BAYESLIN_DECL std::shared_ptr<const SmallModel> SmallModel::of(const Problem& problem) {
  const Assumptions& assumed = problem.assumed;
  const Moments none = Moments::empty(problem.layout, 1, false);
  Gram prior = assumed.prior ? assumed.prior->added_to(none, assumed.weighted_prior().weights) : none.gram;
  for (const Gram::Scale& scale : prior.scales) {
    if (scale.exponent != 0) return nullptr;
  }
  return std::make_shared<const SmallModel>(SmallModel{problem.layout, assumed, std::move(prior), solve_given});
}

BAYESLIN_DECL bool SmallModel::clear_of_rounding(const WideMatrix& g, const double* origins, const SmallCounts& counts,
                                                 const double* inverse) const {
  const Index ones = layout->size + 1;
  const double weight = g(ones, ones).hi.v;
  const auto e = static_cast<double>(counts.resolution);
  const auto clear = [&](Index j, double blur) {  // `blur` is the sum of the squared perturbations.
    const double norm = g(j, j).hi.v;
    double scatter = norm - square(g(j, ones).hi.v) / weight;
    if (scatter < 1e-12 * norm) scatter = (g(j, j) - g(j, ones) * (g(j, ones) / g(ones, ones))).hi.v;
    return 1e4 * blur < scatter && 1e4 * blur * inverse[j] < 1;
  };
  for (Index j = 0; j < layout->size; ++j) {
    const Feature& feature = layout->features[j];
    if (feature.kind == Feature::Kind::exact) continue;
    const double blur =
        feature.kind == Feature::Kind::given
            ? 2 * e * e * (g(j, j).hi.v + square(static_cast<double>(feature.offset)) * weight)
            : static_cast<double>(square(spline_steepness * blur_of(feature, 0, e, counts.turns))) * weight;
    if (!clear(j, blur)) return false;
  }
  for (const Chain& chain : layout->chains) {
    for (Index k = 1; k < chain.features.size(); ++k) {
      const Index j = chain.features[k];
      const Index lower = chain.features[k - 1] == Chain::one ? ones : chain.features[k - 1];
      const double origin = origins[chain.origin] + static_cast<double>(chain.offset);
      if (!clear(j, 2 * square(e * static_cast<double>(k)) * (g(j, j).hi.v + square(origin) * g(lower, lower).hi.v)))
        return false;
    }
  }
  return true;
}

BAYESLIN_DECL void SmallModel::add_prior(const double* origins, const WideMatrix& g, WideMatrix& a,
                                         double* magnitudes) const {
  const Index size = a.cols();
  const WideMatrix* moved = &prior.scaled;
  for (Index j = 0; j < size; ++j) magnitudes[j] = static_cast<double>(prior.scales[j].magnitude);
  if (layout->origins > 0 && assumptions.prior && assumptions.prior->rank() > 0) {
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < size; ++i) a.set(i, j, (*moved)(i, j));
    }
    layout->for_each_step(nullptr, origins, false, [&](const Layout::Step& step) {
      magnitudes[step.target] += square(step.factor.hi.v) * magnitudes[step.source];
      add_scaled(a.col(step.target), step.factor, a.col(step.source), size);
      a.set(step.target, step.target, mul_add(step.factor, a(step.source, step.target), a(step.target, step.target)));
      for (Index i = 0; i < size; ++i) a.set(step.target, i, a(i, step.target));
    });
    moved = &a;
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) a.set(i, j, (*moved)(i, j).hi.v != 0 ? (*moved)(i, j) + g(i, j) : g(i, j));
    magnitudes[j] += g(j, j).hi.v;
  }
}

#endif

}  // namespace bayeslin::detail
