// What all models share: a basis, and the ways in which data reach the solver.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/fit/fit.hpp"
#include "bayeslin/detail/fit/problem.hpp"
#include "bayeslin/detail/fit/sparse_rows.hpp"
#include "bayeslin/detail/fit/state.hpp"
#include "bayeslin/regression/fits.hpp"
#include "bayeslin/regression/prior.hpp"
#include "bayeslin/statistics/statistics.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/fit/given.hpp"
#endif

namespace bayeslin::detail {

/// `basis`, with the feature that `concat` dropped given back to each part that `prior` shrinks. A prior on the others
/// alone would hold that level, or that end of a spline, at 0.
template <class Basis, class Scalar>
Basis whole_where_shrunk(Basis basis, [[maybe_unused]] const Prior<Scalar>& prior) {
  if constexpr (spare_features<Basis>() > 0) {
    const Layout layout = layout_of(basis);
    List<Request> wanted;
    for (Index k = 0; k < layout.parts.size(); ++k)
      wanted.push_back(layout.parts[k].lost_a_share() && Access::state(prior).shrinks_all(layout, k) ? Request::whole
                                                                                                     : Request::none);
    if (std::count(wanted.begin(), wanted.end(), Request::whole) > 0) grant(basis, wanted.data());
  }
  return basis;
}

/// The members of every model. Its constructor completes the `Problem`.
/// @tparam OnStack whether its fits may be made on the stack.
template <class Basis, class Fit, bool OnStack = (small_capacity<Basis> > 0)>
class Model {
 public:
  /// The basis's scalar type.
  using Scalar = ScalarOf<Basis>;

  /// Fits the targets `y` to the inputs `x`, one observation a row.
  /// @throws std::invalid_argument for a wrong shape, std::domain_error for a value that is not finite or a
  /// coefficient that nothing determines.
  template <class X = Braces, class Y = Braces, IfData<X, Y> = 0>
  [[nodiscard]] Fit fit(const X& x, const Y& y, Threads threads = {}) const {
    return fit_rows(as_matrix(x), one_column(where("fit"), "y", as_matrix(y)), Absent{}, threads);
  }

  /// Row i has noise variance s2 / `weights(i)`. Weight 0 leaves the row out, whatever it holds.
  template <class X = Braces, class Y = Braces, class W = Braces, IfData<X, Y, W> = 0>
  [[nodiscard]] Fit fit(const X& x, const Y& y, const W& weights, Threads threads = {}) const {
    const Where caller = where("fit");
    return fit_rows(as_matrix(x), one_column(caller, "y", as_matrix(y)),
                    one_column(caller, "weights", as_matrix(weights)), threads);
  }

  /// For an `Eigen::SparseMatrix`, whose sums cost the square of the nonzeros in each row. The basis must be `Linear`,
  /// with or without an intercept. `weights` are optional.
  template <class X, class Y, class... W, IfData<Y, W...> = 0>
  [[nodiscard]] Fit fit(const Eigen::SparseMatrixBase<X>& x, const Y& y, const W&... weights) const {
    if (!WideRows::suit(*layout(), x.rows())) return fit(statistics(x, y, weights...));
    using Entry = typename X::Scalar;
    const SparseRows rows(x);  // A wide fit keeps its rows dense.
    const auto entry = [&rows](Index i, Index j) { return static_cast<Entry>(rows(i, j)); };
    return fit(Matrix<Entry>::NullaryExpr(x.rows(), x.cols(), entry), y, weights...);
  }

  /// Nested vectors may be ragged, and do not say which way the rows run.
  template <class Entry, class... Rest, class Remedy = copy_the_rows_into_an_Eigen_matrix>
  void fit(const std::vector<std::vector<Entry>>&, const Rest&...) const
      BAYESLIN_MISTAKE("copy the rows into an Eigen matrix");

  /// Fits the rows that `statistics` has summed.
  [[nodiscard]] Fit fit(const Statistics<Scalar>& statistics) const {
    require_white_noise("fit");
    Sample sample{nullptr, {}, sums_of(where("fit"), statistics)};
    return fit_one(problem_.method(where("fit"), problem_, sample));
  }

