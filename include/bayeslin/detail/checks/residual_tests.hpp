// Tests of whether residuals are what the model says: independent, even, Gaussian and free of any trend.
//
// Under the model the scaled residuals e have the covariance s2 M, where M = I - Z Z' and Z has the rows z of
// residuals.hpp. Each test allows for M, so it holds its level with few rows too.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/special/standard_f.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// What a test found. One that the rows are too few for has the p-value 1.
struct Finding {
  Real statistic = 0;
  Real p_value = 1;
  Index place = -1;  // The row, or the input; -1 stands for the fitted values.
};

/// For a fit of this `Scalar`.
template <class Scalar>
class ResidualTests {
  using M = Matrix<DoubleFor<Scalar>>;

 public:
  Real effective_parameters = 0;  // The sum of the leverages.
  Real dof = 0;                   // The rows less that.
  Real residual_sum = 0;
  Finding serial;   // The correlation of neighbouring residuals.
  Finding uneven;   // The ratio of the noise's largest spread to its least, over the range of an input.
  Finding outlier;  // The largest studentised residual.
  Finding tails;    // The excess kurtosis.
  Finding curve;    // The share of RSS that a curve in one input explains.

  ResidualTests(const Residuals& residuals, const Estimate& estimate, Index inputs)
      : residuals_(residuals),
        rows_(residuals.rows()),
        size_(estimate.posterior.size()),
        penalised_(estimate.flat() < size_) {
    for (const Residual& row : rows_) {
      dof += row.slack;
      residual_sum += square(row.scaled);
    }
    effective_parameters = static_cast<Real>(rows_.size()) - dof;
    if (dof < least_dof || estimate.central.residual_sum() == 0) return;
    // Under a prior it is the misfit, e'M^-1 e, that the tests divide up. It has more degrees of freedom than RSS.
    const Real misfit = (std::max)(estimate.central.misfit(), residual_sum);
    misfit_dof_ = (std::min)(dof * misfit / residual_sum, (std::max)(dof, estimate.free_rows()));
    variance_ = misfit / misfit_dof_;
    if (dof < 3) return;
    test_sizes();
    find_ranges((std::min)(inputs, most_inputs));
    residuals.read([this](RowReader& reader, const WideMatrix& out, Index first) { add_block(reader, out, first); });
    test_serial();
    for (const Covariate& covariate : covariates_) {
      test_spread(covariate);
      test_curve(covariate);
    }
  }

  /// e over its standard deviation. It is 0 where that is.
  [[nodiscard]] Real standardized(const Residual& row) const {
    return variance_ == 0 || residuals_.is_indispensable(row) ? 0 : row.scaled / std::sqrt(variance_ * row.slack);
  }

  /// The same with the noise estimated from the other rows: a Student-t.
  [[nodiscard]] Real studentized(const Residual& row) const {
    const Real r = standardized(row);
    const Real n = misfit_dof_;
    return n < 1 + least_dof ? 0 : r * std::sqrt((n - 1) / (std::max)(n - r * r, n * epsilon<Real>));
  }

 private:
  static constexpr Real least_dof = 1e-6L;
  static constexpr Index most_inputs = 64;
  static constexpr Index degree = 8;  // Of the curves that are tried.

  /// The fitted values or an input, mapped to [-1, 1], with the sums that its tests need.
  struct Covariate {
    Index place;
    double lower = infinity<double>();
    double upper = -infinity<double>();
    bool finite = true;
    M curves = M::Zero(degree + 2, degree + 2);  // Of the weighted Chebyshev polynomials T_0 to T_degree, and then e.
    M with_z{};                                  // Of those polynomials with Z.
    M spreads = M::Zero(4, 4);                   // Of T_0 to T_2, and then |r|^(2/3) for the standardised residuals r.
  };

  static const double* values_of(const Covariate& covariate, RowReader& reader, const WideMatrix& out) {
    return covariate.place < 0 ? out.col(fitted_column).hi : reader.input(covariate.place);
  }

