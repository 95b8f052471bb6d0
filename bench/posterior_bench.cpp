// The posterior of a Bayesian regression: whole, in its two halves, and on data that defeat the normal equations.
#include "support/problems.hpp"

namespace bench::posterior {

using peers::Library;

void whole(Contest& contest) {
  const Regression problem(contest.size());
  const auto model = problem.model();
  VectorXd w;
  NormalEquations equations(problem.x.cols());
  const auto peer = [&](Library library) {
    equations.sum(library, problem);
    w = equations.solve(library);
  };
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer},
              each_library(peer, answer));
}

/// `statistics` always sums in double-double, where `fit` may find that double is enough.
void sums(Contest& contest) {
  const Regression problem(contest.size());
  const auto model = problem.model();
  auto statistics = model.statistics(problem.x.topRows(1), problem.y.head(1));
  NormalEquations equations(problem.x.cols());
  contest.run({"ours", [&] { statistics = model.statistics(problem.x, problem.y); },
               [&] { return model.fit(statistics).coefficients(); }},
              each_library([&](Library library) { equations.sum(library, problem); },
                           [&] { return equations.solve(Library::eigen); }));
}

void solve(Contest& contest) {
  const Regression problem(contest.size());
  const auto model = problem.model();
  const auto statistics = model.statistics(problem.x, problem.y);
  NormalEquations equations(problem.x.cols());
  equations.sum(Library::openblas, problem);
  VectorXd w;
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(statistics).coefficients(); }, answer},
              each_library([&](Library library) { w = NormalEquations(equations).solve(library); }, answer));
}

/// The columns differ by one part in 1e4, so the normal equations in double would keep about half their digits.
void ill_conditioned(Contest& contest) {
  const auto [rows, columns] = contest.size();
  MatrixXd x = random_matrix(rows, columns, 1);
  x *= 1e-4;
  x.colwise() += VectorXd(random_matrix(rows, 1, 4));
  const Regression problem(std::move(x));
  const auto model = problem.model();
  MatrixXd work(rows + columns, columns + 1);
  VectorXd w(columns);
  const auto qr = [&] {
    peers::solve_by_qr(rows_of(problem.x), problem.y.data(), Regression::ridge, work.data(), w.data());
  };
  const auto answer = [&] { return std::exchange(w, VectorXd::Zero(w.size())); };
  contest.run({"ours", [&] { w = model.fit(problem.x, problem.y).coefficients(); }, answer},
              {{"Eigen QR", qr, answer}});
}

const Job whole_job("posterior", standard_sizes, whole, Job::share_of_limit);
const Job sums_job("double-double sums", standard_sizes, sums);
const Job solve_job("double-double solve", standard_sizes, solve);
const Job ill_conditioned_job("ill-conditioned", standard_sizes, ill_conditioned);

}  // namespace bench::posterior
