// A fit with far more features than rows, in O(N^2 D) time and O(N D) memory.
//
// Scale the features so that their prior is isotropic. The data then see only the coefficients' N coordinates in the
// row space, so those and the flat coefficients make a small problem for the usual solver and searches. Outside the row
// space the posterior is the prior.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/solver/refined.hpp"
#include "bayeslin/detail/wide/row_space.hpp"

namespace bayeslin::detail {

/// The small problem. Its features are the flat ones, and then the coordinates.
class Reduction {
 public:
  /// The precision of each feature under `prior`, if that is diagonal about 0. It is infinite for one that is held.
  static std::optional<Reals> diagonal_of(const Penalties* prior, const WideRows& rows) {
    Reals precisions(rows.size());
    for (Index k = 0; prior != nullptr && k < prior->blocks().size(); ++k) {
      const Penalty& block = prior->blocks()[k];
      if (!block.rows.empty()) return std::nullopt;
      std::copy(block.precisions.begin(), block.precisions.end(), precisions.begin() + block.first);
      for (const Index j : block.held) precisions[block.first + j] = infinity<Real>();
    }
    const auto usable = [](Real q) { return q == 0 || !is_finite(q) || (q < Gram::range && q > 1 / Gram::range); };
    const Index flat = std::count(precisions.begin(), precisions.end(), Real{0});
    return flat <= rows.count && std::all_of(precisions.begin(), precisions.end(), usable) ? std::optional(precisions)
                                                                                           : std::nullopt;
  }

  BAYESLIN_DECL Reduction(std::shared_ptr<const WideRows> as_given, Reals diagonal);

  void read(Where where, FunctionRef<void(const Rows&)> use) const {
    rows->read(where, layout_, features_.data(), layout_->size, 0, use);
  }

  [[nodiscard]] Moments sums(Where where) const {
    Moments result;
    read(where, [&](const Rows& fewer) { result = sum_rows(fewer, Sums::exact); });
    return result;
  }

  /// The prior of the small problem: 1 for each coordinate.
  [[nodiscard]] std::shared_ptr<const Penalties> prior(Where where, Real unit = 1) const {
    Penalty block = Penalty::diagonal(Reals(layout_->size, 1));
    std::fill_n(block.precisions.begin(), flat.size(), Real{0});
    block.unit = unit;
    return std::make_shared<const Penalties>(where, List<Penalty>(1, block));
  }

  /// What `reference_weights` would find for the features themselves.
  [[nodiscard]] Real reference_weight(const Penalty& block) const {
    Real sum = 0;
    for (Index j = 0; j < precisions.size(); ++j) sum += precisions[j] > 0 ? rows->variances[j] / precisions[j] : 0;
    const bool standardized = block.measure == Penalty::Measure::standardized;
    return (standardized || sum == 0 ? 1 : sum / static_cast<Real>(precisions.size() - flat.size())) *
           std::accumulate(rows->weights.begin(), rows->weights.end(), Real{0}) / static_cast<Real>(rows->count);
  }

  /// Padded features as `rows` has them.
  [[nodiscard]] List<double> centred(const double* features) const {
    List<double> result(features, features + round_up(rows->size(), wide_granule));
    if (!origins.empty()) plain_add(result.data(), -features[rows->layout->constant[0]], origins.data(), rows->size());
    return result;
  }

  std::shared_ptr<const WideRows> given;
  Reals precisions;
  List<double> origins;  // Empty if `rows` are those that were given.
  std::shared_ptr<const WideRows> rows;
  RowSpace space;
  List<Index> flat;
  Real largest_row = 0;  // The largest prior variance of a row's mean, times its weight.

 private:
  /// A flat intercept takes up any shift of the features, so those that lie far from 0 are measured from the first row.
  [[nodiscard]] List<double> far_origins() const {
    const List<Index>& constant = given->layout->constant;
    List<double> result;
    for (Index j = 0; constant.size() == 1 && precisions[constant[0]] == 0 && j < given->size(); ++j) {
      if (square(Real{given->row(0)[j]}) <= 1e4L * given->variances[j]) continue;
      result.resize(given->stride);
      result[j] = given->row(0)[j];
    }
    return result;
  }