  void find_ranges(Index inputs) {
    for (Index k = -1; k < inputs; ++k) covariates_.push_back({k});
    residuals_.read([this](RowReader& reader, const WideMatrix& out, Index /*first*/) {
      for (Covariate& covariate : covariates_) {
        const double* values = values_of(covariate, reader, out);
        for (Index i = 0; i < reader.block().rows(); ++i) {
          covariate.finite = covariate.finite && is_finite(values[i]);
          covariate.lower = (std::min)(covariate.lower, values[i]);
          covariate.upper = (std::max)(covariate.upper, values[i]);
        }
      }
    });
    const auto useless = [](const Covariate& c) {
      return !c.finite || only_rounding(square(Real{c.upper} - c.lower), square(Real{c.upper}), 1e3L * epsilon<double>);
    };
    covariates_.erase(std::remove_if(covariates_.begin(), covariates_.end(), useless), covariates_.end());
    for (Covariate& covariate : covariates_) covariate.with_z.setZero(size_, degree + 1);
    neighbours_.setZero(size_, size_);
    last_.setZero(2, size_);
    for (const Residual& row : rows_) largest_root_ = (std::max)(largest_root_, row.root_weight);
  }

  void add_block(RowReader& reader, const WideMatrix& out, Index first) {
    const Index count = reader.block().rows();
    M z(count + 2, size_);  // After the last two rows of the block before.
    for (Index k = 0; k < size_; ++k) {
      for (Index i = 0; i < count + 2; ++i) z(i, k) = i < 2 ? last_(i, k) : out.col(z_columns + k).hi[i - 2];
    }
    const M now = z.bottomRows(count);
    neighbours_ += products(now, z.middleRows(1, count));
    last_ = z.bottomRows(2);
    // |z_(i-1) + z_(i+1)|^2, for each i before the last row so far.
    for (Index i = first == 0 ? 1 : 0; i < count; ++i) neighbour_norm_ += (z.row(i) + z.row(i + 2)).squaredNorm();

    M curves(count, degree + 2);
    M spreads(count, 4);
    for (Index i = 0; i < count; ++i) {
      curves(i, degree + 1) = static_cast<double>(rows_[first + i].scaled / std::sqrt(variance_));
      spreads(i, 3) = std::cbrt(static_cast<double>(square(standardized(rows_[first + i]))));
    }
    for (Covariate& covariate : covariates_) {
      const double* values = values_of(covariate, reader, out);
      for (Index i = 0; i < count; ++i) {
        const auto t = static_cast<double>(
            2 * (Real{values[i]} - covariate.lower) / (Real{covariate.upper} - covariate.lower) - 1);
        const double counts = residuals_.is_indispensable(rows_[first + i]) ? 0 : 1;
        curves(i, 0) = static_cast<double>(rows_[first + i].root_weight / largest_root_);
        curves(i, 1) = curves(i, 0) * t;
        for (Index k = 2; k <= degree; ++k) curves(i, k) = 2 * t * curves(i, k - 1) - curves(i, k - 2);
        spreads(i, 0) = counts;
        spreads(i, 1) = counts * t;
        spreads(i, 2) = counts * (2 * t * t - 1);
      }
      covariate.curves += products(curves, curves);
      covariate.with_z += products(now, curves.leftCols(degree + 1));
      covariate.spreads += products(spreads, spreads);
    }
  }

  static M products(const M& a, const M& b) { return a.transpose() * b; }

  /// Takes column k of a matrix of sums of products out of all the later ones.
  static void eliminate(M& sums, Index k) {
    for (Index j = k + 1; j < sums.cols(); ++j) {
      for (Index i = k + 1; i < sums.rows(); ++i) sums(i, j) -= sums(i, k) * sums(k, j) / sums(k, k);
    }
  }

  /// Keeps the most significant of the covariates' findings, with Bonferroni's allowance for their number.
  void consider(Finding& best, Finding found) const {
    found.p_value = std::min<Real>(1, found.p_value * static_cast<Real>(covariates_.size()));
    // An input says more than the fitted values, which with one input may be the same thing.
    if (found.p_value < best.p_value * (best.place < 0 && best.p_value < 1 ? 2 : 1) || found.p_value == 0) best = found;
  }

