// The textbook formulas with 50 digits, which leave 26 at the library's rank limit. No code is shared with the library.
#include <algorithm>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <limits>

#include "sweep.hpp"

namespace sweep {
namespace {

using Big = boost::multiprecision::cpp_bin_float_50;

constexpr Real two_pi = 2 * EIGEN_PI;

/// A matrix, or with one column a vector, that starts as zeros.
class Table {
 public:
  explicit Table(Index rows, Index cols = 1) : cols_(cols), values_(static_cast<std::size_t>(rows * cols)) {}
  Big& operator()(Index i, Index j = 0) { return values_[static_cast<std::size_t>(i * cols_ + j)]; }
  const Big& operator()(Index i, Index j = 0) const { return values_[static_cast<std::size_t>(i * cols_ + j)]; }

 private:
  Index cols_;
  std::vector<Big> values_;
};

Real rounded(const Big& value) { return value.convert_to<Real>(); }

/// One step of `factor`.
void eliminate(Table& a, Index k, Index rows) {
  for (Index i = rows - 1; i > k; --i) {
    if (a(i, k).is_zero()) continue;
    const Big multiple = a(i, k) / a(k, k);
    for (Index j = k + 1; j <= i; ++j) a(i, j) -= multiple * a(j, k);
    a(i, k) = multiple;
  }
}

/// Turns the lower triangle of A into the first `size` columns of L, with A = L D L' and D on the diagonal.
/// What is left of the other rows is their Schur complement. False if a pivot is not positive.
bool factor(Table& a, Index size, Index rows) {
  for (Index k = 0; k < size; ++k) {
    if (a(k, k) <= 0) return false;
    eliminate(a, k, rows);
  }
  return true;
}

/// The logarithm of the product of the positive eigenvalues of Q, with 2 pi for each of the others.
///
/// With Q = L D L', where L keeps only the columns of positive pivots, that product is det D det L'L.
Real log_prior_determinant(const RealMatrix& precision) {
  const Index size = precision.rows();
  Table q(size, size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) q(i, j) = precision(i, j);
  }
  Real sum = 0;
  std::vector<Index> kept;
  bool flat_along_axes = true;  // Then det L'L is 1.
  for (Index k = 0; k < size; ++k) {
    const Real pivot = rounded(q(k, k));
    if (pivot <= 1e-30L * precision(k, k)) {
      sum += std::log(two_pi);
      flat_along_axes = flat_along_axes && precision(k, k) == 0;
      continue;
    }
    sum += std::log(pivot);
    kept.push_back(k);
    eliminate(q, k, size);
    q(k, k) = 1;
  }
  if (flat_along_axes) return sum;

  const auto rank = static_cast<Index>(kept.size());
  Table products(rank, rank);
  for (Index a = 0; a < rank; ++a) {
    for (Index b = 0; b <= a; ++b) {
      const Index later = kept[static_cast<std::size_t>(a)];
      const Index earlier = kept[static_cast<std::size_t>(b)];
      for (Index i = later; i < size; ++i) products(a, b) += q(i, later) * q(i, earlier);
    }
  }
  factor(products, rank, rank);
  for (Index a = 0; a < rank; ++a) sum += std::log(rounded(products(a, a)));
  return sum;
}

class Oracle {
 public:
  Oracle(const Problem& problem, double origin)
      : p_(problem), size_(problem.size), origin_(origin), a_(size_ + 1, size_ + 1), plain_(size_, size_) {
    // (x - x0)^k = sum_j plain(j, k) x^j
    plain_(0, 0) = 1;
    for (Index k = 1; k < size_; ++k) {
      for (Index j = 0; j <= k; ++j)
        plain_(j, k) = (j > 0 ? plain_(j - 1, k - 1) : Big(0)) - origin_ * plain_(j, k - 1);
    }
    add_rows();
  }

  Real log_evidence(const Scales& scales) && {
    add_prior(scales);
    return factor(a_, size_, size_ + 1) ? factored_evidence(scales) : -std::numeric_limits<Real>::infinity();
  }

