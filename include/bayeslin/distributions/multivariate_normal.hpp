/// @file
/// The multivariate normal distribution.
#pragma once

#include <cmath>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/core/spread.hpp"
#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/gaussian/rows.hpp"
#include "bayeslin/detail/gaussian/subsets.hpp"
#include "bayeslin/distributions/nearest_covariance.hpp"

namespace bayeslin {

template <class Scalar, int Dim>
class MultivariateNormal;

namespace detail {
template <class Scalar, int Dim>
MultivariateNormal<Scalar, Dim> gaussian_of(GaussianState<Scalar, Dim> state);
}  // namespace detail

/// The Gaussian N(mean, S). S is checked and factored once, and kept in one of three forms: dense and positive
/// definite, diagonal, or semidefinite. See also gaussian_algebra.hpp and gaussian_measures.hpp.
///
/// With a fixed `Dim`, construction and the calls for one point never use the heap. A wrong shape throws
/// `std::invalid_argument` and a wrong value `std::domain_error`. No check depends on the units of the variables.
template <class Scalar = double, int Dim = Eigen::Dynamic>
class MultivariateNormal {
  static_assert(std::is_floating_point_v<Scalar>, "Scalar must be float, double or long double");
  static_assert(Dim == Eigen::Dynamic || Dim >= 1, "Dim must be positive, or Eigen::Dynamic");

 public:
  /// From a covariance matrix that is symmetric to half its digits, and not singular to rounding.
  template <class Mean, class Covariance, detail::IfData<Mean> = 0>
  MultivariateNormal(const Mean& mean, const Eigen::EigenBase<Covariance>& covariance)
      : MultivariateNormal("MultivariateNormal", detail::as_matrix(mean),
                           &Factories::template from_covariance<Covariance>, covariance) {}

  /// From the lower triangular L, with a positive diagonal, for which L L' is the covariance.
  template <class Mean, class Factor, detail::IfData<Mean> = 0>
  [[nodiscard]] static MultivariateNormal from_cholesky(const Mean& mean, const Eigen::EigenBase<Factor>& factor) {
    return {"MultivariateNormal::from_cholesky", detail::as_matrix(mean), &Factories::template from_cholesky<Factor>,
            factor};
  }

  /// From the inverse of the covariance matrix.
  template <class Mean, class Inverse, detail::IfData<Mean> = 0>
  [[nodiscard]] static MultivariateNormal from_precision(const Mean& mean, const Eigen::EigenBase<Inverse>& precision) {
    return {"MultivariateNormal::from_precision", detail::as_matrix(mean), &Factories::template from_precision<Inverse>,
            precision};
  }

  /// From the lower triangular M, with a positive diagonal, for which M M' is the inverse of the covariance.
  template <class Mean, class Factor, detail::IfData<Mean> = 0>
  [[nodiscard]] static MultivariateNormal from_precision_cholesky(const Mean& mean,
                                                                  const Eigen::EigenBase<Factor>& factor) {
    return {"MultivariateNormal::from_precision_cholesky", detail::as_matrix(mean),
            &Factories::template from_precision_cholesky<Factor>, factor};
  }

  /// Of independent variables. Memory and the time for a point are O(D), and D may exceed `max_features`.
  template <class Mean, class Variances, detail::IfData<Mean, Variances> = 0>
  [[nodiscard]] static MultivariateNormal diagonal(const Mean& mean, const Variances& variances) {
    const char* where = "MultivariateNormal::diagonal";
    Point centre = read_mean(where, detail::as_matrix(mean));
    return MultivariateNormal(State(std::move(centre), Factories::from_variances(where, detail::as_matrix(variances),
                                                                                 detail::as_matrix(mean).size())));
  }

  /// The same with one spread for all of them.
  template <class Mean, detail::IfData<Mean> = 0>
  [[nodiscard]] static MultivariateNormal isotropic(const Mean& mean, Spread spread) {
    const char* where = "MultivariateNormal::isotropic";
    Point centre = read_mean(where, detail::as_matrix(mean));
    const auto std_dev = [value = spread.std_dev<detail::Real>()](Index /*variable*/) { return value; };
    return MultivariateNormal(
        State(std::move(centre), Factories::diagonal(where, detail::as_matrix(mean).size(), std_dev)));
  }

  /// From a covariance that may be singular, to the rounding of its own scalar type, but not indefinite.
  /// The distribution then lies on its support, a plane of `rank()` dimensions. Densities are per unit of volume in
  /// that plane, and 0 at a point that is off it by more than half the digits of a standard deviation.
  template <class Mean, class Covariance, detail::IfData<Mean> = 0>
  [[nodiscard]] static MultivariateNormal semidefinite(const Mean& mean,
                                                       const Eigen::EigenBase<Covariance>& covariance) {
    const char* where = "MultivariateNormal::semidefinite";
    return MultivariateNormal(
        detail::semidefinite_state(where, read_dense_mean(where, detail::as_matrix(mean)), covariance));
  }

  /// The number of variables.
  [[nodiscard]] Index dimension() const { return state_->mean.size(); }