  [[nodiscard]] List<double> scales() const {
    List<double> result(rows->stride);
    for (Index j = 0; j < precisions.size(); ++j)
      result[j] = precisions[j] > 0 && is_finite(precisions[j]) ? 1 / std::sqrt(static_cast<double>(precisions[j])) : 0;
    return result;
  }

  std::shared_ptr<const Layout> layout_;
  List<double> features_;  // Row after row.
};

class WideFit final : public DualForm {
 public:
  /// Fits the sums of the features themselves, for what needs a D x D matrix.
  using Dense = std::function<Estimate(Where, Moments)>;

  static Dense under(const Assumptions& assumed, const Learned& learned) {
    return [assumed, learned](Where where, Moments sums) {
      Estimate estimate = assumed.estimate(where, std::move(sums));
      estimate.learned = learned;
      return estimate;
    };
  }

  /// `reduced`, with its `wide`. Nothing if the noise is so small beside the prior that the usual solver is better.
  BAYESLIN_DECL static std::optional<Estimate> attach(Where where, Reduction reduction, Estimate reduced, Dense dense);

  WideFit(Reduction reduction, const Estimate& reduced, Dense dense)
      : problem_(std::move(reduction)),
        posterior_(reduced.posterior),
        variance_(reduced.noise.variance),
        dense_(std::move(dense)),
        mean_(problem_.rows->size(), 1) {
    add_to_mean(posterior_.working_mean().hi, {});
  }

  [[nodiscard]] const WideMatrix& mean() const override { return mean_; }
  [[nodiscard]] Estimate dense(Where where) const override { return dense_(where, problem_.given->dense_sums(where)); }

  [[nodiscard]] Predicted at(const double* features, bool with_variance) const override {
    const Real mean = rounded(mixed_dot(features, mean_.col(0), mean_.rows()));
    if (!with_variance) return {mean};
    return {mean, variance_of(features), variance_};
  }

  [[nodiscard]] Reals variances() const override {
    const Index size = mean_.rows();
    Reals result(size);
    List<double> axis(problem_.rows->stride);
    for (Index j = 0; j < size; ++j) {
      axis[j] = 1;
      const List<double> c = problem_.space.coordinates_of_axis(j);
      const double rest = 1 - inner(c, c);
      const Real own = inside(with_flat(axis.data(), c));
      result[j] = problem_.precisions[j] == 0
                      ? (problem_.origins.empty() ? own : variance_of(axis.data()))
                      : (own + outside_ * (rest > 0.25 ? rest : problem_.space.outside(axis, c))) *
                            square(Real{problem_.space.scales()[j]});
      axis[j] = 0;
    }
    return result;
  }

 private:
  struct MixedAdd {
    template <class Path>
    BAYESLIN_INLINE static void run(WidePointer<double> y, double factor_hi, double factor_lo, const double* x,
                                    Index n) {
      using P = PackOf<Path>;
      for (Index i = 0; i < n; i += P::lanes) {
        Wide<P> sum = (y + i).load<P>();
        accumulate(sum, P::load(x + i), P::all(factor_hi));
        (y + i).store(Wide<P>{sum.hi, mul_add(P::load(x + i), P::all(factor_lo), sum.lo)});
      }
    }
  };

  [[nodiscard]] List<double> scaled(const double* features) const {
    List<double> z = problem_.space.scales();
    for (Index j = 0; j < mean_.rows(); ++j) z[j] *= features[j];
    return z;
  }

  [[nodiscard]] Real variance_of(const double* features) const {
    const List<double> row = problem_.centred(features);
    const List<double> z = scaled(row.data());
    const List<double> c = problem_.space.coordinates(z);
    return inside(with_flat(row.data(), c)) + outside_ * problem_.space.outside(z, c);
  }

