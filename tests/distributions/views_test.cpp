// Any Eigen expression gives what its evaluated copy gives.
#include <random>
#include <vector>

#include "bayeslin/distributions/gaussian_algebra.hpp"
#include "bayeslin/distributions/gaussian_measures.hpp"
#include "bayeslin/regression/prior.hpp"
#include "distributions/gaussian_cases.hpp"
#include "support/closeness.hpp"

namespace gaussian_views_test {

using namespace gaussian_cases;  // NOLINT(google-build-using-namespace)
using Eigen::seq;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Strided = Eigen::Map<MatrixXd, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

MatrixXd covariance() { return rows_of(3, {4, 2, 1, 2, 3, 1, 1, 1, 2}); }
Gaussian dense() { return {vector_of({1, 2, 3}), covariance()}; }

/// Writes `values` through the view, entry by entry.
template <class View>
void fill(View& view, const MatrixXd& values) {
  for (Index j = 0; j < view.cols(); ++j) {
    for (Index i = 0; i < view.rows(); ++i) view(i, j) = values(i + j * view.rows());
  }
}

template <class View>
MatrixXd copy_of(const View& view) {
  MatrixXd copy(view.rows(), view.cols());
  for (Index j = 0; j < view.cols(); ++j) {
    for (Index i = 0; i < view.rows(); ++i) copy(i, j) = view(i, j);
  }
  return copy;
}

/// For a writable 3 x 3 view.
template <class View>
void check_matrix(const char* name, View view) {
  INFO(name);
  const Gaussian g = dense();
  const MatrixXd s = covariance();
  const VectorXd y = vector_of({3, 1, 2});
  fill(view, s);
  CHECK(Gaussian(y, view).cholesky() == g.cholesky());
  CHECK(bl::nearest_covariance(view).covariance == s);
  CHECK(bl::detail::precision_penalty<double>("", view).rows == bl::detail::precision_penalty<double>("", s).rows);

  const MatrixXd a = rows_of(3, {1, 2, 3, 5, 8, 13, -1, 0, 7});
  fill(view, a);
  CHECK_ENTRYWISE(g.log_pdf_rows(view), g.log_pdf_rows(a), 4 * eps);
  CHECK_ENTRYWISE(Gaussian::diagonal(y, y).log_pdf_rows(view), Gaussian::diagonal(y, y).log_pdf_rows(a), 4 * eps);
  CHECK(affine_map(g, view, y).cholesky() == affine_map(g, a, y).cholesky());
  CHECK(measurement_update(g, view, g, y).posterior.mean() == measurement_update(g, a, g, y).posterior.mean());

  std::mt19937_64 first(1);
  std::mt19937_64 second(1);
  g.sample_into(first, view);
  CHECK(copy_of(view) == g.sample(second, 3));
}

/// For a writable view of 3 entries.
template <class View>
void check_vector(const char* name, View view) {
  INFO(name);
  const Gaussian g = dense();
  const VectorXd y = vector_of({3, 1, 7});
  fill(view, y);
  CHECK(g.log_pdf(view) == g.log_pdf(y));
  CHECK(Gaussian::diagonal(view, view).mean() == y);
  CHECK(Gaussian::diagonal(view, view).variances() == Gaussian::diagonal(y, y).variances());
  CHECK(whiten(g, view) == whiten(g, y));

  const Gaussian single(zeros(1), identity(1));
  if (view.cols() == 1) CHECK_ENTRYWISE(single.log_pdf_rows(view), single.log_pdf_rows(y), 4 * eps);
  g.log_pdf_rows(covariance(), view);
  CHECK(VectorXd(copy_of(view).reshaped()) == g.log_pdf_rows(covariance()));
}

TEST_CASE("a Gaussian reads and writes any view of a matrix", "[views]") {
  MatrixXd columns = MatrixXd::Zero(9, 9);
  RowMajor rows = RowMajor::Zero(9, 9);
  const Indices list{7, 0, 4};
  check_matrix("sequences, by columns", columns(seq(0, 4, 2), seq(1, 7, 3)));
  check_matrix("sequences, by rows", rows(seq(0, 4, 2), seq(1, 7, 3)));
  check_matrix("a list, by rows", rows(list, seq(0, 2)));
  check_matrix("reshaped", rows.topLeftCorner(1, 9).reshaped(3, 3));
  check_matrix("reversed", columns.topLeftCorner(3, 3).reverse());
  check_matrix("a strided map", Strided(columns.data(), 3, 3, {20, 2}));
}

TEST_CASE("a Gaussian reads and writes any view of a vector", "[views]") {
  MatrixXd columns = MatrixXd::Zero(9, 9);
  RowMajor rows = RowMajor::Zero(9, 9);
  const Indices list{7, 0, 4};
  check_vector("a sequence down a column, by rows", rows(seq(0, 4, 2), 1));
  check_vector("a sequence along a row, by columns", columns(1, seq(0, 4, 2)));
  check_vector("a sequence that is a row only at run time", rows(seq(1, 1), seq(0, 4, 2)));
  check_vector("a list, by columns", columns(list, 1));
  check_vector("a diagonal", rows.diagonal(6));
  check_vector("a segment", rows.col(1).segment(2, 3));
}

TEST_CASE("a block of an indexed view gives what Eigen's copy of it gives", "[views]") {
  const RowMajor rows = Seeded(1).normal(9, 9);
#if EIGEN_VERSION_AT_LEAST(3, 5, 0)
  const auto view = rows(seq(0, 8, 2), seq(0, 8, 2));
#else  // Eigen 3.4 cannot take a block of that.
  const auto view = rows(Indices{0, 2, 4, 6}, seq(0, 8, 2));
#endif
  const auto block = view.block(1, 1, 3, 3);
  const Gaussian g = dense();
  CHECK_ENTRYWISE(g.log_pdf_rows(block), g.log_pdf_rows(MatrixXd(block)), 4 * eps);
  CHECK(affine_map(g, block, g).mean() == affine_map(g, MatrixXd(block), g).mean());
  CHECK(g.log_pdf(view.block(1, 1, 1, 3)) == g.log_pdf(MatrixXd(view.block(1, 1, 1, 3))));
}

}  // namespace gaussian_views_test