  /// The rank of the covariance: `dimension()`, unless it is singular.
  [[nodiscard]] Index rank() const { return state_->root.rank; }

  /// The mean.
  [[nodiscard]] const Vector<Scalar, Dim>& mean() const& { return state_->mean; }
  /// The mean of a temporary, by value.
  [[nodiscard]] Vector<Scalar, Dim> mean() const&& { return state_->mean; }

  /// The variance of each variable.
  [[nodiscard]] Vector<Scalar, Dim> variances() const {
    return state_->root.variances("MultivariateNormal::variances");
  }

  /// The covariance matrix, computed on each call, of at most `max_features` variables.
  /// @throws std::domain_error if a variance is outside the range of `Scalar`.
  [[nodiscard]] Matrix<Scalar, Dim> covariance() const {
    return state_->root.covariance("MultivariateNormal::covariance");
  }

  /// L: the lower triangular Cholesky factor of the covariance. If that is singular, a variable that is determined by
  /// those before it has a column of zeros.
  [[nodiscard]] Matrix<Scalar, Dim> cholesky() const { return state_->root.lower("MultivariateNormal::cholesky"); }

  /// The log-density at `x`, a row or a column: -(k log 2 pi + log det S + |L^-1 (x - mean)|^2) / 2.
  /// It is minus infinity at an infinite point. A NaN is refused.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Scalar log_pdf(const X& x) const {
    return log_pdf_at("MultivariateNormal::log_pdf", detail::as_matrix(x));
  }

  /// The density at `x`.
  template <class X = detail::Braces, detail::IfData<X> = 0>
  [[nodiscard]] Scalar pdf(const X& x) const {
    return std::exp(log_pdf_at("MultivariateNormal::pdf", detail::as_matrix(x)));
  }

  /// The log-density at each row of `x`.
  template <class X, detail::IfData<X> = 0>
  [[nodiscard]] Vector<Scalar> log_pdf_rows(const X& x, Threads threads = {}) const {
    Vector<Scalar> out(detail::as_matrix(x).rows());
    log_pdf_rows(detail::as_matrix(x), out, threads);
    return out;
  }

  /// The same into `out`, which must have an entry for each row. If a NaN is refused, `out` may be partly written.
  template <class X, detail::IfData<X> = 0>
  void log_pdf_rows(const X& x, Eigen::Ref<Vector<Scalar>, 0, Eigen::InnerStride<>> out, Threads threads = {}) const {
    detail::write_distances("MultivariateNormal::log_pdf_rows", *state_, state_->log_density(), detail::as_matrix(x),
                            out, threads);
  }

  /// The same into any other writable view, such as `table(seq(0, 9, 2), 1)`, by way of a temporary.
  template <class X, class Out, std::enable_if_t<detail::is_indirect_view<std::decay_t<Out>>, int> = 0,
            detail::IfData<X> = 0>
  void log_pdf_rows(const X& x, Out&& out, Threads threads = {}) const {
    detail::check_vector("MultivariateNormal::log_pdf_rows", "out", out, detail::as_matrix(x).rows());
    out = log_pdf_rows(detail::as_matrix(x), threads).reshaped(out.rows(), out.cols());
  }

  /// The density at each row of `x`.
  template <class X, detail::IfData<X> = 0>
  [[nodiscard]] Vector<Scalar> pdf_rows(const X& x, Threads threads = {}) const {
    Vector<Scalar> out(detail::as_matrix(x).rows());
    detail::write_distances("MultivariateNormal::pdf_rows", *state_, state_->log_density(), detail::as_matrix(x), out,
                            threads);
    for (Scalar& value : out) value = std::exp(value);  // Eigen's exp does not reach 0.
    return out;
  }

  /// One draw, mean + L z, with z standard normal. `rng` is any standard random engine.
  template <class Engine>
  [[nodiscard]] Vector<Scalar, Dim> sample(Engine& rng) const {
    Point z;
    z.resize(dimension());
    detail::standard_normals(rng, z.data(), dimension());
    state_->root.color(z, state_->mean);
    return z;
  }

  /// `count` draws, one a row. They come from a faster generator that `rng` seeds, so they differ from single draws.
  template <class Engine>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Dim> sample(Engine& rng, Index count, Threads threads = {}) const {
    detail::check_at_least("MultivariateNormal::sample", "count", count, 0);
    Matrix<Scalar, Eigen::Dynamic, Dim> out(count, dimension());
    sample_into(rng, out, threads);
    return out;
  }

  /// Writes the draws of `sample(rng, out.rows())` into `out`: a matrix or a writable view with `dimension()` columns.
  template <class Engine, class Out>
  void sample_into(Engine& rng, Out&& out, Threads threads = {}) const {
    static_assert(std::is_same_v<decltype(out(0, 0)), Scalar&>, "out must be a writable matrix of the type Scalar");
    detail::check_columns("MultivariateNormal::sample_into", "out", out.cols(), dimension(), "");
    if constexpr (detail::is_indirect_view<std::decay_t<Out>>) {
      out = sample(rng, out.rows(), threads);
    } else {
      const detail::Draws<Scalar> draws(out.data(), out.rows(), out.cols(), {out.colStride(), out.rowStride()});
      detail::write_draws(*state_, detail::draw_key(rng), draws, threads);
    }
  }

