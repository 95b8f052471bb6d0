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

using Any = bl::AnyBasis<double>;

/// Writes the fitted curve at the first `shown` rows, at most.
constexpr Index shown = 100;
template <class Model>
void fitted(const Model& model, const Rows& x, const double* y, double* out) {
  const Index count = std::min(shown, x.rows());
  VectorXd::Map(out, count) = model.fit(x, VectorXd::Map(y, x.rows())).predict_mean(x.topRows(count));
}

/// A line in the first column, by REML or by `Regression`.
template <class... Noises>
void mixed(bool averaged, const Rows& x, const double* y, double* out, const Noises&... noises) {
  const auto run = [&](auto model) {
    ((model = model.with_noise(noises)), ...);
    fitted(model, x, y, out);
  };
  const Any line = bl::Polynomial(1);
  averaged ? run(bl::Regression(line)) : run(bl::EvidenceRegression(line, bl::Prior<double>::flat()));
}

bool averaging = false;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* cpu_path() { return bl::cpu_path(); }

void fit(Index rows, Index columns, const double* x, const double* y) {
  last_fit = bl::EvidenceRegression(bl::Linear<double>(columns), bl::Prior<double>::isotropic(bl::Variance{1}))
                 .fit(Rows(x, rows, columns), VectorXd::Map(y, rows));
}

void predict(Index rows, Index columns, const double* x, double* mean, double* std_dev) {
  const auto prediction = last_fit.value().predict(Rows(x, rows, columns));
  VectorXd::Map(mean, rows) = prediction.mean();
  VectorXd::Map(std_dev, rows) = prediction.std_dev();
}

void serial(Index rows, Index columns, const double* x, const double* y, double* out) {
  const Any basis = bl::concat(bl::Polynomial(2), bl::Fourier<double>(1.0, 2));
  fitted(bl::Regression(basis).with_noise(bl::SerialNoise(0)), Rows(x, rows, columns), y, out);
}

void grouped(Index rows, Index columns, const double* x, const double* y, double* out) {
  const Any basis = bl::with_intercept(bl::Linear(columns - 1));
  fitted(bl::Regression(basis).with_noise(bl::GroupedNoise(columns - 1)), Rows(x, rows, columns), y, out);
}

void set_averaging(bool on) { averaging = on; }

void slopes(Index rows, Index columns, const double* x, const double* y, double* out) {
  mixed(averaging, Rows(x, rows, columns), y, out, bl::GroupedNoise(1).with_slopes({0}));
}

void series(Index rows, Index columns, const double* x, const double* y, double* out) {
  mixed(averaging, Rows(x, rows, columns), y, out, bl::GroupedNoise(1).with_slopes({0}),
        bl::SerialNoise(0, {bl::SerialTerm::exponential}).within(1));
}

void crossed(Index rows, Index columns, const double* x, const double* y, double* out) {
  mixed(averaging, Rows(x, rows, columns), y, out, bl::GroupedNoise(1), bl::GroupedNoise(2));
}

void robust(Index rows, Index columns, const double* x, const double* y, double* out) {
  const Any basis = bl::with_intercept(bl::Linear(columns));
  fitted(bl::Regression(basis).with_noise(bl::StudentNoise()), Rows(x, rows, columns), y, out);
}

void splines(Index rows, Index columns, const double* x, const double* y, double* out) {
  std::vector<Any> parts;
  for (Index k = 0; k < columns; ++k)
    parts.emplace_back(bl::select_columns(bl::BSpline<>::uniform(0, 1, 20), {k}, columns));
  fitted(bl::Regression(bl::concat(parts)), Rows(x, rows, columns), y, out);
}

void evidence(Index rows, Index columns, const double* x, const double* y, double* out) {
  fitted(bl::EvidenceRegression(bl::Linear(columns), bl::Prior<double>::isotropic(bl::Variance{1})),
         Rows(x, rows, columns), y, out);
}

void relevance(Index rows, Index columns, const double* x, const double* y, double* out) {
  fitted(bl::EvidenceRegression(bl::Linear(columns)).with_scale_per_feature().with_fixed_noise(bl::StdDev{0.1}),
         Rows(x, rows, columns), y, out);
}

void set_gaussian(Index rows, Index columns, const double* covariance, const double* mean) {
  last_gaussian.emplace(VectorXd::Map(mean, rows), Rows(covariance, rows, columns));
}

void log_pdf(Index rows, Index columns, const double* x, double* out) {
  last_gaussian.value().log_pdf_rows(Rows(x, rows, columns), VectorXd::Map(out, rows));
}

}  // extern "C"
#pragma GCC visibility pop
