/// @file
/// Standard errors that do not assume even, or independent, noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "bayeslin/detail/checks/lone_clusters.hpp"
#include "bayeslin/detail/fit/fit.hpp"

namespace bayeslin {

/// How the sandwich estimates the noise of each row from its residual e and its leverage h (MacKinnon and White, 1985).
enum class Sandwich {
  hc0,  ///< e^2
  hc1,  ///< e^2 N / (N - D)
  hc2,  ///< e^2 / (1 - h)
  hc3,  ///< e^2 / (1 - h)^2, which is best with few rows.
};

/// Asks for errors that allow any correlation among the rows of one cluster, and none between clusters.
class Clusters {
 public:
  /// A number for each row. Rows with the same number are one cluster.
  template <class Values, detail::IfData<Values> = 0>
  explicit Clusters(const Values& labels)
      : state_(detail::finite_entries_of<detail::Real>("Clusters", "labels", detail::as_matrix(labels),
                                                       detail::as_matrix(labels).size())) {}

 private:
  friend detail::Access;
  detail::Reals state_;
};

/// The covariance of the coefficients as the residuals show it: A^-1 (sum of w^2 e^2 phi phi') A^-1.
///
/// The variance of a coefficient is infinite if it rests on what one row or cluster alone determines, since the
/// residuals there are 0 whatever the noise.
template <class Scalar = double>
class SandwichErrors {
 public:
  /// One for each coefficient.
  [[nodiscard]] Vector<Scalar> standard_errors() const {
    Vector<Scalar> errors(covariance_->size());
    for (Index j = 0; j < errors.size(); ++j) errors(j) = spread("a standard error", std::sqrt((*covariance_)[j][j]));
    return errors;
  }

  /// Its diagonal is their squares.
  [[nodiscard]] Matrix<Scalar> covariance() const {
    return Matrix<Scalar>::NullaryExpr(covariance_->size(), covariance_->size(), [&](Index i, Index j) {
      const detail::Real entry = (*covariance_)[(std::max)(i, j)][(std::min)(i, j)];
      return i == j ? spread("a variance", entry) : detail::round_to<Scalar>("sandwich", "a covariance", entry);
    });
  }

 private:
  friend detail::Access;
  using Real = detail::Real;
  using M = Matrix<detail::DoubleFor<Scalar>>;

  static Scalar spread(const char* name, Real value) {
    return detail::is_finite(value) ? detail::narrow<Scalar>("sandwich", name, value) : detail::infinity<Scalar>();
  }

  template <class Kind>
  SandwichErrors(const detail::Rows& rows, const detail::Estimate& estimate, const Kind& kind)
      : covariance_(detail::List<detail::Reals>()) {
    const detail::Residuals residuals(rows, estimate.central);
    Real dof = 0;
    Real unit = 0;  // The filling is in units of the largest residual.
    for (const detail::Residual& row : residuals.rows()) {
      dof += row.slack;
      unit = (std::max)(unit, std::abs(row.scaled));
    }
    if (dof < 1e-6L)
      detail::refuse_value(rows.where, {"the fit passes through every row, so the residuals say nothing; add data"});
    const Index size = estimate.posterior.size();

    const detail::List<Index> clusters = clusters_of(rows, residuals, kind);
    const M middle = unit > 0 ? filling(rows, residuals, size, dof, unit, kind, clusters) : M(M::Zero(size, size));
    // The filling is that of the coordinates z, so the root of A^-1 stands on each side.
    const detail::WideMatrix root = estimate.central.root();
    for (Index i = 0; i < size; ++i) {
      detail::Reals left(size);
      for (Index k = i; k < size; ++k) {
        for (Index l = 0; l < size; ++l) left[l] += unit * rounded(root(i, k)) * middle(l, k);
      }
      detail::Reals row(i + 1);
      for (Index j = 0; j <= i; ++j) {
        for (Index l = j; l < size; ++l) row[j] += left[l] * unit * rounded(root(j, l));
      }
      row[i] = std::max<Real>(row[i], 0);
      covariance_->push_back(std::move(row));
    }
    if (!std::is_same_v<Kind, Clusters> &&
        std::none_of(residuals.rows().begin(), residuals.rows().end(),
                     [&](const detail::Residual& row) { return residuals.is_indispensable(row); }))
      return;
    const detail::List<Index> unseen = detail::resting_on_one_cluster<M>(residuals, clusters, root);
    if (unseen.size() == size) {
      detail::refuse_value(rows.where,
                           {"every coefficient rests on a row or a cluster of leverage 1, whose residuals say ",
                            "nothing of its noise; give several clusters for each level of a category"});
    }
    for (const Index j : unseen) (*covariance_)[j][j] = detail::infinity<Real>();
  }

  /// The cluster of each row of `residuals`, counted from 0. Without `Clusters`, each row is its own.
  static detail::List<Index> clusters_of(const detail::Rows& /*rows*/, const detail::Residuals& residuals,
                                         Sandwich /*kind*/) {
    return detail::index_range(0, residuals.rows().size());
  }