  /// A fit for each column of `y`, in time that is linear in their number. A few targets at a time share a pass
  /// over the data, and a factorisation unless each learns a prior of its own.
  template <class X, class Y, IfData<X, Y> = 0>
  [[nodiscard]] Fits<Fit> fit_each(const X& x, const Y& y, Threads threads = {}) const {
    return fit_all(as_matrix(x), as_matrix(y), Absent{}, threads);
  }

  /// The same with weights, which all the targets share.
  template <class X, class Y, class W, IfData<X, Y, W> = 0>
  [[nodiscard]] Fits<Fit> fit_each(const X& x, const Y& y, const W& weights, Threads threads = {}) const {
    return fit_all(as_matrix(x), as_matrix(y), one_column(where("fit_each"), "weights", as_matrix(weights)), threads);
  }

  /// The sums of these rows, to merge with others and then fit. They are always in double-double.
  template <class X, class Y, IfData<X, Y> = 0>
  [[nodiscard]] Statistics<Scalar> statistics(const X& x, const Y& y, Threads threads = {}) const {
    return sum(as_matrix(x), as_matrix(y), Absent{}, threads);
  }

  /// The same with weights.
  template <class X, class Y, class W, IfData<X, Y, W> = 0>
  [[nodiscard]] Statistics<Scalar> statistics(const X& x, const Y& y, const W& weights, Threads threads = {}) const {
    return sum(as_matrix(x), as_matrix(y), one_column(where("statistics"), "weights", as_matrix(weights)), threads);
  }

  /// The same for a sparse matrix, as in `fit`.
  template <class X, class Y, class... W, IfData<Y, W...> = 0>
  [[nodiscard]] Statistics<Scalar> statistics(const Eigen::SparseMatrixBase<X>& x, const Y& y,
                                              const W&... weights) const {
    static_assert(
        passes_inputs<Basis>,
        "bayeslin: a sparse x holds the features themselves; use Linear(columns) or with_intercept(Linear(columns))");
    require_white_noise("statistics");
    const Where caller = where("statistics");
    check_shape(caller, "x", x, x.rows(), basis_->input_size());
    check_dense(caller, basis_->size());
    Moments sums = Moments::blank(layout(), 1, std::is_same_v<Scalar, float>);
    sums.resolution = resolution_of<typename X::Scalar, double>;
    SparseRows(x).sum(caller, x.cols(), entries_of<double>(caller, "y", as_matrix(y), x.rows()),
                      List<double>(entries_of<double>(caller, "weights", as_matrix(weights), x.rows())...), sums);
    return Access::make<Statistics<Scalar>>(std::move(sums));
  }

  /// The basis.
  [[nodiscard]] Basis basis() const { return *basis_; }

 protected:
  Model(const char* name, Basis basis)
      : name_(name), basis_(std::move(basis)), problem_{std::make_shared<Layout>(layout_of(*basis_))} {}

  [[nodiscard]] Where where(const char* member = "") const { return {name_, member}; }

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const {
    if (problem_.layout == nullptr) refuse_moved_from();
    return problem_.layout;
  }

  /// The sums in `statistics`, once they are known to be of this basis.
  [[nodiscard]] Moments sums_of(Where caller, const Statistics<Scalar>& statistics) const {
    Moments moments = Access::state(statistics);
    if (moments.targets() == 0)
      refuse_shape(caller, {"the statistics are of points, which have no targets; use add(features, y)"});
    moments.adopt(caller, layout());
    if (moments.resolution == 0) moments.resolution = resolution_of<double, AtLeastDouble<Scalar>>;
    return moments;
  }

  /// `prior` on this model's features.
  [[nodiscard]] std::shared_ptr<const Penalties> penalties(const Prior<Scalar>& prior, bool as_shape = false) const {
    return Access::state(prior).on(where(), {*layout(), as_shape});
  }

