// What it costs to learn the noise and the prior's scale, beside a fit that is told them. The aim is 1.3 times at most,
// which is a ratio of 0.77 or more in the table.
#include "support/problems.hpp"

namespace bench::evidence {

void compare(Contest& contest, const Regression& problem) {
  const bl::EvidenceRegression model(bl::Linear<double>(problem.x.cols()),
                                     bl::Prior<double>::isotropic(bl::Variance{1}));
  const auto learned = model.fit(problem.x, problem.y);
  const bl::BayesianRegression told(model.basis(), bl::Prior<double>::isotropic(bl::Variance{learned.prior_variance()}),
                                    bl::Variance{learned.noise_variance()});
  VectorXd w;
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer},
              {{"fixed prior", [&] { w = told.fit(problem.x, problem.y).coefficients(); }, answer}});
}

void strong_signal(Contest& contest) { compare(contest, Regression(contest.size())); }

/// The data determine each coefficient about as well as the prior does, so the maximum is broad and takes most probes.
void weak_signal(Contest& contest) {
  Regression problem(contest.size());
  problem.y =
      problem.y * std::sqrt(2.0 * static_cast<double>(problem.x.cols()) / static_cast<double>(problem.x.rows())) +
      random_matrix(problem.x.rows(), 1, 5);
  compare(contest, problem);
}

/// The search takes some 30 solves whatever the number of rows, so at 512 features it would cost more than the sums.
const std::vector<Size> sizes{{1'000'000, 16}, {1'000'003, 17}, {200'000, 64}, {200'003, 61}};

const Job strong_job("evidence", sizes, strong_signal);
const Job weak_job("evidence, weak signal", sizes, weak_signal);

}  // namespace bench::evidence
