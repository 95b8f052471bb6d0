// The textbook formulas with 50 digits, which leave 26 at the library's rank limit. No code is shared with the library.
#include <algorithm>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <cmath>
#include <limits>

#include "sweep.hpp"

namespace sweep {
namespace {

using Big = boost::multiprecision::cpp_bin_float_50;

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

/// Turns the lower triangle of A into the first `size` columns of L, with A = L D L' and D on the diagonal.
/// What is left of the other rows is their Schur complement. False if a pivot is not positive.
bool factor(Table& a, Index size, Index rows) {
  for (Index k = 0; k < size; ++k) {
    if (a(k, k) <= 0) return false;
    for (Index i = rows - 1; i > k; --i) {
      const Big multiple = a(i, k) / a(k, k);
      for (Index j = k + 1; j <= i; ++j) a(i, j) -= multiple * a(j, k);
      a(i, k) = multiple;
    }
  }
  return true;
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
  }

  Truth solve() && {
    add_rows();
    if (p_.prior != Prior::none) add_prior();
    Table diagonal(size_ + 1);
    for (Index j = 0; j <= size_; ++j) diagonal(j) = a_(j, j);
    if (!factor(a_, size_, size_ + 1)) {
      truth_.kappa = std::numeric_limits<Real>::infinity();
      return truth_;
    }
    truth_.misfit = std::max(rounded(a_(size_, size_)), Real{0});
    truth_.total = rounded(diagonal(size_));
    for (Reals* values : {&truth_.coefficients, &truth_.inverse_diagonal, &truth_.working_coefficients,
                          &truth_.working_inverse_diagonal})
      values->resize(size_);
    for (Index j = 0; j < size_; ++j) {
      Table axis(size_);
      axis(j) = 1;
      const auto [coefficient, inverse] = along(axis);
      truth_.coefficients(j) = truth_.working_coefficients(j) = coefficient;
      truth_.inverse_diagonal(j) = truth_.working_inverse_diagonal(j) = inverse;
      truth_.kappa += rounded(diagonal(j)) * inverse;
      truth_.total += rounded(diagonal(j)) * coefficient * coefficient;
      if (origin_ == 0) continue;
      for (Index k = 0; k < size_; ++k) axis(k) = plain_(j, k);
      std::tie(truth_.coefficients(j), truth_.inverse_diagonal(j)) = along(axis);
    }
    if (p_.prior != Prior::none) find_evidence();
    predict();
    return truth_;
  }

 private:
  /// With room for the target after them.
  [[nodiscard]] Table features(const Eigen::MatrixXd& x, Index i) const {
    Table phi(size_ + 1);
    for (Index j = 0; j < size_; ++j) {
      if (p_.basis == Basis::linear) {
        phi(j) = x(i, j);
      } else if (j == 0) {
        phi(j) = 1;
      } else {
        phi(j) = p_.basis == Basis::intercept ? Big(x(i, j - 1)) : phi(j - 1) * (x(i, 0) - origin_);
      }
    }
    return phi;
  }

  void add_rows() {
    const auto copies = static_cast<Real>(p_.copies);
    Table sums(size_);
    Big weight_sum = 0;
    truth_.feature_peaks.setZero(size_);
    for (Index i = 0; i < p_.x.rows() / p_.copies; ++i) {
      const Real weight = p_.weights.size() > 0 ? p_.weights(i) : 1;
      if (weight == 0) continue;
      truth_.count += copies;
      truth_.log_weight_size += copies * std::abs(std::log(weight));
      log_weight_sum_ += copies * std::log(weight);
      const Big all_copies = Big(weight) * p_.copies;
      weight_sum += all_copies;
      Table z = features(p_.x, i);
      z(size_) = p_.y(i);
      for (Index j = 0; j <= size_; ++j) {
        const Big weighted = all_copies * z(j);
        for (Index k = 0; k <= j; ++k) a_(j, k) += weighted * z(k);
        if (j == size_) continue;
        sums(j) += weighted;
        truth_.feature_peaks(j) = std::max(truth_.feature_peaks(j), std::abs(rounded(z(j))) * std::sqrt(weight));
      }
    }
    spreads_.setZero(size_);
    for (Index j = 0; j < size_ && weight_sum > 0; ++j) {
      centre_(j) = sums(j) / weight_sum;
      spreads_(j) = std::sqrt(std::abs(rounded(a_(j, j) / weight_sum - centre_(j) * centre_(j))));
    }
  }

  /// A += s2 M' Q M, with M = [plain, mean].
  void add_prior() {
    Table m(size_, size_ + 1);
    Table qm(size_, size_ + 1);
    const Big s2 = p_.noise_variance;
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) m(i, j) = plain_(i, j);
      m(i, size_) = p_.prior_mean(i);
    }
    for (Index k = 0; k < size_; ++k) {
      for (Index j = k; j <= size_; ++j) {
        for (Index i = 0; i < size_ && !m(k, j).is_zero(); ++i) qm(i, j) += s2 * p_.precision(i, k) * m(k, j);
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
  void find_evidence() {
    const Real two_pi = 2 * std::acos(Real{-1});
    Table q(size_, size_);
    for (Index i = 0; i < size_; ++i) {
      for (Index j = 0; j <= i; ++j) q(i, j) = p_.precision(i, j);
      if (p_.precision(i, i) == 0) q(i, i) = two_pi;
    }
    factor(q, size_, size_);
    Real twice =
        log_weight_sum_ - truth_.count * std::log(two_pi * p_.noise_variance) - truth_.misfit / p_.noise_variance;
    for (Index j = 0; j < size_; ++j) twice += std::log(rounded(q(j, j) / a_(j, j)) * p_.noise_variance);
    truth_.log_evidence = twice / 2;
  }

  void predict() {
    truth_.means.resize(p_.queries.rows());
    truth_.leverages.resize(p_.queries.rows());
    for (Index i = 0; i < p_.queries.rows(); ++i) {
      const Table phi = features(p_.queries, i);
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
  Big origin_;
  Table a_;      // The lower triangle of the sums of [features, y], and then its factor.
  Table plain_;  // From working coefficients to those of the basis.
  Table centre_{size_};
  Reals spreads_;
  Real log_weight_sum_ = 0;
  Truth truth_;
};

}  // namespace

Truth ask_oracle(const Problem& problem, double origin) { return Oracle(problem, origin).solve(); }

}  // namespace sweep
