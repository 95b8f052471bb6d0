/// @file
/// The multivariate normal distribution.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "bayeslin/core/checks.hpp"
#include "bayeslin/distributions/covariance_root.hpp"
#include "bayeslin/kernels/random.hpp"
#include "bayeslin/kernels/read_rows.hpp"

namespace bayeslin {
namespace detail {
struct GaussianAccess;
}  // namespace detail

/// The Gaussian N(mean, S) for a positive definite S, which is checked and factored once as L L'.
///
/// With a fixed `Dim`, construction and the calls for one point never use the heap. A wrong shape throws
/// `std::invalid_argument` and a wrong value `std::domain_error`. No check depends on the units of the variables.
template <class Scalar = double, int Dim = Eigen::Dynamic>
class MultivariateNormal {
  static_assert(std::is_floating_point_v<Scalar>, "Scalar must be float, double or long double");
  static_assert(Dim == Eigen::Dynamic || Dim >= 1, "Dim must be positive, or Eigen::Dynamic");

 public:
  /// From a covariance matrix that is symmetric to half its digits, and not singular to rounding.
  template <class Mean, class Covariance>
  MultivariateNormal(const Eigen::MatrixBase<Mean>& mean, const Eigen::EigenBase<Covariance>& covariance)
      : MultivariateNormal("MultivariateNormal", mean, &Root::template from_covariance<Covariance>, covariance) {}

  /// From the lower triangular L, with a positive diagonal, for which L L' is the covariance.
  template <class Mean, class Factor>
  [[nodiscard]] static MultivariateNormal from_cholesky(const Eigen::MatrixBase<Mean>& mean,
                                                        const Eigen::EigenBase<Factor>& factor) {
    return {"MultivariateNormal::from_cholesky", mean, &Root::template from_cholesky<Factor>, factor};
  }

  /// From the inverse of the covariance matrix.
  template <class Mean, class Inverse>
  [[nodiscard]] static MultivariateNormal from_precision(const Eigen::MatrixBase<Mean>& mean,
                                                         const Eigen::EigenBase<Inverse>& precision) {
    return {"MultivariateNormal::from_precision", mean, &Root::template from_precision<Inverse>, precision};
  }

  /// From the lower triangular M, with a positive diagonal, for which M M' is the inverse of the covariance.
  template <class Mean, class Factor>
  [[nodiscard]] static MultivariateNormal from_precision_cholesky(const Eigen::MatrixBase<Mean>& mean,
                                                                  const Eigen::EigenBase<Factor>& factor) {
    return {"MultivariateNormal::from_precision_cholesky", mean, &Root::template from_precision_cholesky<Factor>,
            factor};
  }

  /// The number of variables.
  [[nodiscard]] Index dimension() const { return mean_.size(); }

  /// The mean.
  [[nodiscard]] const Vector<Scalar, Dim>& mean() const& { return mean_; }
  /// The mean of a temporary, by value.
  [[nodiscard]] Vector<Scalar, Dim> mean() const&& { return mean_; }

  /// The covariance matrix, computed as L L' on each call.
  /// @throws std::domain_error if a variance is outside the range of `Scalar`.
  [[nodiscard]] Matrix<Scalar, Dim> covariance() const { return root_.covariance("MultivariateNormal::covariance"); }

  /// L: the lower triangular Cholesky factor of the covariance.
  [[nodiscard]] Matrix<Scalar, Dim> cholesky() const { return root_.lower(); }

  /// The log-density at `x`, a row or a column: -(k log 2 pi + log det S + |L^-1 (x - mean)|^2) / 2.
  /// It is minus infinity at an infinite point. A NaN is refused.
  template <class Derived>
  [[nodiscard]] Scalar log_pdf(const Eigen::MatrixBase<Derived>& x) const {
    return log_pdf_at("MultivariateNormal::log_pdf", x);
  }

  /// The density at `x`.
  template <class Derived>
  [[nodiscard]] Scalar pdf(const Eigen::MatrixBase<Derived>& x) const {
    return std::exp(log_pdf_at("MultivariateNormal::pdf", x));
  }

  /// The log-density at each row of `x`.
  template <class Derived>
  [[nodiscard]] Vector<Scalar> log_pdf_rows(const Eigen::MatrixBase<Derived>& x) const {
    Vector<Scalar> out(x.rows());
    log_pdf_rows(x, out);
    return out;
  }

