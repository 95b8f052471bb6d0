// The library against itself. Row-major input should take at most 1.25 times as long as column-major, which is a ratio
// of 0.8 or more in the table; float should have a ratio of 1.5 or more against double.
#include <memory>

#include "support/problems.hpp"

namespace bench::storage {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Each of these makes an entrant that works on `x`, which must outlive it. The entrant owns its outputs.
template <class Inputs>
Entrant fitting(const char* name, const Regression& problem, const Inputs& x) {
  const auto w = std::make_shared<VectorXd>();
  return {name, [&problem, &x, w, model = problem.model()] { *w = model.fit(x, problem.y).coefficients(); },
          [w] { return *w; }};
}

template <class Fit, class Inputs>
Entrant predicting(const char* name, const Fit& fit, const Inputs& x) {
  const auto out = std::make_shared<bl::Prediction<typename Inputs::Scalar>>();
  const auto answer = [&x, out] {
    return comparable(out->mean().template cast<double>(), out->epistemic_variance().template cast<double>(),
                      {x.rows(), x.cols()});
  };
  return {name, [fit, &x, out] { fit.predict(x, *out); }, answer};
}

template <class Inputs>
Entrant scoring(const char* name, const Inputs& x) {
  using Scalar = typename Inputs::Scalar;
  const auto out = std::make_shared<bl::Vector<Scalar>>(x.rows());
  return {name, [distribution = Gaussian(x.cols()).ours<Scalar>(), &x, out] { distribution.log_pdf_rows(x, *out); },
          [out] { return VectorXd(out->template cast<double>()); }};
}

void row_major_fit(Contest& contest) {
  const Regression problem(contest.size());
  const RowMajor x = problem.x;
  contest.run(fitting("ours", problem, x), {fitting("column-major", problem, problem.x)});
}

void row_major_prediction(Contest& contest) {
  const Regression problem(contest.size());
  const RowMajor x = problem.x;
  const auto fit = problem.model().fit(problem.x, problem.y);
  contest.run(predicting("ours", fit, x), {predicting("column-major", fit, problem.x)});
}

void row_major_log_pdf(Contest& contest) {
  const MatrixXd columns = random_matrix(contest.size().rows, contest.size().columns, 1);
  const RowMajor x = columns;
  contest.run(scoring("ours", x), {scoring("column-major", columns)});
}

constexpr double float_tolerance = 1e-5;

void float_prediction(Contest& contest) {
  const Regression problem(contest.size());
  const Eigen::MatrixXf x = problem.x.cast<float>();
  const Eigen::VectorXf y = problem.y.cast<float>();
  contest.run(predicting("ours", problem.model<float>().fit(x, y), x),
              {predicting("double", problem.model().fit(problem.x, problem.y), problem.x)}, float_tolerance);
}

void float_log_pdf(Contest& contest) {
  const MatrixXd doubles = random_matrix(contest.size().rows, contest.size().columns, 1);
  const Eigen::MatrixXf x = doubles.cast<float>();
  contest.run(scoring("ours", x), {scoring("double", doubles)}, float_tolerance);
}

const Job row_major_fit_job("row-major fit", standard_sizes, row_major_fit);
const Job row_major_prediction_job("row-major prediction", standard_sizes, row_major_prediction);
const Job row_major_log_pdf_job("row-major log-pdf", standard_sizes, row_major_log_pdf);
const Job float_prediction_job("float prediction", standard_sizes, float_prediction);
const Job float_log_pdf_job("float log-pdf", standard_sizes, float_log_pdf);

}  // namespace bench::storage