  /// The distribution of the variables `indices`, in that order.
  [[nodiscard]] MultivariateNormal<Scalar> marginal(const std::vector<Index>& indices) const {
    return detail::gaussian_of(detail::marginal<Eigen::Dynamic>("MultivariateNormal::marginal", *state_, indices));
  }

  /// The same with a fixed size: `g.marginal<2, 0>()`.
  template <Index... Indices>
  [[nodiscard]] MultivariateNormal<Scalar, int{sizeof...(Indices)}> marginal() const {
    return detail::gaussian_of(detail::marginal<int{sizeof...(Indices)}>("MultivariateNormal::marginal", *state_,
                                                                         detail::fixed_indices<Dim, Indices...>()));
  }

  /// The distribution of the other variables, in their order, given that variable `indices[k]` equals `values[k]`.
  /// @throws std::domain_error if the covariance is singular and rules those values out.
  template <class Values, detail::IfData<Values> = 0>
  [[nodiscard]] MultivariateNormal<Scalar> conditional(const std::vector<Index>& indices, const Values& values) const {
    return detail::gaussian_of(
        detail::conditional<Eigen::Dynamic, Eigen::Dynamic>(*state_, indices, detail::as_matrix(values)));
  }

  /// The same for values in braces: `g.conditional({2, 0}, {0.5, 1.5})`.
  [[nodiscard]] MultivariateNormal<Scalar> conditional(const std::vector<Index>& indices,
                                                       std::initializer_list<Scalar> values) const {
    return conditional(indices, detail::vector_at(values.begin(), static_cast<Index>(values.size())));
  }

  /// The same with a size that stays fixed: `g.conditional<2, 0>(values)`.
  template <Index... Indices, class Values, detail::IfData<Values> = 0>
  [[nodiscard]] MultivariateNormal<Scalar, detail::size_without<Dim, Indices...>> conditional(
      const Values& values) const {
    return detail::gaussian_of(detail::conditional<int{sizeof...(Indices)}, detail::size_without<Dim, Indices...>>(
        *state_, detail::fixed_indices<Dim, Indices...>(), detail::as_matrix(values)));
  }

 private:
  friend detail::Access;
  using State = detail::GaussianState<Scalar, Dim>;
  using Factories = detail::RootFactories<Scalar, Dim>;
  using Point = Vector<Scalar, Dim>;

  explicit MultivariateNormal(State state) : state_(std::move(state)) {}

  /// `make_root` is one of the `Factories`. The braces have the mean checked first.
  template <class Mean, class MakeRoot, class Given>
  MultivariateNormal(const char* where, const Eigen::MatrixBase<Mean>& mean, MakeRoot make_root, const Given& matrix)
      : state_(State{read_dense_mean(where, mean), make_root(where, matrix, mean.size())}) {}

  template <class Derived>
  static Point read_mean(const char* where, const Eigen::MatrixBase<Derived>& mean) {
    detail::check_at_least(where, "the size of mean", mean.size(), 1);
    return detail::read_finite_point<Scalar, Dim>(where, "mean", mean, Dim == Eigen::Dynamic ? mean.size() : Dim);
  }

  template <class Derived>
  static Point read_dense_mean(const char* where, const Eigen::MatrixBase<Derived>& mean) {
    detail::check_dimension(where, "the size of mean", mean.size(), Dim);
    return read_mean(where, mean);
  }

  template <class Derived>
  Scalar log_pdf_at(const char* where, const Eigen::MatrixBase<Derived>& x) const {
    return state_->at(where, state_->log_density(), detail::read_point<Scalar, Dim>(where, "x", x, dimension()));
  }

  detail::Owned<State, Dim == Eigen::Dynamic> state_;
};

/// The scalar type and the dimension are those of the mean; integers mean double.
template <class Mean, class Covariance, detail::IfData<Mean> = 0>
MultivariateNormal(const Mean&, const Eigen::EigenBase<Covariance>&)
    -> MultivariateNormal<detail::Floating<detail::EntryType<Mean>>, detail::MatrixOf<Mean>::SizeAtCompileTime>;

namespace detail {

template <class Scalar, int Dim>
MultivariateNormal<Scalar, Dim> gaussian_of(GaussianState<Scalar, Dim> state) {
  return Access::make<MultivariateNormal<Scalar, Dim>>(std::move(state));
}

/// N(mean, R R') for a D x K matrix R, K >= D. R R' is never formed, so any condition number is accepted.
template <class Scalar, int Dim, class Mean, class Derived>
MultivariateNormal<Scalar, Dim> gaussian_from_root(const char* where, const Eigen::MatrixBase<Mean>& mean,
                                                   const Eigen::MatrixBase<Derived>& root) {
  return Access::make<MultivariateNormal<Scalar, Dim>>(where, mean,
                                                       &RootFactories<Scalar, Dim>::template from_root<Derived>, root);
}

}  // namespace detail
}  // namespace bayeslin
