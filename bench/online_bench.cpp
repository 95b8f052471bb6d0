// Predict a row and then learn it, at a fixed size, beside the textbook covariance recursion.
#include <bayeslin/basis/linear.hpp>
#include <bayeslin/regression/online.hpp>

#include "peers/online.hpp"
#include "support/contest.hpp"

namespace bench::online {

template <int Features>
void steps_of_size(Contest& contest, double forgetting, double tolerance) {
  const Index count = contest.size().rows;
  const Eigen::Matrix<double, Features, Eigen::Dynamic> x = MatrixXd::Random(Features, count);
  const VectorXd y = x.colwise().sum().transpose() + VectorXd::Random(count);
  const bayeslin::OnlineRegression fresh(bayeslin::Linear<double, Features>(),
                                         bayeslin::Prior<double>::isotropic(bayeslin::Variance{1}),
                                         bayeslin::Variance{1}, bayeslin::Forgetting{forgetting});
  VectorXd results(2 * count);  // The innovations, then their variances.
  const auto ours = [&] {
    auto learner = fresh;
    for (Index i = 0; i < count; ++i) {
      const auto report = learner.try_add_one(x.col(i), y(i));
      results(i) = report.innovation;
      results(count + i) = report.variance;
    }
  };
  const auto textbook = [&] {
    peers::covariance_recursion(x.data(), y.data(), count, Features, forgetting, &results(0), &results(count));
  };
  const auto answer = [&] { return results; };
  contest.run({"ours", ours, answer}, {{"Eigen covariance recursion", textbook, answer}}, tolerance);
}

void steps(Contest& contest, double forgetting, double tolerance) {
  (contest.size().columns == 8 ? steps_of_size<8> : steps_of_size<32>)(contest, forgetting, tolerance);
}

const std::vector<Size> sizes{{10'000, 8}, {10'000, 32}};
const Job step_job("online step", sizes, [](Contest& contest) { steps(contest, 1, 1e-9); });
// The textbook forgets the prior too, which saves it work and changes its answer a little.
const Job forgetting_job("online step with forgetting", sizes, [](Contest& contest) { steps(contest, 0.999, 0.05); });

}  // namespace bench::online
