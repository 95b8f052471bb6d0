// A basis whose inputs are first brought to mean 0 and standard deviation 1.
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {

/// The type that `standardize` returns.
template <class Basis>
class Standardized : public detail::BasisInterface<Standardized<Basis>, detail::ScalarOf<Basis>,
                                                   Basis::SizeAtCompileTime, detail::TraitsOf<Basis>> {
 public:
  /// The type of inputs and features.
  using Scalar = typename Basis::Scalar;

  /// `basis` on inputs standardised as the columns of `x` would be.
  template <class X, detail::IfData<X> = 0>
  Standardized(Basis basis, const X& x) : Standardized(measured(std::move(basis), detail::as_matrix(x))) {}

  /// What is taken from each input.
  [[nodiscard]] Vector<Scalar> means() const { return state_->means; }
  /// What each input is then divided by.
  [[nodiscard]] Vector<Scalar> std_devs() const { return state_->std_devs; }
  /// The number of features.
  [[nodiscard]] Index size() const { return state_->basis.size(); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->basis.input_size(); }

 private:
  friend detail::Access;

  struct State {
    Basis basis;
    Vector<Scalar> means;
    Vector<Scalar> std_devs;
  };

  explicit Standardized(State state) : state_(std::move(state)), scales_(state_->std_devs) {
    for (Index k = 0; k < scales_.size(); ++k) scales_[k] = 1 / scales_[k];
  }

  /// Two passes, about the first row: an offset costs no digits.
  template <class Derived>
  static State measured(Basis basis, const Eigen::MatrixBase<Derived>& x) {
    using detail::Real;
    const char* where = "standardize";
    detail::check_inputs(where, x, basis.input_size());
    detail::check_at_least(where, "the number of rows of x", x.rows(), 2);
    const auto& rows = detail::sliceable(x);
    detail::check_finite(where, "x", rows);
    State state{std::move(basis), Vector<Scalar>(x.cols()), Vector<Scalar>(x.cols())};
    const auto count = static_cast<Real>(x.rows());
    for (Index k = 0; k < x.cols(); ++k) {
      const auto first = static_cast<Real>(rows.coeff(0, k));
      const auto from_first = [&](Index i) { return detail::difference(static_cast<Real>(rows.coeff(i, k)), first); };
      Real sum = 0;
      for (Index i = 0; i < x.rows(); ++i) sum += from_first(i);
      const Real shift = sum / count;
      Real scatter = 0;
      for (Index i = 0; i < x.rows(); ++i) scatter += detail::square(from_first(i) - shift);
      constexpr Real resolution = detail::resolution_of<typename Derived::Scalar, detail::AtLeastDouble<Scalar>>;
      if (detail::only_rounding(scatter / count, detail::square(first + shift), resolution)) {
        detail::refuse_value(where, {"column ", k, " of x is constant (", first,
                                     "), so it has no scale; leave it out, and use with_intercept for a constant"});
      }
      state.std_devs[k] = detail::narrow<Scalar>(where, "a standard deviation", std::sqrt(scatter / count));
      state.means[k] = static_cast<Scalar>(first + shift);
    }
    detail::check_finite(where, "means", state.means);
    return state;
  }

  void grant(const detail::Request* parts) { detail::grant(state_->basis, parts); }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const auto standardized = [&](Index k) { return sink.affine(inputs(k), state_->means[k], scales_[k]); };
    detail::expand(state_->basis, standardized, sink);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    const auto z = [&](Index k) {
      const detail::Variable x = inputs(k);
      return detail::Variable{x.column, x.scale * scales_[k], (x.offset + state_->means[k]) * scales_[k],
                              x.print.with(state_->means[k], state_->std_devs[k])};
    };
    detail::Layout layout = detail::layout_of(state_->basis, z);
    for (Index k = 0; layout.size <= max_features && k < input_size(); ++k) {
      layout.spanned.push_back(
          {inputs(k).print, static_cast<double>(state_->means[k]), static_cast<double>(state_->std_devs[k]), {}});
      layout.spanned.back().terms.emplace_back(z(k).print, 1 / detail::Real{scales_[k]});
    }
    return layout;
  }

  [[nodiscard]] detail::Names name_features(detail::Names inputs) const {
    for (std::string& input : inputs) input = detail::join({"z(", input, ")"});
    return detail::names_of(state_->basis, inputs);
  }

  detail::Owned<State> state_;
  Vector<Scalar> scales_;
};

/// `basis` on the inputs z = (input - mean) / standard deviation, with the moments of each column of `x` (over N, not
/// N - 1). They are fixed here: fits and predictions take raw inputs, while coefficients, priors, and any centres or
/// domain of `basis` refer to z.
/// @throws std::domain_error if a column is not finite, is constant, or varies only by rounding.
template <class Basis, class X, detail::IfData<X> = 0>
[[nodiscard]] Standardized<Basis> standardize(Basis basis, const X& x) {
  return Standardized<Basis>(std::move(basis), detail::as_matrix(x));
}

}  // namespace bayeslin
