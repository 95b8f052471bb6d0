// The library as others.py calls it, through ctypes. Matrices are row-major, as numpy's are.
#include <bayeslin/bayeslin.hpp>
#include <optional>

namespace {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;
using Rows = Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

std::optional<bl::EvidenceFit<bl::Linear<double>>> last_fit;
std::optional<bl::MultivariateNormal<double>> last_gaussian;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* cpu_path() { return bl::cpu_path(); }

void fit(Index rows, Index columns, const double* x, const double* y) {
  last_fit = bl::EvidenceRegression(bl::Linear<double>(columns)).fit(Rows(x, rows, columns), VectorXd::Map(y, rows));
}

void predict(Index rows, Index columns, const double* x, double* mean, double* std_dev) {
  const auto prediction = last_fit.value().predict(Rows(x, rows, columns));
  VectorXd::Map(mean, rows) = prediction.mean();
  VectorXd::Map(std_dev, rows) = prediction.std_dev();
}

void set_gaussian(Index rows, Index columns, const double* covariance, const double* mean) {
  last_gaussian.emplace(VectorXd::Map(mean, rows), Rows(covariance, rows, columns));
}

void log_pdf(Index rows, Index columns, const double* x, double* out) {
  last_gaussian.value().log_pdf_rows(Rows(x, rows, columns), VectorXd::Map(out, rows));
}

}  // extern "C"
#pragma GCC visibility pop