  /// The same into `out`, which must have an entry for each row. If a NaN is refused, `out` may be partly written.
  template <class Derived>
  void log_pdf_rows(const Eigen::MatrixBase<Derived>& x,
                    Eigen::Ref<Vector<Scalar>, 0, Eigen::InnerStride<>> out) const {
    write_log_pdfs("MultivariateNormal::log_pdf_rows", x, out);
  }

  /// The density at each row of `x`.
  template <class Derived>
  [[nodiscard]] Vector<Scalar> pdf_rows(const Eigen::MatrixBase<Derived>& x) const {
    Vector<Scalar> out(x.rows());
    write_log_pdfs("MultivariateNormal::pdf_rows", x, out);
    for (Scalar& value : out) value = std::exp(value);  // Eigen's exp does not reach 0.
    return out;
  }

  /// One draw, mean + L z, with z standard normal. `rng` is any standard random engine.
  template <class Engine>
  [[nodiscard]] Vector<Scalar, Dim> sample(Engine& rng) const {
    Point z;
    z.resize(dimension());
    detail::standard_normals(rng, z.data(), dimension());
    root_.color(z, mean_);
    return z;
  }

  /// `count` draws, one a row. They come from a faster generator that `rng` seeds, so they differ from single draws.
  template <class Engine>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Dim> sample(Engine& rng, Index count) const {
    detail::check_at_least("MultivariateNormal::sample", "count", count, 0);
    Matrix<Scalar, Eigen::Dynamic, Dim> out(count, dimension());
    sample_into(rng, out);
    return out;
  }

  /// Writes the draws of `sample(rng, out.rows())` into `out`: a matrix, `Map` or block with `dimension()` columns.
  template <class Engine, class Out>
  void sample_into(Engine& rng, Out&& out) const {
    static_assert(std::is_same_v<decltype(out.data()), Scalar*>, "out must be a writable matrix of the type Scalar");
    check_columns("MultivariateNormal::sample_into", "out", out.cols(), "");
    const detail::StreamKey key = detail::draw_key(rng);
    const Draws draws(out.data(), out.rows(), out.cols(), {out.colStride(), out.rowStride()});
    const detail::Buffer<Scalar> scratch(2 * detail::row_granule * dimension());
    for (Index first = 0; first < out.rows(); first += detail::block_rows) {
      sample_block(key, first, scratch.data(), draws);
    }
  }

 private:
  friend struct detail::GaussianAccess;
  using Root = detail::CovarianceRoot<Scalar, Dim>;
  using Point = Vector<Scalar, Dim>;
  using Values = Eigen::Ref<Vector<Scalar>, 0, Eigen::InnerStride<>>;
  using Draws = Eigen::Map<detail::ColumnMajor<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

  /// `make_root` is one of the factories of `Root`.
  template <class Mean, class MakeRoot, class Given>
  MultivariateNormal(const char* where, const Eigen::MatrixBase<Mean>& mean, MakeRoot make_root, const Given& matrix)
      : mean_(read_mean(where, mean)),
        root_(make_root(where, matrix, dimension())),
        log_normalizer_(static_cast<Scalar>(
            -(static_cast<detail::Real>(dimension()) * detail::log_two_pi<detail::Real> + root_.log_determinant()) /
            2)) {}

  /// A copy of a row or column, evaluated once.
  template <class Derived>
  BAYESLIN_INLINE static Point read_point(const char* where, const char* name, const Eigen::MatrixBase<Derived>& x,
                                          Index size) {
    detail::check_vector(where, name, x, size);
    if constexpr (Derived::IsVectorAtCompileTime) {
      return x.template cast<Scalar>();
    } else {
      return x.template cast<Scalar>().reshaped(size, Eigen::fix<1>);
    }
  }

  template <class Derived>
  static Point read_mean(const char* where, const Eigen::MatrixBase<Derived>& mean) {
    detail::check_dimension(where, "the size of mean", mean.size(), Dim);
    Point point = read_point(where, "mean", mean, mean.size());
    detail::check_finite(where, "mean", point);
    return point;
  }

  void check_columns(const char* where, const char* name, Index cols, const char* hint) const {
    if (cols == dimension()) return;
    detail::refuse_shape(where, {name, " has ", cols, " column", detail::plural(cols), " but the dimension is ",
                                 dimension(), "; each row is one point", hint});
  }

  template <class Derived>
  Scalar log_pdf_at(const char* where, const Eigen::MatrixBase<Derived>& x) const {
    const Point point = read_point(where, "x", x, dimension());
    const Scalar distance = root_.squared_distance(point, mean_);
    return detail::is_finite(distance) ? log_normalizer_ - distance / 2 : careful_log_pdf(where, point, no_row);
  }

