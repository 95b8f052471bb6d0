// Curves through many points. The peer builds the design matrix and calls OpenBLAS: once in new memory, as a single
// fit must, and once in memory that it has used before, which saves it the page faults.
#include "support/problems.hpp"

namespace bench::basis {

/// `design(x, out)` is the peer's version of `basis`. The inputs are in no order, between -1 and 1.
template <class Basis, class Design>
void fit_curve(Contest& contest, const Basis& basis, const Design& design, double tolerance) {
  constexpr peers::Library library = peers::Library::openblas;
  const auto [rows, columns] = contest.size();
  const VectorXd x = random_matrix(rows, 1, 1) / 1.7321;
  const VectorXd y = (3 * x).array().sin().matrix() + random_matrix(rows, 1, 2);
  const bl::BayesianRegression model(basis, bl::Prior<double>::isotropic(bl::Precision{Regression::ridge}),
                                     bl::Variance{1.0});
  MatrixXd kept(rows, columns);
  NormalEquations equations(columns);
  VectorXd w;
  const auto peer = [&](MatrixXd& features) {
    design(x, features.data());
    peers::sums(library, rows_of(features), y.data(), equations.matrix.data(), equations.vector.data());
    w = equations.solve(library);
  };
  const auto afresh = [&, size = contest.size()] {
    MatrixXd features(size.rows, size.columns);
    peer(features);
  };
  const auto answer = [&] { return w; };
  contest.run({"ours", [&] { w = model.fit(x, y).coefficients(); }, answer},
              {{"OpenBLAS", afresh, answer}, {"OpenBLAS, reused", [&] { peer(kept); }, answer}}, tolerance);
}

void polynomial(Contest& contest) {
  const Index size = contest.size().columns;
  const auto design = [size](const VectorXd& x, double* out) {
    peers::polynomial_design(x.data(), x.size(), size, out);
  };
  fit_curve(contest, bl::Polynomial<double>(size - 1), design, 1e-7);  // The peer squares a condition number of 1e3.
}

void spline(Contest& contest) {
  const Index size = contest.size().columns;
  const auto design = [size](const VectorXd& x, double* out) {
    peers::spline_design(x.data(), x.size(), -1, 1, size, out);
  };
  fit_curve(contest, bl::BSpline<double>::uniform(-1, 1, size), design, 1e-9);
}

const Job polynomial_job("polynomial fit", {{10'000'000, 10}}, polynomial);
const Job spline_job("cubic spline fit", {{10'000'000, 40}}, spline);

}  // namespace bench::basis