  static detail::List<Index> clusters_of(const detail::Rows& rows, const detail::Residuals& residuals,
                                         const Clusters& clusters) {
    const detail::Reals& labels = detail::Access::state(clusters);
    if (labels.size() != rows.count)
      detail::refuse_shape(rows.where, {"there are ", labels.size(), " labels for ", rows.count, " rows"});
    std::map<Real, Index> places;
    detail::List<Index> result;
    for (const detail::Residual& row : residuals.rows())
      result.push_back(places.emplace(labels[row.index], static_cast<Index>(places.size())).first->second);
    if (places.size() < 2)
      detail::refuse_value(rows.where, {"all the rows are in one cluster; there must be at least 2, and better 30"});
    return result;
  }

  /// Calls `use(first, scores)` for each block, where a score is z times `factor(row)`.
  template <class Factor, class Use>
  static void for_each_score(const detail::Residuals& residuals, Index size, const Factor& factor, const Use& use) {
    residuals.read([&](detail::RowReader& reader, const detail::WideMatrix& out, Index first) {
      M scores(size, reader.block().rows());
      for (Index i = 0; i < scores.cols(); ++i) {
        const auto scale = static_cast<double>(factor(residuals.rows()[first + i]));
        for (Index k = 0; k < size; ++k) scores(k, i) = scale * out.col(detail::z_columns + k).hi[i];
      }
      use(first, scores);
    });
  }

  static M filling(const detail::Rows& rows, const detail::Residuals& residuals, Index size, Real dof, Real unit,
                   Sandwich kind, const detail::List<Index>& /*clusters*/) {
    const auto factor = [&](const detail::Residual& row) {
      if (kind == Sandwich::hc0) return row.scaled / unit;
      if (kind == Sandwich::hc1) return row.scaled / unit * std::sqrt(static_cast<Real>(residuals.rows().size()) / dof);
      if (residuals.is_indispensable(row)) {
        detail::refuse_value(
            rows.where,
            {"row ", row.index, " has leverage 1, so its residual says nothing of its noise; use Sandwich::hc1"});
      }
      return row.scaled / unit / (kind == Sandwich::hc2 ? std::sqrt(row.slack) : row.slack);
    };
    M sum = M::Zero(size, size);
    for_each_score(residuals, size, factor,
                   [&](Index /*first*/, const M& scores) { sum += scores * scores.transpose(); });
    return sum;
  }

  /// With the factor G / (G - 1) (N - 1) / (N - D) for G clusters, as in Stata and R's `vcovCL`.
  static M filling(const detail::Rows& /*rows*/, const detail::Residuals& residuals, Index size, Real dof, Real unit,
                   const Clusters& /*kind*/, const detail::List<Index>& clusters) {
    const auto count = static_cast<Real>(*std::max_element(clusters.begin(), clusters.end()) + 1);
    const Real allowance = std::sqrt(count / (count - 1) * static_cast<Real>(residuals.rows().size() - 1) / dof);
    M totals = M::Zero(size, static_cast<Index>(count));
    const auto factor = [&](const detail::Residual& row) { return row.scaled / unit * allowance; };
    for_each_score(residuals, size, factor, [&](Index first, const M& scores) {
      for (Index i = 0; i < scores.cols(); ++i) totals.col(clusters[first + i]) += scores.col(i);
    });
    return totals * totals.transpose();
  }

  detail::Owned<detail::List<detail::Reals>> covariance_;  // The lower triangle.
};

/// The sandwich errors of any fit, in O(N D^2). `x` and `y` must be the data of that fit. `kind` is a `Sandwich` or
/// `Clusters`. Under a prior they measure how the fit would vary with new noise, and leave out the prior's bias.
/// @throws std::domain_error if the data are others.
template <class Basis, class X, class Y, class Kind = Sandwich,
          std::enable_if_t<std::is_same_v<Kind, Sandwich> || std::is_same_v<Kind, Clusters>, int> = 0,
          detail::IfData<X, Y> = 0>
[[nodiscard]] SandwichErrors<typename Basis::Scalar> sandwich(const detail::PointFit<Basis>& fit, const X& x,
                                                              const Y& y, const Kind& kind = Sandwich::hc3) {
  return detail::made_from_rows<SandwichErrors<typename Basis::Scalar>>("sandwich", fit, detail::as_matrix(x),
                                                                        detail::as_matrix(y), detail::Absent{}, kind);
}

/// The same for a fit with weights.
template <class Basis, class X, class Y, class W, class Kind = Sandwich, detail::IfData<X, Y, W> = 0>
[[nodiscard]] SandwichErrors<typename Basis::Scalar> sandwich(const detail::PointFit<Basis>& fit, const X& x,
                                                              const Y& y, const W& weights,
                                                              const Kind& kind = Sandwich::hc3) {
  return detail::made_from_rows<SandwichErrors<typename Basis::Scalar>>(
      "sandwich", fit, detail::as_matrix(x), detail::as_matrix(y),
      detail::one_column("sandwich", "weights", detail::as_matrix(weights)), kind);
}

}  // namespace bayeslin
