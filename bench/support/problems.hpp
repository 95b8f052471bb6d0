// Seeded data, and the peers, that several jobs share.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <random>

#include "../peers/peers.hpp"
#include "contest.hpp"

namespace bench {

namespace bl = bayeslin;

/// Independent uniform entries of mean 0 and variance 1.
inline MatrixXd random_matrix(Index rows, Index columns, unsigned seed) {
  std::mt19937_64 engine(seed);
  const double step = std::sqrt(3.0) * 0x1p-52;
  return MatrixXd::NullaryExpr(rows, columns, [&] { return step * (static_cast<double>(engine() >> 11) - 0x1p52); });
}

inline peers::Rows rows_of(const MatrixXd& x) { return {x.data(), x.rows(), x.cols()}; }

/// The inverse of the lower triangle of `factor`.
inline MatrixXd inverse_of_lower(const MatrixXd& factor) {
  return factor.triangularView<Eigen::Lower>().solve(MatrixXd::Identity(factor.rows(), factor.cols()));
}

/// y = X w + noise, with signal and noise of variance about 1.
struct Regression {
  static constexpr double ridge = 1e-2;  ///< The prior's precision, and so the ridge, since the noise has variance 1.

  explicit Regression(MatrixXd inputs)
      : x(std::move(inputs)),
        y(x * VectorXd(random_matrix(x.cols(), 1, 2) / std::sqrt(x.cols())) + random_matrix(x.rows(), 1, 3)) {}
  explicit Regression(Size size) : Regression(random_matrix(size.rows, size.columns, 1)) {}

  template <class Scalar = double, int Features = Eigen::Dynamic>
  [[nodiscard]] auto model() const {
    return bl::BayesianRegression(bl::Linear<Scalar, Features>(x.cols()),
                                  bl::Prior<Scalar>::isotropic(bl::Precision{ridge}), bl::Variance{1.0});
  }

  MatrixXd x;
  VectorXd y;
};

/// N(mean, L L') with a dense, well-conditioned L.
struct Gaussian {
  explicit Gaussian(Index size) : mean(random_matrix(size, 1, 5)), factor(random_matrix(size, size, 6)) {
    factor *= 0.5 / std::sqrt(size);
    factor.triangularView<Eigen::StrictlyUpper>().setZero();
    factor.diagonal().setConstant(1.25);
  }

  template <class Scalar = double>
  [[nodiscard]] bl::MultivariateNormal<Scalar> ours() const {
    return bl::MultivariateNormal<Scalar>::from_cholesky(mean.cast<Scalar>().eval(), factor.cast<Scalar>().eval());
  }

  VectorXd mean;
  MatrixXd factor;
};

/// The epistemic variance is about D / N; unscaled, an error in it would hide behind the mean.
inline VectorXd comparable(const VectorXd& mean, const VectorXd& epistemic_variance, Size size) {
  VectorXd both(2 * size.rows);
  both << mean, epistemic_variance * (static_cast<double>(size.rows) / static_cast<double>(size.columns));
  return both;
}

/// The peers' storage for the sums, which `solve` turns into the factor and the coefficients.
struct NormalEquations {
  explicit NormalEquations(Index size) : matrix(MatrixXd::Zero(size, size)), vector(size) {}

  void sum(peers::Library library, const Regression& problem) {
    peers::sums(library, rows_of(problem.x), problem.y.data(), matrix.data(), vector.data());
  }
  const VectorXd& solve(peers::Library library) {
    peers::solve(library, vector.size(), Regression::ridge, matrix.data(), vector.data());
    return vector;
  }

  MatrixXd matrix;
  VectorXd vector;
};

/// An entrant for each library; `work` takes a `peers::Library`.
template <class Work>
std::vector<Entrant> each_library(Work work, const std::function<VectorXd()>& answer) {
  return {{"Eigen", [work] { work(peers::Library::eigen); }, answer},
          {"OpenBLAS", [work] { work(peers::Library::openblas); }, answer}};
}

/// An entrant for each good way to multiply rows by a triangle; `work` takes a `peers::Blocking`.
template <class Work>
std::vector<Entrant> each_blocking(Work work, const std::function<VectorXd()>& answer) {
  const auto entrant = [&](const std::string& name, peers::Blocking blocking) {
    return Entrant{name + '/' + std::to_string(blocking.rows), [work, blocking] { work(blocking); }, answer};
  };
  return {entrant("Eigen", {peers::Library::eigen, 480}), entrant("OpenBLAS", {peers::Library::openblas, 480}),
          entrant("OpenBLAS", {peers::Library::openblas, 1920})};
}

/// A sine of each input, of rising frequency, with a spline of 20 functions for each.
struct Additive {
  explicit Additive(Size size)
      : x(random_matrix(size.rows, size.columns, 1).array().tanh()),
        y(0.3 * random_matrix(size.rows, 1, 2)),
        basis(splines(size.columns)) {
    for (Index k = 0; k < x.cols(); ++k) y += (static_cast<double>(k + 1) * x.col(k)).array().sin().matrix();
  }

  static bl::AnyBasis<double> splines(Index inputs) {
    std::vector<bl::AnyBasis<double>> parts;
    for (Index k = 0; k < inputs; ++k)
      parts.emplace_back(bl::select_columns(bl::BSpline<>::uniform(-1, 1, 20), {k}, inputs));
    return bl::concat(parts);
  }

  [[nodiscard]] bl::Prior<double> prior() const {
    return bl::Prior<double>::blocks({static_cast<std::size_t>(x.cols()), bl::Prior<double>::differences(2)});
  }

  MatrixXd x;
  VectorXd y;
  bl::AnyBasis<double> basis;
};

}  // namespace bench