  /// Makes the mean that of the features as they were given.
  void restore_intercept() {
    if (problem_.origins.empty()) return;
    const Index one = problem_.rows->layout->constant[0];
    mean_.set(one, 0, mean_(one) - mixed_dot(problem_.origins.data(), mean_.col(0), mean_.rows()));
  }

  /// A row of the small problem.
  [[nodiscard]] List<double> with_flat(const double* features, const List<double>& coordinates) const {
    List<double> row(posterior_.size());
    for (Index k = 0; k < problem_.flat.size(); ++k) row[k] = features[problem_.flat[k]];
    std::copy(coordinates.begin(), coordinates.end(), row.begin() + problem_.flat.size());
    return row;
  }

  [[nodiscard]] Real inside(const List<double>& row) const {
    Real sum = 0;
    for (Index k = 0; k < row.size(); ++k)
      sum += square(Real{plain_dot(posterior_.working_root(k).hi, row.data(), k + 1)});
    return variance_ * sum;
  }

  /// Adds coefficients of the small problem, and scaled ones beside them if there are any.
  void add_to_mean(const double* fewer, const List<double>& beside) {
    List<double> w = problem_.space.combination(fewer + problem_.flat.size());
    plain_add(w.data(), 1, beside.data(), beside.size());
    w = scaled(w.data());
    for (Index k = 0; k < problem_.flat.size(); ++k) w[problem_.flat[k]] = fewer[k];
    for (Index j = 0; j < mean_.rows(); ++j) mean_.set(j, 0, mean_(j) + widen(w[j]));
  }

  /// One step toward A w = b, with its residual g from the rows in double-double. For the scaled coefficients,
  /// A^-1 g = V'(that of the small problem) V g + (g - V'V g) / lambda.
  void refine(Real lambda) {
    const WideRows& rows = *problem_.rows;
    const Index size = rows.size();
    WideMatrix exact(size, 1);
    for (Index i = 0; i < rows.count; ++i) {
      const DoubleDouble miss =
          widen(rows.weights[i]) * (widen(rows.y[i]) - mixed_dot(rows.row(i), mean_.col(0), size));
      dispatch<MixedAdd>(exact.col(0), miss.hi.v, miss.lo.v, static_cast<const double*>(rows.row(i)), size);
    }
    List<double> g(rows.stride);
    for (Index j = 0; j < size; ++j) {
      const Real pull = is_finite(problem_.precisions[j]) ? lambda * problem_.precisions[j] * rounded(mean_(j)) : 0;
      g[j] = static_cast<double>(rounded(exact(j)) - pull);
    }
    List<double> beside = scaled(g.data());
    const List<double> c = problem_.space.coordinates(beside);
    const List<double> row = with_flat(g.data(), c);
    List<double> step(row.size());
    for (Index k = 0; k < row.size(); ++k) {
      const double* u = posterior_.working_root(k).hi;
      plain_add(step.data(), plain_dot(u, row.data(), k + 1), u, k + 1);
    }
    // Adding V'(-c / lambda) to g / lambda leaves the part of that outside the row space.
    const auto inverse = static_cast<double>(1 / lambda);
    plain_add(step.data() + problem_.flat.size(), -inverse, c.data(), c.size());
    for (double& entry : beside) entry *= inverse;
    add_to_mean(step.data(), beside);
  }

