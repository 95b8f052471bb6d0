// The predictive mean and variance at every row, into existing storage; and at one point a call.
#include "support/problems.hpp"

namespace bench::prediction {

void mean_and_variance(Contest& contest) {
  const Size size = contest.size();
  const Regression problem(size);
  const auto fit = problem.model().fit(problem.x, problem.y);
  auto prediction = fit.predict(problem.x.topRows(1));

  NormalEquations equations(size.columns);
  equations.sum(peers::Library::openblas, problem);
  const VectorXd& w = equations.solve(peers::Library::openblas);
  const MatrixXd inverse_factor = inverse_of_lower(equations.matrix);
  VectorXd mean(size.rows);
  VectorXd variance(size.rows);
  const auto peer = [&](peers::Blocking blocking) {
    peers::predict(blocking, rows_of(problem.x), w.data(), inverse_factor.data(), 1, mean.data(), variance.data());
  };

  contest.run({"ours", [&] { fit.predict(problem.x, prediction); },
               [&] { return comparable(prediction.mean(), prediction.epistemic_variance(), size); }},
              each_blocking(peer, [&] { return comparable(mean, variance.array() - 1, size); }));
}

/// The peer keeps a Cholesky factor and a scratch vector, and solves.
template <int Features>
void one_at_a_time(Contest& contest) {
  const Size size = contest.size();
  const Regression problem(size);
  const auto fit = problem.model<double, Features>().fit(problem.x, problem.y);
  const Eigen::Matrix<double, Features, Eigen::Dynamic> points = problem.x.transpose();
  NormalEquations equations(size.columns);
  equations.sum(peers::Library::eigen, problem);
  const VectorXd& w = equations.solve(peers::Library::eigen);
  VectorXd mean(size.rows);
  VectorXd variance(size.rows);
  const auto ours = [&] {
    for (Index i = 0; i < size.rows; ++i) {
      const auto prediction = fit.predict_one(points.col(i));
      mean[i] = prediction.mean();
      variance[i] = prediction.variance();
    }
  };
  const auto peer = [&] {
    peers::predict_points(Features != Eigen::Dynamic, size.columns, size.rows, points.data(), w.data(),
                          equations.matrix.data(), 1, mean.data(), variance.data());
  };
  const auto answer = [&] {
    VectorXd both = comparable(mean, variance.array() - 1, size);
    mean.setZero();
    variance.setZero();
    return both;
  };
  contest.run({"ours", ours, answer}, {{"Eigen solve", peer, answer}});
}

void one_fixed(Contest& contest) { (contest.size().columns == 4 ? one_at_a_time<4> : one_at_a_time<10>)(contest); }

const Job job("prediction", standard_sizes, mean_and_variance, Job::share_of_limit);
// With 1000 calls, a time in ms is that of one call in microseconds.
const Job one_job("predict_one", {{1000, 4}, {1000, 10}, {1000, 64}}, one_at_a_time<Eigen::Dynamic>);
const Job one_fixed_job("predict_one, fixed", {{1000, 4}, {1000, 10}}, one_fixed);

}  // namespace bench::prediction
