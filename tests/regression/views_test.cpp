// Any Eigen expression gives what its evaluated copy gives.
#include <bayeslin/bayeslin.hpp>

#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace regression_views_test {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// What every entry point makes of a column of positive numbers.
template <class V>
VectorXd results_of_column(const V& v) {
  const Index n = v.size();
  const bl::BayesianRegression model(bl::Polynomial(1), bl::Prior<double>::isotropic(bl::Variance{1}), bl::StdDev{1});
  const auto fit = model.fit(v, v, v);
  const bl::BayesianRegression wide(
      bl::Linear<double>{n}, bl::Prior<double>::from_precision(MatrixXd(MatrixXd::Identity(n, n)), v), bl::StdDev{1});
  bl::OnlineRegression online(wide.fit());
  online.add_one(v, 1);
  bl::SlidingWindow window(wide, 2);
  window.add_one(v, 1);
  bl::SlidingWindow rows(model, n);
  rows.add(v, v, v);
  bl::Statistics<double> points(1);
  points.add_points(v, v);

  std::vector<double> results;
  const auto keep = [&](const MatrixXd& values) {
    results.insert(results.end(), values.data(), values.data() + values.size());
  };
  keep(fit.coefficients());
  keep(fit.leave_one_out(v, v, v).residuals());
  keep(fit.predict(v).weighted(v).log_pdf(v));
  keep(bl::OnlineRegression(fit).predict(v).mean());
  keep(rows.fit().coefficients());
  keep(bl::standardize(bl::Polynomial(2), v)(v));
  keep(bl::BSpline<>::quantile(v, 6).knots());
  keep(bl::GaussianRadial(v, 1.0).centres());
  keep(bl::posterior_probabilities(v, v));
  keep(window.fit().coefficients());
  keep(support::vector_of({online.predict_one(v).mean(), wide.fit().predict_one(v).mean(),
                           window.fit().log_likelihood(v), bl::estimate_normal(points).mean()}));
  return VectorXd::Map(results.data(), static_cast<Index>(results.size()));
}

template <class X>
VectorXd results_of_matrix(const X& x) {
  const bl::MleRegression model(bl::Linear<double>{x.cols()});
  const MatrixXd other = support::Seeded(2).normal(x.rows(), x.cols());
  VectorXd results(2 * x.cols() + x.rows());
  const auto fit = model.fit(x, VectorXd(other.col(0)));
  results << fit.coefficients(), model.fit_each(other, x)[1].coefficients(), fit.predict(x).variance();
  return results;
}

TEST_CASE("Every view of a table gives what its copy gives", "[regression]") {
  MatrixXd by_columns = support::Seeded(1).uniform(20, 12, 1, 2);
  RowMajor by_rows = by_columns;
  const auto even = Eigen::seq(0, 19, 2);
  const std::vector<Index> listed{3, 1, 17, 4, 9, 12, 5};
  const auto column = [](const char* name, const auto& v) {
    INFO(name);
    CHECK_ENTRYWISE(results_of_column(v), results_of_column(VectorXd(v)), 1e-15);
  };
  column("every other row of a row-major column", by_rows(even, 1));
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)  // Eigen 3.4 itself cannot take this block.
  column("a block of such a view", by_columns(even, 1).tail(8));
#endif
  column("listed rows", by_rows(listed, 2));
  column("a diagonal", by_rows.diagonal());
  column("a reshaped block", by_rows.topLeftCorner(4, 2).reshaped());

  const auto matrix = [](const char* name, const auto& x) {
    INFO(name);
    CHECK_ENTRYWISE(results_of_matrix(x), results_of_matrix(MatrixXd(x)), 1e-15);
  };
  matrix("every other row", by_rows(even, Eigen::seqN(0, 3)));
  matrix("every third column, transposed", by_columns(Eigen::seqN(0, 3, 3), Eigen::seqN(11, 12, -1)).transpose());
  matrix("listed rows", by_columns(listed, Eigen::seqN(1, 2, 4)));
}

TEST_CASE("A strided view of a line has the line's slope", "[regression]") {
  RowMajor table(20, 2);
  for (Index i = 0; i < 20; ++i) table.row(i) << double(i), 3.0 * double(i);
  const auto even = Eigen::seq(0, 19, 2);
  CHECK_NORMWISE(bl::MleRegression(bl::Polynomial(1)).fit(table(even, 0), table(even, 1)).coefficients()[1], 3, 1e-15);
  // As a row, which is transposed on its way in.
  const MatrixXd turned = table.transpose();
  CHECK_NORMWISE(bl::MleRegression(bl::Polynomial(1)).fit(table(even, 0), turned(1, even)).coefficients()[1], 3, 1e-15);
}

}  // namespace regression_views_test
