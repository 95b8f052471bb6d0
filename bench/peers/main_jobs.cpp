// The peers of the posterior, the prediction and the log-pdf, which are also built for AVX2.
#include <cblas.h>
#include <f77blas.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <string>

#include "peers.hpp"

namespace peers {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

Eigen::Map<const MatrixXd> view(Rows x) { return {x.data, x.rows, x.columns}; }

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

}  // namespace

void use_one_thread() { openblas_set_num_threads(1); }
const char* openblas_version() { return openblas_get_config(); }
const char* openblas_kernels() { return openblas_get_corename(); }

const char* eigen_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  static const std::string version = std::to_string(EIGEN_WORLD_VERSION) + '.' + std::to_string(EIGEN_MAJOR_VERSION) +
                                     '.' + std::to_string(EIGEN_MINOR_VERSION);
  return version.c_str();
#endif
}
const char* eigen_flags() { return PEER_FLAGS; }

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

void posterior(Library library, Rows x, const double* y, double ridge, double* work, double* coefficients) {
  const bool wide = x.rows < x.columns;
  const Index size = std::min(x.rows, x.columns);
  auto factor = MatrixXd::Map(work, size, size);
  auto solved = VectorXd::Map(wide ? work + 2 * size * size : coefficients, size);
  if (!wide) {
    sums(library, x, y, work, solved.data());
  } else if (library == Library::eigen) {
    factor.setZero().selfadjointView<Eigen::Lower>().rankUpdate(view(x));
  } else {
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, blas(size), blas(x.columns), 1, x.data, blas(size), 0, work,
                blas(size));
  }
  if (wide) solved = VectorXd::Map(y, size);
  solve(library, size, ridge, work, solved.data());
  if (wide) VectorXd::Map(coefficients, x.columns).noalias() = view(x).transpose() * solved;
  if (library == Library::eigen) {
    auto inverse = MatrixXd::Map(work + size * size, size, size);
    factor.triangularView<Eigen::Lower>().solveInPlace(inverse.setIdentity());
  } else {
    blasint n = blas(size), info = 0;
    char lower = 'L', general = 'N';
    BLASFUNC(dtrtri)(&lower, &general, &n, work, &n, &info);
  }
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

}  // namespace peers
