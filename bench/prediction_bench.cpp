// The predictive mean and variance at every row, into existing storage.
#include "support/problems.hpp"

namespace bench::prediction {

/// The epistemic variance is about D / N; unscaled, an error in it would hide behind the mean.
VectorXd comparable(const VectorXd& mean, const VectorXd& epistemic_variance, Size size) {
  VectorXd both(2 * size.rows);
  both << mean, epistemic_variance * (static_cast<double>(size.rows) / static_cast<double>(size.columns));
  return both;
}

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

const Job job("prediction", standard_sizes, mean_and_variance);

}  // namespace bench::prediction
