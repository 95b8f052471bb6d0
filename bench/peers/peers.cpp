#include "peers.hpp"

#include <cblas.h>
#include <f77blas.h>

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <random>

namespace peers {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Eigen::Map<const MatrixXd> view(Rows x) { return {x.data, x.rows, x.columns}; }

/// A design matrix is written so many rows at a time, which stay in cache until they are complete.
constexpr Index design_block_rows = 1024;

blasint blas(Index n) { return static_cast<blasint>(n); }

/// For each block of rows: `load(first, block)` fills it while it is in cache, and `store(first, norms)` receives
/// |L^-1 row|^2 for each of its rows.
template <class Load, class Store>
void whitened_norms(Blocking blocking, Rows x, const double* inverse_factor, Load load, Store store) {
  const Index d = x.columns;
  MatrixXd buffer(blocking.rows, d);
  MatrixXd product(blocking.library == Library::eigen ? blocking.rows : 0, d);
  VectorXd all_norms(blocking.rows);
  for (Index first = 0; first < x.rows; first += blocking.rows) {
    const Index n = std::min(blocking.rows, x.rows - first);
    auto block = buffer.topRows(n);
    load(first, block);
    if (blocking.library == Library::eigen) {
      product.topRows(n).noalias() =
          block * MatrixXd::Map(inverse_factor, d, d).transpose().triangularView<Eigen::Upper>();
    } else {
      cblas_dtrmm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, blas(n), blas(d), 1, inverse_factor,
                  blas(d), buffer.data(), blas(blocking.rows));
    }
    const MatrixXd& whitened = blocking.library == Library::eigen ? product : buffer;
    auto norms = all_norms.head(n);
    norms.setZero();
    for (Index j = 0; j < d; ++j) norms += whitened.col(j).head(n).cwiseAbs2();
    store(first, norms);
  }
}

template <int Size>
void log_pdf_fixed(Index count, const double* points, const double* mean, const double* covariance, double* out) {
  using Point = Eigen::Matrix<double, Size, 1>;
  using Square = Eigen::Matrix<double, Size, Size>;
  const Point centre = Point::Map(mean);
  const Eigen::LLT<Square> llt(Square::Map(covariance));
  const double log_normalizer = -std::log(llt.matrixLLT().diagonal().prod()) - Size * std::log(2 * std::acos(-1.0)) / 2;
  for (Index i = 0; i < count; ++i) {
    Point z = Point::Map(points + i * Size) - centre;
    llt.matrixL().solveInPlace(z);
    out[i] = log_normalizer - z.squaredNorm() / 2;
  }
}

}  // namespace

void use_one_thread() { openblas_set_num_threads(1); }
const char* openblas_version() { return openblas_get_config(); }
const char* openblas_kernels() { return openblas_get_corename(); }

void sums(Library library, Rows x, const double* y, double* gram, double* moment) {
  const Index n = x.rows;
  const Index d = x.columns;
  if (library == Library::eigen) {
    MatrixXd::Map(gram, d, d).setZero().selfadjointView<Eigen::Lower>().rankUpdate(view(x).transpose());
    VectorXd::Map(moment, d).noalias() = view(x).transpose() * VectorXd::Map(y, n);
  } else {
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, blas(d), blas(n), 1, x.data, blas(n), 0, gram, blas(d));
    cblas_dgemv(CblasColMajor, CblasTrans, blas(n), blas(d), 1, x.data, blas(n), y, 1, 0, moment, 1);
  }
}

void polynomial_design(const double* x, Index rows, Index size, double* design) {
  for (Index first = 0; first < rows; first += design_block_rows) {
    auto block = MatrixXd::Map(design, rows, size).middleRows(first, std::min(design_block_rows, rows - first));
    block.col(0).setOnes();
    for (Index j = 1; j < size; ++j)
      block.col(j) = block.col(j - 1).cwiseProduct(VectorXd::Map(x + first, block.rows()));
  }
}