  Reduction problem_;
  Posterior posterior_;
  Real variance_;
  Real outside_ = 0;  // The variance of a scaled coefficient outside the row space.
  Dense dense_;
  WideMatrix mean_;
};

/// The wide fit under given assumptions, or nothing if they do not allow one.
BAYESLIN_DECL std::optional<Estimate> fit_wide(Where where, const std::shared_ptr<const WideRows>& rows,
                                               const Assumptions& assumed, const Learned& learned = {});

/// The place of the only block of `shape` that is not flat; -1 if there are more, or none.
inline Index only_proper_block(const Penalties& shape) {
  for (Index k = 0; k < shape.blocks().size(); ++k) {
    if (shape.blocks()[k].rank() > 0) return shape.blocks()[k].rank() == shape.rank() ? k : -1;
  }
  return -1;
}

#if BAYESLIN_BODIES

BAYESLIN_DECL Reduction::Reduction(std::shared_ptr<const WideRows> as_given, Reals diagonal)
    : given(std::move(as_given)),
      precisions(std::move(diagonal)),
      origins(far_origins()),
      rows(origins.empty() ? given : given->about(origins)),
      space(rows, scales()) {
  for (Index j = 0; j < precisions.size(); ++j) {
    if (precisions[j] == 0) flat.push_back(j);
  }
  // With no coordinate left, one of zeros keeps the problem in its usual shape.
  const Index size = flat.size() + std::max<Index>(space.rank(), 1);
  features_ = List<double>(rows->count * size);
  for (Index i = 0; i < rows->count; ++i) {
    for (Index k = 0; k < flat.size(); ++k) features_[i * size + k] = rows->row(i)[flat[k]];
    std::copy_n(space.lower(i), space.rank(), &features_[i * size + flat.size()]);
    largest_row =
        std::max<Real>(largest_row, rows->weights[i] * plain_dot(space.lower(i), space.lower(i), space.rank()));
  }
  Layout layout = Layout::unstructured(size);
  for (Index k = 0; k < flat.size(); ++k) {
    if (rows->layout->constant == index_range(flat[k], 1)) layout.constant.push_back(k);
  }
  layout_ = std::make_shared<const Layout>(std::move(layout));
}

BAYESLIN_DECL std::optional<Estimate> WideFit::attach(Where where, Reduction reduction, Estimate reduced, Dense dense) {
  const Penalty& block = reduced.assumptions.prior->blocks()[0];
  const Real lambda = block.held.empty() ? reduced.assumptions.weight * block.precisions.back() : infinity<Real>();
  const Real ratio = is_finite(lambda) ? reduction.largest_row / lambda : 0;  // Error bars lose half its digits.
  const Index size = reduction.rows->size();
  if (ratio > (size < many_features ? 1e6L : 1e12L) && size <= max_features) return std::nullopt;
  if (ratio > 1e22L)
    refuse_value(
        where,
        {"the prior is so wide beside the noise that rounding would show; centre the features, or narrow the prior"});
  const auto fit = share_unseen<WideFit>(std::move(reduction), reduced, std::move(dense));
  const bool averaged = reduced.learned.log_evidence.has_value();
  fit->outside_ = averaged ? reduced.learned.variances[0] : is_finite(lambda) ? reduced.noise.variance / lambda : 0;
  const bool as_good_as_qr = fit->problem_.space.is_well_conditioned() && fit->problem_.flat.empty();
  if (!averaged && !as_good_as_qr && is_finite(lambda) && ratio <= 1e12L) fit->refine(lambda);
  fit->restore_intercept();
  reduced.wide = fit;
  return reduced;
}

BAYESLIN_DECL std::optional<Estimate> fit_wide(Where where, const std::shared_ptr<const WideRows>& rows,
                                               const Assumptions& assumed, const Learned& learned) {
  std::optional<Reals> diagonal = Reduction::diagonal_of(assumed.prior.get(), *rows);
  if (!diagonal) return std::nullopt;
  Reduction reduction(rows, std::move(*diagonal));
  Assumptions fewer = assumed;
  fewer.prior = reduction.prior(where);
  std::optional<Solution> solution;
  reduction.read(where,
                 [&](const Rows& small_rows) { solution = solve_refined(small_rows, {}, fewer.weighted_prior()); });
  if (!solution) solution = solve(where, reduction.sums(where), fewer.weighted_prior(), Attempt::exact);
  if (!*solution) return std::nullopt;
  Estimate reduced(Posterior(std::move(*solution)), fewer);
  reduced.learned = learned;
  return WideFit::attach(where, std::move(reduction), std::move(reduced), WideFit::under(assumed, learned));
}

#endif

}  // namespace bayeslin::detail
