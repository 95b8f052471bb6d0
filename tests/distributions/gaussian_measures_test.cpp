#include "bayeslin/distributions/gaussian_measures.hpp"

#include <cmath>
#include <random>

#include "bayeslin/distributions/gaussian_algebra.hpp"
#include "distributions/gaussian_cases.hpp"
#include "support/closeness.hpp"

namespace gaussian_measures_test {

using namespace gaussian_cases;  // NOLINT(google-build-using-namespace)

TEST_CASE("entropy and divergence equal sums over a grid") {
  const Gaussian dense(vector_of({.3, -.2}), rows_of(2, {1, .6, .6, 1.5}));
  const Gaussian other(vector_of({1, 0}), rows_of(2, {2, -.4, -.4, .7}));
  const Gaussian diagonal = Gaussian::diagonal(vector_of({-.5, .1}), vector_of({.8, 1.3}));
  const Gaussian round = Gaussian::isotropic(zeros(2), bl::Variance{1});
  MatrixXd grid(61 * 61, 2);
  for (Index i = 0; i < 61; ++i) {
    for (Index j = 0; j < 61; ++j)
      grid.row(61 * i + j) << .5 * static_cast<double>(i - 30), .5 * static_cast<double>(j - 30);
  }
  for (const Gaussian& p : {dense, diagonal}) {
    const VectorXd mass = p.pdf_rows(grid) / 4;
    CHECK_ENTRYWISE(entropy(p), -mass.dot(p.log_pdf_rows(grid)), 1e-13);
    for (const Gaussian& q : {other, round}) {
      CHECK_ENTRYWISE(kl_divergence(p, q), mass.dot(VectorXd(p.log_pdf_rows(grid) - q.log_pdf_rows(grid))), 1e-13);
    }
  }

  // An embedding that keeps lengths changes neither.
  const MatrixXd plane = rows_of(3, {.6, 0, 0, 1, .8, 0});
  const Gaussian p = affine_map(dense, plane, zeros(3));
  CHECK_ENTRYWISE(entropy(p), entropy(dense), 8 * eps);
  CHECK_ENTRYWISE(kl_divergence(p, affine_map(other, plane, zeros(3))), kl_divergence(dense, other), 16 * eps);
  CHECK(kl_divergence(p, affine_map(dense, plane, vector_of({1, 0, 0}))) == inf);
  CHECK(kl_divergence(p, affine_map(dense, rows_of(3, {1, 0, 0, 1, 1, 1}), vector_of({-.12, 0, .14}))) == inf);
  CHECK(kl_divergence(p, Gaussian(zeros(3), identity(3))) == inf);
}

TEST_CASE("whitening, gradients and the matrices satisfy their equations") {
  Seeded seeded(7);
  std::mt19937_64 rng(7);
  for (const int form : {0, 1, 2}) {
    const Gaussian g = random_gaussian(seeded, form, 6);
    const VectorXd x = g.sample(rng);
    const MatrixXd s = g.covariance();
    CHECK_NORMWISE(unwhiten(g, whiten(g, x)), x, 1e-14);
    CHECK_ENTRYWISE(whiten(g, x).squaredNorm(), mahalanobis_squared(g, x), 1e-14);
    CHECK_NORMWISE(sandwich(VectorXd(g.variances().cwiseSqrt()).asDiagonal(), correlation_matrix(g)), s, 1e-14);
    if (form == 2) {
      CHECK_REFUSED(whiten(g, zeros(6)), std::domain_error, "off the support");
      CHECK_REFUSED(precision_matrix(g), std::domain_error, "of rank 4 in 6 dimensions");
      CHECK_REFUSED(log_pdf_gradient(g, x), std::domain_error, "no gradient");
    } else {
      CHECK_NORMWISE(times(g.cholesky(), whiten(g, x)), VectorXd(x - g.mean()), 1e-14);
      CHECK_NORMWISE(times(s, precision_matrix(g)), identity(6), 1e-14);
      CHECK_NORMWISE(times(s, log_pdf_gradient(g, x)), VectorXd(g.mean() - x), 1e-14);
    }
  }
  CHECK_ENTRYWISE(log_determinant(Gaussian(zeros(2), rows_of(2, {4, 2, 2, 10}))), std::log(36), 4 * eps);
  CHECK_REFUSED(correlation_matrix(Gaussian::semidefinite(zeros(1), rows_of(1, {0}))), std::domain_error, "variance 0");
}

TEST_CASE("the ends of an ellipse's axes lie on the gate") {
  Seeded seeded(8);
  for (const int form : {0, 1, 2}) {
    const Gaussian g = random_gaussian(seeded, form, 4);
    const Gaussian pair = g.marginal({3, 1});
    const bl::Ellipse<double> e = confidence_ellipse(g, 3, 1, .95);
    const double gate = -2 * std::log(.05);
    CHECK_ENTRYWISE(gate_threshold(pair, .95), gate, 1e-14);
    CHECK(e.semi_major >= e.semi_minor);
    for (const double t : {0.0, 1.0, 2.0}) {
      const double u = e.semi_major * std::cos(t);
      const double v = e.semi_minor * std::sin(t);
      const VectorXd x = vector_of({e.centre[0] + u * std::cos(e.angle) - v * std::sin(e.angle),
                                    e.centre[1] + u * std::sin(e.angle) + v * std::cos(e.angle)});
      CHECK_ENTRYWISE(mahalanobis_squared(pair, x), gate, 1e-13);
    }
  }
  const auto segment = confidence_ellipse(Gaussian::semidefinite(zeros(2), rows_of(2, {1, 2, 2, 4})), 0, 1, .95);
  CHECK_ENTRYWISE(vector_of({segment.semi_major, segment.semi_minor, segment.angle}),
                  vector_of({1.959963984540054 * std::sqrt(5), 0, std::atan(2)}), 1e-14);
}

}  // namespace gaussian_measures_test
