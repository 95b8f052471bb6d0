// Tests of whether residuals are what the model says: independent, even, Gaussian and free of any trend.
//
// Under the model the scaled residuals e have the covariance s2 M, where M = I - Z Z' and Z has the rows z of
// residuals.hpp. Each test allows for M, so it holds its level with few rows too.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/special/standard_f.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// What a test found. One that the rows are too few for has the p-value 1.
struct Tested {
  Real statistic = 0;
  Real p_value = 1;
  Index place = -1;   // The row, or the input; -1 stands for the fitted values.
  Index groups = -1;  // The column of the labels within which it was made.
};

/// For a fit of this `Scalar`.
template <class Scalar>
class ResidualTests {
  using M = Matrix<DoubleFor<Scalar>>;

 public:
  Real effective_parameters = 0;  // The sum of the leverages.
  Real dof = 0;                   // The rows less that.
  Real residual_sum = 0;
  Tested serial;     // The correlation of neighbouring residuals.
  Tested uneven{1};  // The noise's spread where it is high along an input, over where it is low.
  Tested outlier;    // The largest studentised residual.
  Tested tails;      // The excess kurtosis.
  Tested curve;      // The share of RSS that a curve in one input explains.

  ResidualTests(const Residuals& residuals, const Estimate& estimate, const Rows& given)
      : residuals_(residuals),
        mixing_(given.mixing),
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
    choose_covariates(estimate, (std::min)(given.inputs, most_inputs));
    find_ranges();
    residuals.read([this](RowReader& reader, const WideMatrix& out, Index first) { add_block(reader, out, first); });
    test_serial();
    for (const Covariate& covariate : covariates_) {
      covariate.is_category ? test_levels(covariate) : test_spread(covariate);
      if (!covariate.is_category) test_curve(covariate);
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
  static constexpr Index most_exact = 128;
  static constexpr Index sketch_size = 8;
  static constexpr Index degree = 8;  // Of the curves that are tried.

  /// The fitted values or an input, mapped to [-1, 1], with the sums that its tests need.
  struct Covariate {
    Index place;
    bool is_category = false;
    double lower = infinity<double>();
    double upper = -infinity<double>();
    bool finite = true;
    M curves = M::Zero(degree + 2, degree + 2);  // Of the weighted Chebyshev polynomials T_0 to T_degree, and then e.
    M with_z{};                                  // Of those polynomials with Z.
    M spreads = M::Zero(4, 4);                   // Of T_0 to T_2, and then |r|^(2/3) for the standardised residuals r.
    std::map<double, std::array<double, 3>>
        levels{};             // For a category, the same in each level: of 1, that and its square.
    List<double> whitened{};  // The polynomials of every row, if the rows are mixed.

    /// T_0 to T_degree at `value`.
    void polynomials(double value, double* out) const {
      out[0] = 1;
      out[1] = static_cast<double>(2 * (Real{value} - lower) / (Real{upper} - lower) - 1);
      for (Index k = 2; k <= degree; ++k) out[k] = 2 * out[1] * out[k - 1] - out[k - 2];
    }
  };

  /// The fitted values are those of the curve itself, and not their whitened form, which depends on the origin of y.
  [[nodiscard]] const double* values_of(const Covariate& covariate, RowReader& reader, const WideMatrix& out) const {
    if (covariate.place >= 0) return reader.input(covariate.place);
    return mixing_ != nullptr ? reader.input(mixing_->inputs.size() - 1) : out.col(fitted_column).hi;
  }

  /// The numbers of a label mean nothing, so those of groups are left out, and a category is tested by its levels.
  void choose_covariates(const Estimate& estimate, Index inputs) {
    const auto holds = [](const List<Index>& columns, Index k) {
      return std::count(columns.begin(), columns.end(), k) > 0;
    };
    const LearnedNoise* noise = estimate.learned_noise.get();
    for (Index k = -1; k < inputs; ++k) {
      if (noise != nullptr && holds(noise->labels, k)) continue;
      covariates_.push_back(
          {k, holds(estimate.posterior.layout().categories, k) || (noise != nullptr && holds(noise->categories, k))});
    }
  }

  void find_ranges() {
    residuals_.read(
        [this](RowReader& reader, const WideMatrix& out, Index /*first*/) {
          for (Covariate& covariate : covariates_) {
            const double* values = values_of(covariate, reader, out);
            for (Index i = 0; i < reader.block().rows(); ++i) {
              covariate.finite = covariate.finite && is_finite(values[i]);
              covariate.lower = (std::min)(covariate.lower, values[i]);
              covariate.upper = (std::max)(covariate.upper, values[i]);
            }
          }
        },
        false);
    const auto useless = [](const Covariate& c) {
      return !c.finite || c.upper == c.lower ||
             (!c.is_category &&
              only_rounding(square(Real{c.upper} - c.lower), square(Real{c.upper}), 1e3L * epsilon<double>));
    };
    covariates_.erase(std::remove_if(covariates_.begin(), covariates_.end(), useless), covariates_.end());
    for (Covariate& covariate : covariates_) {
      covariate.with_z.setZero(size_, degree + 1);
      if (mixing_ == nullptr || covariate.is_category) continue;
      const List<double>& values = covariate.place < 0 ? mixing_->inputs.back() : mixing_->inputs[covariate.place];
      covariate.whitened =
          mixing_->whitened(degree + 1, [&](Index i, double* out) { covariate.polynomials(values[i], out); });
    }
    neighbours_.setZero(size_, size_ > most_exact ? sketch_size : size_);
    last_.setZero(2, size_);
    for (const Residual& row : rows_) largest_root_ = (std::max)(largest_root_, row.root_weight);
  }

  void add_block(RowReader& reader, const WideMatrix& out, Index first) {
    const Index count = reader.block().rows();
    M z(count + 2, size_);  // After the last two rows of the block before.
    z.topRows(2) = last_;
    for (Index k = 0; k < size_; ++k) z.col(k).tail(count) = Vector<double>::Map(out.col(z_columns + k).hi, count);
    last_ = z.bottomRows(2);
    const auto now = z.bottomRows(count);
    const auto before = z.middleRows(1, count);
    const Index skipped = first == 0 ? 1 : 0;
    M sketch = M::Zero(count + 1, neighbours_.cols());
    for (Index k = 0; k < size_; ++k) {
      neighbour_trace_ += now.col(k).dot(before.col(k));
      neighbour_norm_ += (z.col(k).segment(skipped, count - skipped) + now.col(k).tail(count - skipped)).squaredNorm();
      sketch.col(k % sketch.cols()) += (Fingerprint(1).with(k).bits() % 2 == 0 ? 1.0 : -1.0) * z.col(k).tail(count + 1);
    }
    // Each row meets the sketches of the rows on either side of it, and each covariate's polynomials.
    M partners = M::Zero(count + 1, sketch.cols() + (degree + 1) * static_cast<Index>(covariates_.size()));
    partners.topLeftCorner(count, sketch.cols()) = sketch.bottomRows(count);
    partners.bottomLeftCorner(count, sketch.cols()) += sketch.topRows(count);
    Index width = sketch.cols();

    M curves(count, degree + 2);
    M spreads(count, 4);
    for (Index i = 0; i < count; ++i) {
      curves(i, degree + 1) = static_cast<double>(rows_[first + i].scaled / std::sqrt(variance_));
      spreads(i, 3) = std::cbrt(static_cast<double>(square(standardized(rows_[first + i]))));
    }
    for (Covariate& covariate : covariates_) {
      const double* values = values_of(covariate, reader, out);
      for (Index i = 0; i < count; ++i) {
        const double counts = residuals_.is_indispensable(rows_[first + i]) ? 0 : 1;
        if (covariate.is_category) {
          auto& [number, sum, squares] = covariate.levels[values[i]];
          number += counts;
          sum += spreads(i, 3);
          squares += square(spreads(i, 3));
          continue;
        }
        std::array<double, degree + 1> powers{};
        covariate.polynomials(values[i], powers.data());
        const auto root = static_cast<double>(rows_[first + i].root_weight / largest_root_);
        for (Index k = 0; k <= degree; ++k)
          curves(i, k) =
              mixing_ != nullptr ? covariate.whitened[(first + i) * (degree + 1) + k] : root * powers.data()[k];
        for (Index k = 0; k < 3; ++k) spreads(i, k) = counts * powers.data()[k];
      }
      if (covariate.is_category) continue;
      covariate.curves += products(curves, curves);
      partners.block(1, std::exchange(width, width + degree + 1), count, degree + 1) = curves.leftCols(degree + 1);
      covariate.spreads += products(spreads, spreads);
    }
    const M sums = z.bottomRows(count + 1).transpose() * partners.leftCols(width);
    neighbours_ += sums.leftCols(width = sketch.cols());
    for (Covariate& covariate : covariates_) {
      if (!covariate.is_category)
        covariate.with_z += sums.middleCols(std::exchange(width, width + degree + 1), degree + 1);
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
  void consider(Tested& best, Tested found) const {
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
    const Real mean = -neighbour_trace_ / dof;
    const Real trace = static_cast<Real>(rows_.size() - 1) / 2 - (neighbour_norm_ + last_.row(0).squaredNorm()) / 2 +
                       neighbours_.squaredNorm() / 4;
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
    judge_spread(covariate, {count, mean, total - sums(3, 3), sums(3, 3), terms});
  }

  /// The same of its mean in each level of a category. The residuals of a few rows share too much to be counted.
  void test_levels(const Covariate& covariate) {
    Analysis found{0, 0, 0, 0, -1};
    for (const auto& [label, sums] : covariate.levels) {
      const auto [count, sum, squares] = sums;
      if (count < 5) continue;
      found = {found.count + count, found.mean + sum, found.explained + sum * sum / count,
               found.left + squares - sum * sum / count, found.terms + 1};
    }
    if (found.terms < 1) return;
    found.mean /= found.count;
    found.explained = (std::max)(found.explained - found.count * square(found.mean), 0.0);
    judge_spread(covariate, found);
  }

  /// An analysis of variance.
  struct Analysis {
    double count;
    double mean;
    double explained;
    double left;
    Real terms;
  };

  void judge_spread(const Covariate& covariate, const Analysis& found) {
    const Real rest = std::min<Real>(found.count - 1 - found.terms, dof - found.terms);
    if (found.terms == 0 || rest < 3 || found.left <= 0) return;
    // The noise's spread one standard deviation above its mean, over its spread one below.
    const double swing = (std::min)(std::sqrt(found.explained / found.count) / found.mean, 0.9);
    const Real f = found.explained / found.terms / (found.left / (found.count - 1 - found.terms));
    consider(uneven, {std::pow((1 + swing) / (1 - swing), 1.5), f_tail(f, found.terms, rest), covariate.place});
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
  const Mixing* mixing_;
  const List<Residual>& rows_;
  Index size_;
  bool penalised_;
  Real variance_ = 0;  // The estimate of s2; 0 if the fit is exact, and then nothing is tested.
  Real misfit_dof_ = 0;
  Real largest_root_ = 0;
  List<Covariate> covariates_;
  /// The sum of z_i z_(i-1)' and its transpose, of which only the norm is needed. So its columns have random signs, and
  /// beyond `most_exact` they are added up into a few, which keeps that norm on average.
  M neighbours_;
  Real neighbour_trace_ = 0;  // The sum of z_i . z_(i-1).
  M last_;                    // The last two z.
  Real neighbour_norm_ = 0;   // That of |z_(i-1) + z_(i+1)|^2, for each i before the last row so far.
};

}  // namespace bayeslin::detail
