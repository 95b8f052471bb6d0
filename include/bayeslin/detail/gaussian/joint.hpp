// The one mechanism of Gaussian algebra. Variables are written as sums over independent standard normal sources.
// Rotating the sources changes no distribution, and can make the first variables depend on the first sources alone:
// that is their marginal. Observing them then fixes those sources, and what remains is the conditional.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/gaussian/root_factories.hpp"
#include "bayeslin/detail/gaussian/state.hpp"

namespace bayeslin::detail {

/// What is known beforehand about the rank of some variables. Only a numerical rank needs a tolerance.
enum class Rank {
  full,       // They are positive definite, however nearly singular.
  exact,      // Every source that is not exactly 0 counts.
  numerical,  // What could be rounding does not count.
};

/// Variable j is mean_j + terms_j . z. Its terms are exact to the rounding of `sizes[j]`, and its mean to that of
/// `levels[j]`: these are what the standard deviation and the mean would have been had nothing cancelled.
template <class Scalar, int Sources, int Variables, class T = AtLeastDouble<Scalar>>
struct Joint {
  ColumnMajor<T, Sources, Variables> terms;
  Vector<T, Variables> mean;
  Vector<T, Variables> sizes;
  Vector<T, Variables> levels;
  Scalar rounding = epsilon<Scalar>;
  Index observed = 0;  // The variables before this one are done with.

  Joint(Index sources, Index variables) {
    terms.setZero(sources, variables);
    mean.setZero(variables);
    sizes.setZero(variables);
    levels.setZero(variables);
  }

  /// For a variable whose terms were written directly.
  void set_mean(Index j, T value) {
    mean[j] = value;
    sizes[j] = static_cast<T>(length_of(column(j), terms.rows()));
  }

  /// Adds `weight` times variable i of g to variable j. The sources of g start at `source`.
  template <int Dim>
  void add(Index j, T weight, const GaussianState<Scalar, Dim>& g, Index i, Index source = 0) {
    if (weight == 0) return;
    const Index first = g.root.first_source(i);
    const Index count = g.root.end_source(i) - first;
    vector_at(column(j) + source + first, count) += weight * vector_at(g.root.terms(i), count).template cast<T>();
    sizes[j] += std::abs(weight) * static_cast<T>(g.root.std_dev(i));
    rounding = (std::max)(rounding, g.root.rounding);
    shift(j, weight * g.mean[i]);
  }

  void shift(Index j, T amount) {
    mean[j] += amount;
    levels[j] += std::abs(amount);
  }

  /// Refuses if rounding has spoilt one of the first n variables, each of which has some variance unless its size is 0.
  void check_resolved(const char* where, Index n) {
    for (Index j = 0; j < n; ++j) {
      const Real std_dev = length_of(column(j), terms.rows());
      const bool negligible = std_dev < noise() * sizes[j];
      if (!is_finite(sizes[j] + levels[j])) continue;  // `leading` says that it is out of range.
      if (!negligible && !lost_to_rounding<Scalar>(std_dev, sizes[j], levels[j] - std::abs(mean[j]))) continue;
      refuse_value(where, {"the variance of row ", j, " is lost to rounding, as terms of size ", sizes[j],
                           " cancel in it; for the curve of a fit call its predict or predict_joint_function, or ",
                           "else use variables that are less correlated, as those of centred inputs are"});
    }
  }

  /// The distribution of the first n variables that are not yet observed. A numerical rank is at least `least_rank`.
  template <int Dim>
  GaussianState<Scalar, Dim> leading(const char* where, Index n, Rank known, Index least_rank = 0) {
    T* const a = column(observed);
    const Index rows = terms.rows();
    const Index carried = terms.cols() - observed - n;
    Vector<Scalar, Dim> centre;
    centre.resize(n);
    for (Index j = 0; j < n; ++j) {
      T& size = sizes[observed + j];
      if (known == Rank::exact) size = static_cast<T>(length_of(a + j * rows, rows));
      centre[j] = static_cast<Scalar>(mean[observed + j]);
      if (is_finite(centre[j]) && is_finite(static_cast<Scalar>(size))) continue;
      refuse_value(where,
                   {Because::out_of_range, "the result is outside the range of the scalar type; rescale the data"});
    }
    if (known != Rank::full) {
      CovarianceRoot<Scalar, Dim> root(Form::semidefinite, n, 0);
      root.order.resize(n);
      const T tolerance = known == Rank::exact ? 0 : noise();
      root.rank =
          triangularize_pivoted(a, rows, n, carried, sizes.data() + observed, tolerance, root.order.data(), least_rank);
      if (root.rank < n) {
        describe_support(root);
        return {std::move(centre), std::move(root)};
      }
    }
    triangularize(a, rows, n, carried);
    return {std::move(centre), RootFactories<Scalar, Dim>::from_triangle(where, a, rows, n)};
  }