  /// Makes it a model that learns no scale of its prior.
  /// @tparam Flat whether the prior is known to be.
  template <bool Flat = false>
  void assume(Assumptions assumptions) {
    constexpr int size = Basis::SizeAtCompileTime;
    problem_.assumed = std::move(assumptions);
    problem_.is_given = true;
    if constexpr (is_polynomial<Basis> || (size != Eigen::Dynamic && size < 32)) {
      problem_.method = Flat ? least_squares : solve_given;
    } else {
      problem_.method = solve_given_refined;
    }
    if constexpr (may_be_wide<Basis> && !Flat) problem_.wide_method = solve_given_wide;
    if constexpr (OnStack) {
      constexpr auto prepare = Flat ? SmallModel::of_flat : SmallModel::of;
      if (layout()->size <= small_capacity<Basis>) problem_.on_stack = prepare(problem_);
    }
  }

  /// Makes it a model that learns the scales of this shape by `Method`, and in the dual form by `WideMethod`.
  template <auto Method, auto WideMethod>
  void learn(std::shared_ptr<const Penalties> shape) {
    problem_.assumed.prior = std::move(shape);
    problem_.scales = Problem::Scales::by_block;
    problem_.is_given = false;
    problem_.method = Method;
    if constexpr (may_be_wide<Basis>) problem_.wide_method = WideMethod;
    problem_.on_stack = nullptr;
  }

  const char* name_;
  Owned<Basis> basis_;
  Problem problem_;

 private:
  void require_white_noise(const char* member) const {
    if (problem_.noise == nullptr) return;
    refuse_shape(where(member),
                 {problem_.noise->kind, " weighs each row by all the others, so chunks cannot be summed apart; ",
                  "give all the rows to fit(x, y)"});
  }

  template <class X, class Y, class W>
  [[nodiscard]] List<Estimate> estimates(const char* member, const Eigen::MatrixBase<X>& x,
                                         const Eigen::MatrixBase<Y>& y, const W& weights, Threads threads,
                                         Index first_target = -1) const {
    return with_features(
        where(member), *basis_, problem_.layout, problem_.noise ? problem_.noise->inputs : 0, x, y, weights,
        [&](const Rows& rows) {
          Sample sample{&rows, threads, {}};
          return problem_.method(rows.where, problem_, sample);
        },
        first_target);
  }

  [[nodiscard]] Fit fit_one(List<Estimate> each) const {
    return Access::make<Fit>(where("fit"), *basis_, std::move(each[0]));
  }

  /// By the route that suits the shape: small, wide or general.
  template <class X, class Y, class W>
  [[nodiscard]] Fit fit_rows(const Eigen::MatrixBase<X>& given, const Y& y, const W& weights, Threads threads) const {
    const Where caller = where("fit");
    const auto& x = sliceable(given);
    if constexpr (OnStack) {
      if (problem_.on_stack && x.rows() > 0 && x.rows() < large_batch && x.cols() == basis_->input_size()) {
        typename FitState<Basis>::Small on_stack;
        if constexpr (passes_inputs<Basis> && std::is_same_v<W, Absent>) {
          if (on_stack.solve(problem_.on_stack, PlainSums<small_capacity<Basis>>(
                                                    basis_->size(), x, beside_inputs(caller, "y", y, x.rows()))))
            return Access::make<Fit>(caller, *basis_, std::as_const(on_stack));
        }
        SmallSums<Basis> sums(basis_->size());
        if (sums.read(caller, *basis_, *problem_.layout, x, beside_inputs(caller, "y", y, x.rows()),
                      beside_inputs(caller, "weights", weights, x.rows())) &&
            on_stack.solve(problem_.on_stack, sums)) {
          return Access::make<Fit>(caller, *basis_, std::as_const(on_stack));
        }
      }
    }
    if constexpr (may_be_wide<Basis>) {
      if (problem_.wide_method != nullptr && !problem_.noise && WideRows::suit(*layout(), x.rows()) &&
          x.cols() == basis_->input_size() && y.rows() == x.rows()) {
        const std::shared_ptr<const WideRows> rows = read_wide(caller, *basis_, problem_.layout, x, y, weights);
        if (auto wide = rows ? problem_.wide_method(caller, problem_, rows) : std::nullopt)
          return Access::make<Fit>(caller, *basis_, std::move(*wide));
      }
    }
    return fit_one(estimates("fit", x, y, weights, threads));
  }

