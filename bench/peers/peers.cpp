#include "peers.hpp"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <random>

namespace peers {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A design matrix is written so many rows at a time, which stay in cache until they are complete.
constexpr Index design_block_rows = 1024;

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

template <int Size>
void predict_each(Index size, Index count, const double* points, const double* w, const double* factor, double noise,
                  double* mean, double* variance) {
  using Point = Eigen::Matrix<double, Size, 1>;
  using Square = Eigen::Matrix<double, Size, Size>;
  const Point coefficients = Point::Map(w, size);
  const Square lower = Square::Map(factor, size, size);
  Point z(size);
  for (Index i = 0; i < count; ++i) {
    z = Point::Map(points + i * size, size);
    mean[i] = coefficients.dot(z);
    lower.template triangularView<Eigen::Lower>().solveInPlace(z);
    variance[i] = noise + z.squaredNorm();
  }
}

}  // namespace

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

void solve_by_qr(Rows x, const double* y, double ridge, double* work, double* coefficients) {
  const Index d = x.columns;
  auto stacked = MatrixXd::Map(work, x.rows + d, d + 1);
  stacked.topRows(x.rows) << MatrixXd::Map(x.data, x.rows, d), VectorXd::Map(y, x.rows);
  stacked.bottomRows(d) = std::sqrt(ridge) * MatrixXd::Identity(d, d + 1);
  const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> in_place(stacked);
  VectorXd::Map(coefficients, d) =
      stacked.topLeftCorner(d, d).triangularView<Eigen::Upper>().solve(stacked.col(d).head(d));
}

void solve_each(Rows x, Rows y, double* work, double* coefficients, double* errors) {
  const auto design = MatrixXd::Map(x.data, x.rows, x.columns);
  const Eigen::LLT<MatrixXd> factor(design.transpose() * design);
  auto residuals = MatrixXd::Map(work, y.rows, y.columns) = MatrixXd::Map(y.data, y.rows, y.columns);
  auto w = MatrixXd::Map(coefficients, x.columns, y.columns);
  w.noalias() = design.transpose() * residuals;
  factor.solveInPlace(w);
  residuals.noalias() -= design * w;
  const VectorXd variances =
      factor.solve(MatrixXd::Identity(x.columns, x.columns)).diagonal() / static_cast<double>(x.rows - x.columns);
  MatrixXd::Map(errors, y.columns, x.columns).noalias() =
      residuals.colwise().norm().transpose().eval() * variances.cwiseSqrt().transpose();
}

void cubic_by_qr(Rows x, const double* y, double* work, double* errors) {
  auto design = MatrixXd::Map(work, x.rows, 5);
  design.col(0).setOnes();
  for (Index k = 1; k < 4; ++k)
    design.col(k) = design.col(k - 1).array() * (VectorXd::Map(x.data, x.rows).array() - x.data[0]);
  design.col(4) = VectorXd::Map(y, x.rows);
  const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> in_place(design);
  const MatrixXd inverse = design.topLeftCorner(4, 4).triangularView<Eigen::Upper>().solve(MatrixXd::Identity(4, 4));
  VectorXd::Map(work + 4 * x.rows + 5, 4) = inverse * design.col(4).head(4);
  VectorXd::Map(errors, 4) =
      inverse.rowwise().norm() * (std::abs(design(4, 4)) / std::sqrt(static_cast<double>(x.rows - 4)));
}

void log_pdf_points(Index size, Index count, const double* points, const double* mean, const double* covariance,
                    double* out) {
  (size == 3 ? log_pdf_fixed<3> : log_pdf_fixed<6>)(count, points, mean, covariance, out);
}

void predict_points(bool fixed_size, Index size, Index count, const double* points, const double* w,
                    const double* factor, double noise, double* mean, double* variance) {
  const auto each = !fixed_size ? predict_each<Eigen::Dynamic> : size == 4 ? predict_each<4> : predict_each<10>;
  each(size, count, points, w, factor, noise, mean, variance);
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
