// Two threads against one. The answers must be the same bits.
#include "support/problems.hpp"

namespace bench::scale {

/// `work` takes the threads.
template <class Work>
void against_one_thread(Contest& contest, const Work& work, const std::function<VectorXd()>& answer) {
  contest.run({"2 threads", [&] { work(bl::Threads{2}); }, answer},
              {{"1 thread", [&] { work(bl::Threads{}); }, answer}}, 0);
}

void fit(Contest& contest) {
  const Regression problem(contest.size());
  const auto model = problem.model();
  VectorXd w;
  const auto work = [&](bl::Threads threads) { w = model.fit(problem.x, problem.y, threads).coefficients(); };
  against_one_thread(contest, work, [&] { return w; });
}

void statistics(Contest& contest) {
  const Regression problem(contest.size());
  const auto model = problem.model();
  bl::Statistics<double> sums(problem.x.cols());
  const auto work = [&](bl::Threads threads) { sums = model.statistics(problem.x, problem.y, threads); };
  against_one_thread(contest, work, [&] { return model.fit(sums).coefficients(); });
}

void prediction(Contest& contest) {
  const Regression problem(contest.size());
  const auto fitted = problem.model().fit(problem.x, problem.y);
  bl::Prediction<double> out;
  const auto work = [&](bl::Threads threads) { fitted.predict(problem.x, out, threads); };
  against_one_thread(contest, work, [&] { return VectorXd(out.mean() + out.epistemic_variance()); });
}

void log_pdf(Contest& contest) {
  const auto [rows, columns] = contest.size();
  const auto distribution = Gaussian(columns).ours();
  const MatrixXd x = random_matrix(rows, columns, 1);
  VectorXd out(rows);
  const auto work = [&](bl::Threads threads) { distribution.log_pdf_rows(x, out, threads); };
  against_one_thread(contest, work, [&] { return out; });
}

void draws(Contest& contest) {
  const auto [rows, columns] = contest.size();
  const auto distribution = Gaussian(columns).ours();
  MatrixXd out(rows, columns);
  const auto work = [&](bl::Threads threads) {
    std::mt19937_64 engine(7);
    distribution.sample_into(engine, out, threads);
  };
  against_one_thread(contest, work, [&] { return VectorXd(out.rowwise().sum()); });
}

const std::vector<Size> sizes{{200'000, 64}, {20'000, 512}};
const Job fit_job("threaded fit", sizes, fit);
const Job statistics_job("threaded statistics", sizes, statistics);
const Job prediction_job("threaded prediction", sizes, prediction);
const Job log_pdf_job("threaded log-pdf", sizes, log_pdf);
const Job draws_job("threaded draws", sizes, draws);

}  // namespace bench::scale