  /// The targets that one factor can serve share it, and the others get whole fits.
  template <class X, class Y, class W>
  [[nodiscard]] Fits<Fit> fit_all(const Eigen::MatrixBase<X>& given, const Eigen::MatrixBase<Y>& targets,
                                  const W& weights, Threads threads) const {
    const Where caller = where("fit_each");
    const auto& x = sliceable(given);
    const auto& y = sliceable(targets);
    check_at_least(caller, "the number of targets", y.cols(), 1);
    // The products of the targets with each other are of no use, so a pass has about as many of them as features.
    const Index together = round_up(2 * layout()->size + 6, 12) - layout()->size - 1;
    std::optional<ManyTargets> shared;
    if (!std::is_same_v<Scalar, long double> && ManyTargets::suit(problem_, x.rows(), y.cols())) {
      const auto factor = [&](const Rows& rows) { return ManyTargets::of(rows, problem_.assumed, y.cols()); };
      shared = with_features(caller, *basis_, layout(), 0, x, y.middleCols(0, 1), weights, factor, 0);
    }
    Matrix<Scalar> coefficients = shared ? solve_tiles(*shared, y) : Matrix<Scalar>();
    const auto is_left = [&](Index t) { return t < y.cols() && !(shared && shared->is_certified(t)); };
    std::vector<Fit> whole;
    for (Index first = 0; first < y.cols();) {
      Index count = 0;
      while (count < together && is_left(first + count)) ++count;
      if (count == 0) {
        ++first;
        continue;
      }
      for (Estimate& estimate :
           estimates("fit_each", x, y.middleCols(first, count), weights, threads, y.cols() > 1 ? first : -1)) {
        whole.push_back(Access::make<Fit>(caller, *basis_, std::move(estimate)));
        if (shared) coefficients.row(first) = whole.back().coefficients().transpose();
        ++first;
      }
    }
    return Access::make<Fits<Fit>>(caller, *basis_, std::move(whole), std::move(shared), std::move(coefficients));
  }

  /// Returns the coefficients, a row for each column of `y`.
  template <class Y>
  [[nodiscard]] Matrix<Scalar> solve_tiles(ManyTargets& shared, const Y& y) const {
    constexpr Index tile = ManyTargets::tile;
    const List<Index>& rows = shared.used_rows();
    Matrix<Scalar> coefficients(y.cols(), basis_->size());
    List<double> in(rows.size() * tile);
    List<double> out(coefficients.cols() * tile);
    for (Index first = 0; first < y.cols(); first += tile) {
      const Index count = (std::min)(tile, y.cols() - first);
      bool gathered = false;
      if constexpr (has_true_strides<Y> && std::is_same_v<typename Y::Scalar, double>) {
        gathered = count == tile && rows.size() == y.rows() && y.rowStride() == 1;
        if (gathered) shared.gather(y.data() + first * y.colStride(), y.colStride(), in.data());
      }
      for (Index t = 0; !gathered && t < tile; ++t) {
        const Index column = first + (std::min)(t, count - 1);
        for (Index i = 0; i < rows.size(); ++i) in[i * tile + t] = static_cast<double>(y.coeff(rows[i], column));
      }
      shared.solve(in.data(), out.data());
      auto block = coefficients.middleRows(first, count);
      block = Eigen::Map<const Matrix<double>, 0, Eigen::OuterStride<tile>>(out.data(), count, block.cols())
                  .template cast<Scalar>();
      if (is_finite(block.sum())) continue;
      for (Index k = 0; k < out.size(); ++k) {
        if (shared.is_certified(first + k % tile) && !is_finite(static_cast<Scalar>(out[k])))
          narrow<Scalar>(where("fit_each"), "a coefficient", out[k]);
      }
    }
    return coefficients;
  }

  template <class X, class Y, class W>
  [[nodiscard]] Statistics<Scalar> sum(const Eigen::MatrixBase<X>& x, const Eigen::MatrixBase<Y>& y, const W& weights,
                                       Threads threads) const {
    require_white_noise("statistics");
    const Where caller = where("statistics");
    const auto exact = [threads](const Rows& rows) { return sum_rows(rows, Sums::exact, threads); };
    return Access::make<Statistics<Scalar>>(
        with_features(caller, *basis_, problem_.layout, 0, x, one_column(caller, "y", y), weights, exact));
  }
};

}  // namespace bayeslin::detail
