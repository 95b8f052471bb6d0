// The shapes that most fits have: few rows, or many features. The peers also invert their factor, as error bars need.
#include <Eigen/SparseCore>

#include "support/problems.hpp"

namespace bench::everyday {

/// `model` has this ridge.
template <class Model>
void against_normal_equations(Contest& contest, const Regression& problem, const Model& model, double ridge) {
  const Index size = std::min(problem.x.rows(), problem.x.cols());
  VectorXd work(2 * size * size + size);
  VectorXd w(problem.x.cols());
  const auto peer = [&](peers::Library library) {
    peers::posterior(library, rows_of(problem.x), problem.y.data(), ridge, work.data(), w.data());
  };
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer}, each_library(peer, answer),
              1e-7);
}

void posterior(Contest& contest) {
  const Regression problem(contest.size());
  against_normal_equations(contest, problem, problem.model(), Regression::ridge);
}

void recommended(Contest& contest) {
  const Regression problem(contest.size());
  against_normal_equations(contest, problem, bl::Regression(bl::Linear(problem.x.cols())), 0);
}

/// A cubic on years, whose noise is 1e-6 of the signal. No plain solve is certified there. The answer is the cubic
/// term's error.
void calibration(Contest& contest) {
  const Index rows = contest.size().rows;
  const MatrixXd years = VectorXd::LinSpaced(rows, 2000, 2020);
  const VectorXd y = ((years.array() - 1990) / 30).cube().matrix() + 1e-6 * random_matrix(rows, 1, 1);
  const bl::Regression model(bl::Polynomial(3));
  VectorXd work(5 * rows);
  VectorXd errors(4);
  const auto answer = [&] { return VectorXd(errors.tail(1)); };
  contest.run(
      {"ours", [&] { errors = model.fit(years, y).standard_errors(); }, answer},
      {{"Householder QR", [&] { peers::cubic_by_qr(rows_of(years), y.data(), work.data(), errors.data()); }, answer}},
      1e-7);
}

/// As many targets as make 600,000 numbers. The answer is their standard errors.
void many_targets(Contest& contest) {
  const Regression problem(contest.size());
  const MatrixXd y = random_matrix(problem.x.rows(), 600'000 / problem.x.rows(), 4).colwise() + problem.y;
  const bl::Regression model(bl::Linear(problem.x.cols()));
  MatrixXd work(y.rows(), y.cols());
  MatrixXd w(y.cols(), problem.x.cols());
  MatrixXd errors(y.cols(), problem.x.cols());
  const auto ours = [&] {
    const auto fits = model.fit_each(problem.x, y);
    w = fits.coefficients();
    errors = fits.standard_errors();
  };
  const auto answer = [&] { return VectorXd(errors.reshaped()); };
  contest.run(
      {"ours", ours, answer},
      {{"Eigen", [&] { peers::solve_each(rows_of(problem.x), rows_of(y), work.data(), w.data(), errors.data()); },
        answer}});
}

/// Eight nonzeros a row.
void sparse(Contest& contest) {
  const auto [rows, columns] = contest.size();
  const MatrixXd draws = random_matrix(rows, 16, 1);
  MatrixXd dense = MatrixXd::Zero(rows, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < 8; ++k) dense(i, static_cast<Index>(1e6 * std::abs(draws(i, k))) % columns) = draws(i, 8 + k);
  }
  const Regression problem(std::move(dense));
  const Eigen::SparseMatrix<double> x = problem.x.sparseView();
  const auto model = problem.model();
  VectorXd w;
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(x, problem.y).coefficients(); }, answer},
              {{"ours, dense", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer}});
}

/// The size is that of the inputs at which it predicts.
void joint(Contest& contest) {
  const Regression problem(contest.size());
  const auto fit = problem.model().fit(problem.x.topRows(100), problem.y.head(100));
  VectorXd density(1);
  const auto dense = [&] {
    MatrixXd covariance = problem.x * fit.covariance() * problem.x.transpose();
    covariance.diagonal().array() += fit.noise_variance();
    density(0) = bl::MultivariateNormal<double>(fit.predict_mean(problem.x), covariance).log_pdf(problem.y);
  };
  const auto answer = [&] { return density; };
  contest.run({"ours", [&] { density(0) = fit.predict_joint(problem.x).log_pdf(problem.y); }, answer},
              {{"by its covariance", dense, answer}});
}

const Job posterior_job("everyday",
                        {{20, 3},
                         {100, 10},
                         {1000, 16},
                         {400, 50},
                         {3000, 64},
                         {4000, 64},
                         {4000, 256},
                         {1000, 500},
                         {3000, 1000},
                         {200, 1500},
                         {20, 64}},
                        posterior);
const Job recommended_job("everyday Regression",
                          {{20, 3},
                           {21, 4},
                           {100, 10},
                           {101, 11},
                           {1000, 16},
                           {1001, 17},
                           {400, 50},
                           {3000, 64},
                           {4000, 256},
                           {1000, 500},
                           {3000, 1000}},
                          recommended);
const Job calibration_job("calibration", {{20, 4}, {1000, 4}}, calibration);
const Job targets_job("many targets", {{20, 3}, {1000, 10}}, many_targets);
const Job sparse_job("sparse", {{100'000, 500}}, sparse);
const Job joint_job("joint prediction", {{1000, 10}, {2000, 10}}, joint);

}  // namespace bench::everyday
