// The multivariate normal: log-densities of many rows and of single points, and many draws, into existing storage.
#include "support/problems.hpp"

namespace bench::gaussian {

void log_pdf(Contest& contest) {
  const Size size = contest.size();
  const Gaussian problem(size.columns);
  const auto distribution = problem.ours();
  const MatrixXd x = random_matrix(size.rows, size.columns, 1);
  const MatrixXd inverse_factor = inverse_of_lower(problem.factor);
  const double log_normalizer = -(problem.factor.diagonal().array() * std::sqrt(2 * std::acos(-1.0))).log().sum();
  VectorXd ours(size.rows);
  VectorXd theirs(size.rows);
  const auto peer = [&](peers::Blocking blocking) {
    peers::log_pdf(blocking, rows_of(x), problem.mean.data(), inverse_factor.data(), log_normalizer, theirs.data());
  };
  contest.run({"ours", [&] { distribution.log_pdf_rows(x, ours); }, [&] { return ours; }},
              each_blocking(peer, [&] { return theirs; }));
}

/// A call for each point, as a filter makes them.
template <int Dim>
void log_pdf_fixed(Contest& contest) {
  const Index count = contest.size().rows;
  const Gaussian problem(Dim);
  const MatrixXd covariance = problem.factor.lazyProduct(problem.factor.transpose());
  const bl::MultivariateNormal<double, Dim> distribution(problem.mean, covariance);
  const Eigen::Matrix<double, Dim, Eigen::Dynamic> points = random_matrix(Dim, count, 1);
  VectorXd ours(count);
  VectorXd theirs(count);
  const auto work = [&] {
    for (Index i = 0; i < count; ++i) ours[i] = distribution.log_pdf(points.col(i));
  };
  const auto peer = [&] {
    peers::log_pdf_points(Dim, count, points.data(), problem.mean.data(), covariance.data(), theirs.data());
  };
  contest.run({"ours", work, [&] { return ours; }}, {{"Eigen LLT", peer, [&] { return theirs; }}});
}

void log_pdf_one(Contest& contest) { (contest.size().columns == 3 ? log_pdf_fixed<3> : log_pdf_fixed<6>)(contest); }

/// The generators differ, so only the first two moments can agree, and only to sampling error.
void draws(Contest& contest) {
  const Size size = contest.size();
  const Gaussian problem(size.columns);
  const auto distribution = problem.ours();
  std::mt19937_64 engine(7);
  MatrixXd out(size.rows, size.columns);
  const auto peer = [&] {
    peers::draw(8, size.rows, size.columns, problem.mean.data(), problem.factor.data(), out.data());
  };
  const auto moments = [&] {
    VectorXd both(2 * size.columns);
    both << out.colwise().mean().transpose(), out.cwiseAbs2().colwise().mean().transpose();
    out.setZero();
    return both;
  };
  contest.run({"ours", [&] { distribution.sample_into(engine, out); }, moments}, {{"std + Eigen", peer, moments}},
              5 / std::sqrt(size.rows));
}

const Job log_pdf_job("log-pdf", standard_sizes, log_pdf, Job::share_of_limit);
const Job log_pdf_one_job("one-point log-pdf", {{4000, 3}, {4000, 6}}, log_pdf_one);
const Job draws_job("draws", standard_sizes, draws);

}  // namespace bench::gaussian
