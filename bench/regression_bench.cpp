// What it costs to average over the scales. The aims are 1.3 times a fixed prior on many rows, and 3 times the highest
// evidence with four splines: ratios of 0.77 and 0.33 in the table.
#include "support/problems.hpp"

namespace bench::regression {

using Prior = bl::Prior<double>;

void many_rows(Contest& contest) {
  const Regression problem(contest.size());
  const bl::Linear<double> basis(problem.x.cols());
  const bl::Regression model(basis, Prior::standardized());
  const bl::BayesianRegression told(basis, Prior::isotropic(bl::Variance{1}), bl::Variance{16});
  VectorXd w;
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer},
              {{"fixed prior", [&] { w = told.fit(problem.x, problem.y).coefficients(); }, answer}}, 1e-5);
}

void splines(Contest& contest) {
  const Additive problem(contest.size());
  const bl::Regression model(problem.basis);
  const bl::EvidenceRegression highest(problem.basis, problem.prior());
  VectorXd curve;
  const MatrixXd some = problem.x.topRows(100);
  const auto answer = [&] { return curve; };
  contest.run({"ours", [&] { curve = model.fit(problem.x, problem.y).predict_mean(some); }, answer},
              {{"highest evidence", [&] { curve = highest.fit(problem.x, problem.y).predict_mean(some); }, answer}},
              0.02);
}

const Job many_rows_job("Regression", {{1'000'000, 16}}, many_rows);
const Job splines_job("Regression, splines", {{1000, 4}}, splines);

}  // namespace bench::regression