void spline_design(const double* x, Index rows, double lo, double hi, Index size, double* design) {
  const Index pieces = size - 3;
  const double scale = static_cast<double>(pieces) / (hi - lo);
  for (Index first = 0; first < rows; first += design_block_rows) {
    auto block = MatrixXd::Map(design, rows, size).middleRows(first, std::min(design_block_rows, rows - first));
    block.setZero();
    for (Index i = 0; i < block.rows(); ++i) {
      const double place = (x[first + i] - lo) * scale;
      const Index j = std::min(static_cast<Index>(place), pieces - 1);
      const double u = place - static_cast<double>(j);
      const double v = 1 - u;
      block(i, j) = v * v * v * (1.0 / 6);
      block(i, j + 1) = 2.0 / 3 + u * u * (u / 2 - 1);
      block(i, j + 2) = 2.0 / 3 + v * v * (v / 2 - 1);
      block(i, j + 3) = u * u * u * (1.0 / 6);
    }
  }
}

void solve(Library library, Index size, double ridge, double* gram, double* moment) {
  auto matrix = MatrixXd::Map(gram, size, size);
  matrix.diagonal().array() += ridge;
  if (library == Library::eigen) {
    auto coefficients = VectorXd::Map(moment, size);
    Eigen::LLT<Eigen::Ref<MatrixXd>>(matrix).solveInPlace(coefficients);
  } else {
    char lower = 'L';
    blasint d = blas(size);
    blasint status = 0;
    BLASFUNC(dpotrf)(&lower, &d, gram, &d, &status);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, d, gram, d, moment, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, d, gram, d, moment, 1);
  }
}

void solve_by_qr(Rows x, const double* y, double ridge, double* work, double* coefficients) {
  const Index d = x.columns;
  auto stacked = MatrixXd::Map(work, x.rows + d, d + 1);
  stacked.topRows(x.rows) << view(x), VectorXd::Map(y, x.rows);
  stacked.bottomRows(d) = std::sqrt(ridge) * MatrixXd::Identity(d, d + 1);
  const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> in_place(stacked);
  VectorXd::Map(coefficients, d) =
      stacked.topLeftCorner(d, d).triangularView<Eigen::Upper>().solve(stacked.col(d).head(d));
}

void predict(Blocking blocking, Rows x, const double* w, const double* inverse_factor, double noise, double* mean,
             double* variance) {
  const auto load = [&](Index first, auto& block) {
    block = view(x).middleRows(first, block.rows());
    VectorXd::Map(mean + first, block.rows()).noalias() = block * VectorXd::Map(w, x.columns);
  };
  const auto store = [&](Index first, const auto& norms) {
    VectorXd::Map(variance + first, norms.size()) = noise + norms.array();
  };
  whitened_norms(blocking, x, inverse_factor, load, store);
}

void log_pdf(Blocking blocking, Rows x, const double* mean, const double* inverse_factor, double log_normalizer,
             double* out) {
  const auto load = [&](Index first, auto& block) {
    for (Index j = 0; j < x.columns; ++j) block.col(j) = view(x).col(j).segment(first, block.rows()).array() - mean[j];
  };
  const auto store = [&](Index first, const auto& norms) {
    VectorXd::Map(out + first, norms.size()) = log_normalizer - norms.array() / 2;
  };
  whitened_norms(blocking, x, inverse_factor, load, store);
}

void log_pdf_points(Index size, Index count, const double* points, const double* mean, const double* covariance,
                    double* out) {
  (size == 3 ? log_pdf_fixed<3> : log_pdf_fixed<6>)(count, points, mean, covariance, out);
}

void draw(unsigned seed, Index rows, Index size, const double* mean, const double* factor, double* out) {
  constexpr Index block_rows = 480;
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal;
  MatrixXd z(block_rows, size);
  for (Index first = 0; first < rows; first += block_rows) {
    auto block = MatrixXd::Map(out, rows, size).middleRows(first, std::min(block_rows, rows - first));
    std::generate_n(z.data(), z.size(), [&] { return normal(engine); });
    block.rowwise() = Eigen::RowVectorXd::Map(mean, size);
    block.noalias() +=
        z.topRows(block.rows()) * MatrixXd::Map(factor, size, size).transpose().triangularView<Eigen::Upper>();
  }
}

}  // namespace peers
