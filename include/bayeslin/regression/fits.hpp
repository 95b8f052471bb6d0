/// @file
/// The fits of many targets on the same inputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/lazy.hpp"
#include "bayeslin/detail/fit/many_targets.hpp"
#include "bayeslin/detail/fit/predictive_form.hpp"

namespace bayeslin {

/// What `fit_each` returns. It is read like a `const std::vector<Fit>`, and converts to one. Copies share their fits.
///
/// Thousands of targets on a small design share one factor. `coefficients()` and `standard_errors()` are then far
/// quicker than the whole fits, which are all made when the first is asked for.
template <class Fit>
class Fits {
 public:
  /// The fits' scalar type.
  using Scalar = typename Fit::Scalar;
  /// A whole fit.
  using value_type = Fit;  // NOLINT(readability-identifier-naming): the standard library's name

  /// The number of targets.
  [[nodiscard]] std::size_t size() const {
    return state().shared ? static_cast<std::size_t>(state().coefficients.rows()) : state().whole.size();
  }
  /// Always false.
  [[nodiscard]] bool empty() const { return size() == 0; }

  /// A row for each target.
  [[nodiscard]] Matrix<Scalar> coefficients() const {
    return state().shared ? state().coefficients : stacked([](const Fit& fit) { return fit.coefficients(); });
  }

  /// A row for each target.
  [[nodiscard]] Matrix<Scalar> standard_errors() const {
    const State& s = state();
    if (!s.shared) return stacked([](const Fit& fit) { return fit.standard_errors(); });
    Matrix<Scalar> errors(s.coefficients.rows(), s.coefficients.cols());
    const detail::List<double> factors = s.shared->noise_factors();
    const auto by_target = Vector<double>::Map(factors.data(), errors.rows());
    for (Index j = 0; j < errors.cols(); ++j) {
      const detail::Real unit = s.shared->unit_errors()[j];
      for (const double factor : {by_target.minCoeff(), by_target.maxCoeff()})
        detail::narrow<Scalar>("Fits::standard_errors", "a standard error", factor * unit);
      errors.col(j) = (static_cast<double>(unit) * by_target).template cast<Scalar>();
    }
    auto next = s.whole.begin();
    for (Index t = 0; next != s.whole.end(); ++t) {
      if (!s.shared->is_certified(t)) errors.row(t) = (next++)->standard_errors().transpose();
    }
    return errors;
  }

  /// The whole fits.
  operator std::vector<Fit>() const { return all(); }  // NOLINT(google-explicit-constructor)

  /// That of column `target` of y.
  /// @throws std::invalid_argument if there is none.
  [[nodiscard]] const Fit& operator[](std::size_t target) const {
    if (target >= size()) detail::refuse_shape("Fits", {"the index is ", target, " but there are ", size(), " fits"});
    return all()[target];
  }
  /// The same.
  [[nodiscard]] const Fit& at(std::size_t target) const { return (*this)[target]; }
  /// That of the first column.
  [[nodiscard]] const Fit& front() const { return all().front(); }
  /// That of the last.
  [[nodiscard]] const Fit& back() const { return all().back(); }
  /// The first of them, which the others follow.
  [[nodiscard]] const Fit* data() const { return all().data(); }
  /// For a loop over them.
  [[nodiscard]] typename std::vector<Fit>::const_iterator begin() const { return all().begin(); }
  /// Its end.
  [[nodiscard]] typename std::vector<Fit>::const_iterator end() const { return all().end(); }

 private:
  friend detail::Access;
  using Basis = decltype(std::declval<const Fit&>().basis());

  struct State {
    detail::Where where;
    Basis basis;
    std::vector<Fit> whole;                     // Those that `shared` does not have, in order.
    std::optional<detail::ManyTargets> shared;  // If there is one,
    Matrix<Scalar> coefficients;                // these are of all the targets.
    detail::Lazy<std::vector<Fit>> all{};
  };

  Fits(detail::Where where, const Basis& basis, std::vector<Fit> whole, std::optional<detail::ManyTargets> shared,
       Matrix<Scalar> coefficients)
      : state_(std::make_shared<const State>(
            State{where, basis, std::move(whole), std::move(shared), std::move(coefficients)})) {}

  [[nodiscard]] const State& state() const {
    if (state_ == nullptr) detail::refuse_moved_from();
    return *state_;
  }

  [[nodiscard]] const std::vector<Fit>& all() const {
    const State& s = state();
    if (!s.shared) return s.whole;
    return s.all.get([&s] {
      std::vector<Fit> fits;
      fits.reserve(static_cast<std::size_t>(s.coefficients.rows()));
      auto next = s.whole.begin();
      for (Index t = 0; t < s.coefficients.rows(); ++t)
        fits.push_back(s.shared->is_certified(t)
                           ? detail::Access::make<Fit>(s.where, s.basis, s.shared->estimate(s.where, t))
                           : *next++);
      return fits;
    });
  }

  template <class Row>
  [[nodiscard]] Matrix<Scalar> stacked(const Row& row_of) const {
    Matrix<Scalar> result(static_cast<Index>(size()), state().basis.size());
    Index t = 0;
    for (const Fit& fit : state().whole) result.row(t++) = row_of(fit).transpose();
    return result;
  }

  std::shared_ptr<const State> state_;
};

}  // namespace bayeslin