  static constexpr Index no_row = -1;

  /// For a point whose squared distance came out not finite: it holds a NaN, it is infinite, or a step overflowed.
  BAYESLIN_COLD Scalar careful_log_pdf(const char* where, const Point& x, Index row) const {
    for (Index j = 0; j < dimension(); ++j) {
      if (!detail::is_nan(x[j])) continue;
      if (row == no_row) detail::refuse_value(where, {"x(", j, ") is NaN"});
      detail::refuse_value(where, {"x(", row, ", ", j, ") is NaN"});
    }
    return static_cast<Scalar>(log_normalizer_ - root_.careful_squared_distance(x, mean_) / 2);
  }

  template <class Derived>
  void write_log_pdfs(const char* where, const Eigen::MatrixBase<Derived>& x, Values out) const {
    check_columns(where, "x", x.cols(), x.cols() == 1 ? ", and for a single point use log_pdf or pdf" : "");
    detail::check_vector(where, "out", out, x.rows());
    const auto& rows = detail::cheap_to_slice(x);
    detail::Block<Scalar> block;
    for (Index first = 0; first < x.rows(); first += detail::block_rows) {
      block.reset(std::min(detail::block_rows, x.rows() - first));
      detail::read_rows(rows, first, block);
      log_pdf_block(where, block, first, out);
    }
  }

  void log_pdf_block(const char* where, detail::Block<Scalar>& block, Index first, Values& out) const {
    auto values = detail::vector_at(block.scratch(), block.rows());
    root_.squared_distances(block, mean_, values.data());
    values.array() = log_normalizer_ - values.array() * Scalar{0.5};
    const bool all_finite = detail::is_finite(values.sum());
    for (Index i = 0; !all_finite && i < block.rows(); ++i) {
      if (detail::is_finite(values[i])) continue;
      const Point point = Point::NullaryExpr(dimension(), [&](Index j) { return block[j].hi[i]; });
      values[i] = careful_log_pdf(where, point, first + i);
    }
    if (out.innerStride() == 1) {
      std::copy_n(values.data(), values.size(), out.data() + first);
    } else {
      out.segment(first, values.size()) = values;
    }
  }

  /// Draws the block of rows that starts at `first` from a stream of its own, a panel at a time while that is in cache.
  void sample_block(const detail::StreamKey& key, Index first, Scalar* scratch, Draws out) const {
    constexpr Index panel_rows = detail::row_granule;
    Scalar* const z = scratch;
    Eigen::Map<detail::ColumnMajor<Scalar>> spare(z + panel_rows * dimension(), panel_rows, dimension());
    detail::NormalStream stream(key, first / detail::block_rows);
    for (Index i = first; i < std::min(first + detail::block_rows, out.rows()); i += panel_rows) {
      stream.fill(z, spare.size());
      const Index rows = std::min(panel_rows, out.rows() - i);
      if (rows == panel_rows && out.rowStride() == 1) {
        root_.color_panel(z, mean_, &out(i, 0), out.colStride(), i + 2 * panel_rows <= out.rows());
      } else {
        root_.color_panel(z, mean_, spare.data(), panel_rows, false);
        for (Index k = 0; k < rows; ++k) out.row(i + k) = spare.row(k);
      }
    }
  }

  Point mean_;
  Root root_;
  Scalar log_normalizer_;  // -(k log 2 pi + log det S) / 2
};

/// The scalar type and the dimension are those of the mean; integers mean double.
template <class Mean, class Covariance>
MultivariateNormal(const Eigen::MatrixBase<Mean>&, const Eigen::EigenBase<Covariance>&)
    -> MultivariateNormal<detail::Floating<typename Mean::Scalar>, Mean::SizeAtCompileTime>;

namespace detail {

/// The door through which the library's own functions reach a Gaussian's factor.
struct GaussianAccess {
  template <class Scalar, int Dim, class... Args>
  static MultivariateNormal<Scalar, Dim> make(const Args&... args) {
    return {args...};
  }
};

/// N(mean, R R') for a D x K matrix R, K >= D. R R' is never formed, so any condition number is accepted.
template <class Scalar, int Dim, class Mean, class Derived>
MultivariateNormal<Scalar, Dim> gaussian_from_root(const char* where, const Eigen::MatrixBase<Mean>& mean,
                                                   const Eigen::MatrixBase<Derived>& root) {
  return GaussianAccess::make<Scalar, Dim>(where, mean, &CovarianceRoot<Scalar, Dim>::template from_root<Derived>,
                                           root);
}

}  // namespace detail
}  // namespace bayeslin