  /// The rank of all the variables, to rounding. It rotates the sources.
  Index numerical_rank() {
    Vector<Index, Variables> order;
    order.resize(terms.cols());
    return triangularize_pivoted(terms.data(), terms.rows(), terms.cols(), 0, sizes.data(), noise(), order.data());
  }

  /// Conditions on `values` of the variables whose distribution `seen` has just come from `leading`.
  template <int Dim>
  void observe(const char* where, const char* what, const GaussianState<Scalar, Dim>& seen,
               const Vector<Scalar, Dim>& values) {
    Vector<Real, Dim> z;
    if (!seen.root.definite() && !seen.root.whiten(values, seen.mean, z)) {
      refuse_value(where, {what, ": the covariance is singular, and this lies off its support"});
    }
    for (Index k = 0; k < seen.root.rank; ++k) {
      const Index pivot = seen.root.variable(k);
      const T source = (values[pivot] - mean[observed + pivot]) / terms(k, observed + pivot);
      for (Index j = observed; j < terms.cols(); ++j) shift(j, std::exchange(terms(k, j), T{0}) * source);
    }
    observed += seen.root.size;
  }

  /// The same where the values are uncertain: the variables of `seen` become those of `g`, whose sources start at
  /// `source`.
  template <int Dim>
  void replace(const GaussianState<Scalar, Dim>& seen, const GaussianState<Scalar, Dim>& g, Index source) {
    const Index count = terms.rows() - source;
    for (Index i = 0; i < seen.root.size; ++i) add(observed + i, -1, g, i, source);  // Each is now to be 0.
    for (Index k = 0; k < seen.root.rank; ++k) {
      const Index pivot = observed + seen.root.variable(k);
      for (Index j = observed; j < terms.cols(); ++j) {
        if (j == pivot) continue;
        const T gain = std::exchange(terms(k, j), T{0}) / terms(k, pivot);
        vector_at(column(j) + source, count) -= gain * vector_at(column(pivot) + source, count);
        shift(j, -gain * mean[pivot]);
      }
    }
    observed += seen.root.size;
  }

 private:
  [[nodiscard]] T* column(Index j) { return terms.data() + j * terms.rows(); }

  /// The share of a size that rounding may account for.
  [[nodiscard]] T noise() const { return 8 * std::sqrt(static_cast<T>(terms.rows())) * rounding; }

  /// Completes a semidefinite form, given its order and rank.
  template <int Dim>
  void describe_support(CovarianceRoot<Scalar, Dim>& root) {
    const Index n = root.size;
    const Index stored = Dim == Eigen::Dynamic ? root.rank : n;
    ColumnMajor<T, Dim> transposed = ColumnMajor<T, Dim>::Zero(n, stored);
    root.upper.setZero(stored, n);
    root.scales.resize(n);
    root.slack.resize(n);
    root.rounding = rounding;
    for (Index j = 0; j < n; ++j) {
      for (Index k = 0; k < root.rank; ++k) {
        transposed(j, k) = terms(k, observed + j);
        root.upper(k, j) = static_cast<Scalar>(transposed(j, k));
      }
      const T size = sizes[observed + j];
      root.scales[j] = static_cast<Scalar>(size);
      root.slack[j] = static_cast<Scalar>(std::sqrt(rounding) * root.std_dev(j) + 4 * noise() * size +
                                          8 * epsilon<Scalar> * levels[observed + j]);
    }
    // The eigenvalues of U' U that are not 0 are those of U U'.
    triangularize(transposed.data(), n, root.rank);
    Real sum = 0;
    for (Index k = 0; k < root.rank; ++k) sum += std::log(transposed(k, k));
    root.log_determinant = static_cast<AtLeastDouble<Scalar>>(2 * sum);
  }
};

/// The number of sources to set aside for a Gaussian: a fixed size has them all, though some may be 0.
template <int Room, class Scalar, int Dim>
Index sources_of(const GaussianState<Scalar, Dim>& g) {
  return Room == Eigen::Dynamic ? g.root.rank : g.root.size;
}

template <class Scalar, int Dim, class Derived>
GaussianState<Scalar, Dim> semidefinite_state(const char* where, const Vector<Scalar, Dim>& mean,
                                              const Eigen::EigenBase<Derived>& covariance) {
  using Factories = RootFactories<Scalar, Dim>;
  using T = typename Factories::template Work<Derived>;
  const T rounding = Factories::template rounding_of<Derived>;
  const Index n = mean.size();
  auto s = Factories::read_square(where, "covariance", covariance, n);
  Joint<Scalar, Dim, Dim, T> joint(n, n);
  Vector<Index, Dim> order;
  order.resize(n);
  fold_symmetric(where, "covariance", s.data(), n, rounding, joint.sizes.data(), covariance_repair);
  factor_semidefinite(where, s.data(), n, rounding, joint.sizes.data(), order.data(), joint.terms.data());
  joint.mean = mean.template cast<T>();
  joint.rounding = static_cast<Scalar>(rounding);
  return joint.template leading<Dim>(where, n, Rank::exact);
}

}  // namespace bayeslin::detail