  Truth solve() && {
    const Scales scales{p_.noise_variance, p_.precision};
    if (p_.prior != Prior::none) add_prior(scales);
    Reals& diagonal = truth_.diagonal;
    for (Index j = 0; j <= size_; ++j) diagonal(j) += rounded(a_(j, j));
    if (!factor(a_, size_, size_ + 1)) {
      truth_.kappa = std::numeric_limits<Real>::infinity();
      return truth_;
    }
    truth_.misfit = std::max(rounded(a_(size_, size_)), Real{0});
    truth_.total = diagonal(size_);
    for (Reals* values : {&truth_.coefficients, &truth_.inverse_diagonal, &truth_.working_coefficients,
                          &truth_.working_inverse_diagonal})
      values->resize(size_);
    for (Index j = 0; j < size_; ++j) {
      Table axis(size_);
      axis(j) = 1;
      const auto [coefficient, inverse] = along(axis);
      truth_.coefficients(j) = truth_.working_coefficients(j) = coefficient;
      truth_.inverse_diagonal(j) = truth_.working_inverse_diagonal(j) = inverse;
      truth_.kappa += diagonal(j) * inverse;
      truth_.total += diagonal(j) * coefficient * coefficient;
      if (origin_ == 0) continue;
      for (Index k = 0; k < size_; ++k) axis(k) = plain_(j, k);
      std::tie(truth_.coefficients(j), truth_.inverse_diagonal(j)) = along(axis);
    }
    if (p_.prior != Prior::none) truth_.log_evidence = factored_evidence(scales);
    predict();
    return truth_;
  }

 private:
  /// With room for the target after them. Powers of `x` are taken afresh, as the library keeps 32 digits of them.
  [[nodiscard]] Table widened(const Features& row, double x) const {
    Table phi(size_ + 1);
    for (Index j = 0; j < size_; ++j)
      phi(j) = p_.basis == Basis::polynomial && j > 0 ? phi(j - 1) * (Big(x) - origin_) : Big(row.values(j));
    return phi;
  }

  void add_rows() {
    const auto copies = static_cast<Real>(p_.copies);
    Table sums(size_);
    Big weight_sum = 0;
    truth_.feature_peaks = truth_.size_norms = truth_.slope_norms = Reals::Zero(size_);
    truth_.diagonal.setZero(size_ + 1);
    for (Index i = 0; i < p_.x.rows() / p_.copies; ++i) {
      const Real weight = p_.weights.size() > 0 ? p_.weights(i) : 1;
      if (weight == 0) continue;
      const Features row = features_of(p_, p_.x.row(i), origin_);
      truth_.log_weight_size += copies * std::abs(std::log(weight));
      if (i < p_.removed) {
        truth_.diagonal.head(size_) += weight * row.values.cwiseAbs2();
        truth_.diagonal(size_) += weight * p_.y(i) * p_.y(i);
        continue;
      }
      truth_.count += copies;
      truth_.size_norms += copies * weight * row.sizes.cwiseAbs2();
      truth_.slope_norms += copies * weight * row.slopes.cwiseAbs2();
      log_weight_sum_ += copies * std::log(weight);
      const Big all_copies = Big(weight) * p_.copies;
      weight_sum += all_copies;
      Table z = widened(row, p_.x(i, 0));
      if (p_.constant_feature >= 0) z(p_.constant_feature) = p_.constant;
      z(size_) = p_.y(i);
      for (Index j = 0; j <= size_; ++j) {
        if (z(j).is_zero()) continue;
        const Big weighted = all_copies * z(j);
        for (Index k = 0; k <= j; ++k) a_(j, k) += weighted * z(k);
        if (j == size_) continue;
        sums(j) += weighted;
        truth_.feature_peaks(j) = std::max(truth_.feature_peaks(j), std::abs(rounded(z(j))) * std::sqrt(weight));
      }
    }
    truth_.removed_norms = truth_.diagonal.head(size_).cwiseSqrt();
    truth_.size_norms = truth_.size_norms.cwiseSqrt();
    truth_.slope_norms = truth_.slope_norms.cwiseSqrt();
    spreads_ = truth_.norms = Reals::Zero(size_);
    for (Index j = 0; j < size_ && weight_sum > 0; ++j) {
      centre_(j) = sums(j) / weight_sum;
      spreads_(j) = std::sqrt(std::abs(rounded(a_(j, j) / weight_sum - centre_(j) * centre_(j))));
      truth_.norms(j) = std::sqrt(rounded(a_(j, j)));
    }
    truth_.centred_norms = spreads_ * std::sqrt(rounded(weight_sum));
  }