  /// Bonferroni's test of the largest residual, and the kurtosis test of Anscombe and Glynn (1983).
  void test_sizes() {
    Real count = 0;
    Real second = 0;
    Real fourth = 0;
    for (const Residual& row : rows_) {
      if (residuals_.is_indispensable(row)) continue;
      const Real t = studentized(row);
      if (std::abs(t) > std::abs(outlier.statistic)) outlier = {t, 1, row.index};
      ++count;
      second += square(standardized(row));
      fourth += square(square(standardized(row)));
    }
    outlier.p_value = std::min<Real>(1, 2 * count * t_cdf<Real>(-std::abs(outlier.statistic), misfit_dof_ - 1));
    if (dof < 20) return;
    const Real n = count;
    const Real kurtosis = n * fourth / square(second);
    const Real spread = std::sqrt(24 * n * (n - 2) * (n - 3) / (square(n + 1) * (n + 3) * (n + 5)));
    const Real skew =
        6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) * std::sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)));
    const Real a = 6 + 8 / skew * (2 / skew + std::sqrt(1 + 4 / square(skew)));
    const Real u = 1 + (kurtosis - 3 * (n - 1) / (n + 1)) / spread * std::sqrt(2 / (a - 4));
    const Real z = u > 0 ? (1 - 2 / (9 * a) - std::cbrt((1 - 2 / a) / u)) * std::sqrt(9 * a / 2) : -10;
    tails = {kurtosis - 3, normal_cdf(-z)};
  }

  /// r = e'B e / e'e, where B has 1/2 beside its diagonal. Durbin and Watson (1950) give its moments: the mean is
  /// tr(M B) / dof, and the variance follows from tr(M B M B).
  void test_serial() {
    Real lagged = 0;
    for (Index i = 1; i < rows_.size(); ++i) lagged += rows_[i - 1].scaled * rows_[i].scaled;
    const Real r = lagged / residual_sum;
    const Real mean = -neighbours_.trace() / dof;
    const M both_ways = neighbours_ + neighbours_.transpose();
    const Real trace = static_cast<Real>(rows_.size() - 1) / 2 - (neighbour_norm_ + last_.row(0).squaredNorm()) / 2 +
                       both_ways.squaredNorm() / 4;
    const Real spread = 2 * (trace - dof * mean * mean) / (dof * (dof + 2));
    if (spread > 0) serial = {r, 2 * normal_cdf(-std::abs(r - mean) / std::sqrt(spread))};
  }

  /// An F test of a quadratic through |r|^(2/3), which is nearly Gaussian (Wilson and Hilferty, 1931).
  void test_spread(const Covariate& covariate) {
    M sums = covariate.spreads;
    const double count = sums(0, 0);
    const double mean = sums(0, 3) / count;
    eliminate(sums, 0);
    const double total = sums(3, 3);
    Real terms = 0;
    for (const Index k : {1, 2}) {
      if (sums(k, k) <= 1e-9 * count) continue;
      eliminate(sums, k);
      ++terms;
    }
    const Real rest = std::min<Real>(count - 1 - terms, dof - terms);
    if (terms == 0 || rest < 3 || sums(3, 3) <= 0) return;
    // The noise's spread one standard deviation above the mean of that quadratic, over its spread one below.
    const double swing = (std::min)(std::sqrt((total - sums(3, 3)) / count) / mean, 0.9);
    const Real f = (total - sums(3, 3)) / terms / (sums(3, 3) / (count - 1 - terms));
    consider(uneven, {std::pow((1 + swing) / (1 - swing), 1.5), f_tail(f, terms, rest), covariate.place});
  }

  /// An F test of the two lowest polynomials that the fit leaves out, as in Ramsey's test (1969).
  void test_curve(const Covariate& covariate) {
    M sums = covariate.curves;
    M whole = sums;
    sums.topLeftCorner(degree + 1, degree + 1) -= products(covariate.with_z, covariate.with_z);
    // A smoother leaves a little of every polynomial. That little is its bias, which the error bars allow for.
    const double least_left = penalised_ ? 0.3 : 1e-6;
    Real terms = 0;
    for (Index k = 0; k <= degree && terms < 2; ++k) {
      if (whole(k, k) <= 1e-9 * covariate.curves(0, 0)) continue;
      if (sums(k, k) > least_left * whole(k, k)) {
        eliminate(sums, k);
        ++terms;
      }
      eliminate(whole, k);
    }
    if (terms == 0 || dof - terms < 1) return;
    const Real explained = covariate.curves(degree + 1, degree + 1) - sums(degree + 1, degree + 1);
    const Real left = (std::max)(misfit_dof_ - explained, 1e-12L);
    const Real f = explained / terms / (left / (misfit_dof_ - terms));
    consider(curve, {explained / misfit_dof_, f_tail(f, terms, misfit_dof_ - terms), covariate.place});
  }

  const Residuals& residuals_;
  const List<Residual>& rows_;
  Index size_;
  bool penalised_;
  Real variance_ = 0;  // The estimate of s2; 0 if the fit is exact, and then nothing is tested.
  Real misfit_dof_ = 0;
  Real largest_root_ = 0;
  std::vector<Covariate> covariates_;
  M neighbours_;  // The sum of z_i z_(i-1)'.
  M last_;        // The last two z.
  Real neighbour_norm_ = 0;
};

}  // namespace bayeslin::detail