  /// A += s2 M' Q M, with M = [plain, mean].
  void add_prior(const Scales& scales) {
    Table m(size_, size_ + 1);
    Table qm(size_, size_ + 1);
    const Big s2 = scales.noise_variance;
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) m(i, j) = plain_(i, j);
      m(i, size_) = p_.prior_mean(i);
    }
    for (Index k = 0; k < size_; ++k) {
      for (Index j = k; j <= size_; ++j) {
        for (Index i = 0; i < size_ && !m(k, j).is_zero(); ++i) {
          if (scales.precision(i, k) != 0) qm(i, j) += s2 * scales.precision(i, k) * m(k, j);
        }
      }
    }
    for (Index k = 0; k < size_; ++k) {
      for (Index i = k; i <= size_; ++i) {
        for (Index j = 0; j <= i && !m(k, i).is_zero(); ++j) a_(i, j) += m(k, i) * qm(k, j);
      }
    }
  }

  /// v'c and v' A^-1 v
  [[nodiscard]] std::pair<Real, Real> along(Table v) const {
    Big value = 0;
    Big variance = 0;
    for (Index k = 0; k < size_; ++k) {
      if (v(k).is_zero()) continue;
      for (Index i = k + 1; i < size_; ++i) v(i) -= a_(i, k) * v(k);
      value += a_(size_, k) * v(k);
      variance += v(k) * v(k) / a_(k, k);
    }
    return {rounded(value), rounded(variance)};
  }

  /// The Gaussian integral over the coefficients. The prior's density is 1 along a flat one.
  [[nodiscard]] Real factored_evidence(const Scales& scales) const {
    const Real s2 = scales.noise_variance;
    Real twice = log_weight_sum_ - truth_.count * std::log(two_pi * s2) - rounded(a_(size_, size_)) / s2 +
                 log_prior_determinant(scales.precision);
    for (Index j = 0; j < size_; ++j) twice += std::log(s2 / rounded(a_(j, j)));
    return twice / 2;
  }

  void predict() {
    truth_.means.resize(p_.queries.rows());
    truth_.leverages.resize(p_.queries.rows());
    for (Index i = 0; i < p_.queries.rows(); ++i) {
      const Table phi = widened(features_of(p_, p_.queries.row(i), origin_), p_.queries(i, 0));
      std::tie(truth_.means(i), truth_.leverages(i)) = along(phi);
      Reals& reach = truth_.reaches.emplace_back(size_);
      for (Index j = 0; j < size_; ++j) {
        reach(j) = std::abs(rounded(phi(j) - centre_(j))) + 4 * spreads_(j);
        if (p_.basis == Basis::polynomial && j > 0) reach(j) += std::abs(rounded(phi(j)));
      }
    }
  }

  const Problem& p_;
  Index size_;
  double origin_;
  Table a_;      // The lower triangle of the sums of [features, y], and then its factor.
  Table plain_;  // From working coefficients to those of the basis.
  Table centre_{size_};
  Reals spreads_;
  Real log_weight_sum_ = 0;
  Truth truth_;
};

}  // namespace

Truth ask_oracle(const Problem& problem, double origin) { return Oracle(problem, origin).solve(); }

std::vector<Real> log_evidences(const Problem& problem, const std::vector<Scales>& scales) {
  const Oracle summed(problem, 0);
  std::vector<Real> values;
  for (const Scales& one : scales) values.push_back(Oracle(summed).log_evidence(one));
  return values;
}

}  // namespace sweep
