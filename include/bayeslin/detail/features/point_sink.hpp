// Receives the features of one point. formula.hpp says what a sink does.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/features/formula.hpp"

namespace bayeslin::detail {

/// Features of one point, in type `T`, for a basis of type `Scalar`. It makes no use of the heap.
template <class Scalar, class T>
class PointSink {
 public:
  using Value = T;
  using Number = T;
  static constexpr bool quiet = false;

  PointSink(Where where, T* features, const double* origins)
      : where_(where), first_(features), next_(features), origins_(origins) {}

  [[nodiscard]] Where where() const { return where_; }
  [[nodiscard]] Index position() const { return next_ - first_; }
  [[nodiscard]] bool clean() const { return clean_; }

  void one() { pass(1); }
  void pass(T value) { *next_++ = value; }
  [[nodiscard]] T feature(Index j) const { return first_[j]; }
  void drop(Index j) { next_ = std::copy(first_ + j + 1, next_, first_ + j); }
  T check(T value) {
    clean_ = clean_ && is_finite(value);
    return value;
  }

  template <class Formula, class Inputs>
  BAYESLIN_INLINE void map(const Formula& formula, const Inputs& inputs) {
    for (Index k = 0; k < formula.inputs; ++k) check(inputs(k));
    using P = Pack<Working<Formula, T>, 1>;
    formula(Lanes<P, false, Entries<Inputs>, T>{{inputs}, Formula::monomial ? origins_ : nullptr, next_, 1});
    if (Formula::monomial && origins_ != nullptr) origins_ += formula.inputs;
    next_ += formula.outputs;
  }

  template <class Formula, class Inputs>
  BAYESLIN_INLINE void map_band(const Formula& formula, const Inputs& inputs) {
    map(formula, inputs);
  }

  template <class Send>
  void combine(const Combination& recipe, const Send& send) {
    Workspace<T> space(recipe.sent);
    T* const first = std::exchange(first_, space.data());
    T* const next = std::exchange(next_, space.data());
    const double* const origins = origins_;
    Workspace<double> inner(recipe.origins);
    if (origins != nullptr) {
      recipe.scatter(origins, inner.data());
      origins_ = inner.data();
    }
    send();
    if (origins != nullptr) origins_ = origins + recipe.kept_origins.size();
    first_ = first;
    next_ = next;
    for (const auto& [i, j] : recipe.pairs) pass(space.data()[i] * (j != Combination::alone ? space.data()[j] : 1));
  }

  T affine(T value, T shift, T scale) { return difference(value, shift) * scale; }

  template <class Function, class Inputs>
  void call(const Function& function, Index input_size, Index size, const Inputs& inputs) {
    Workspace<Scalar> row(input_size);
    for (Index k = 0; k < input_size; ++k) row.data()[k] = static_cast<Scalar>(check(inputs(k)));
    std::fill_n(next_, size, T{0});
    if constexpr (std::is_same_v<Scalar, T>) {
      if (clean_) function(row.data(), 1, next_);
    } else if (clean_) {
      Workspace<Scalar> features(size);
      function(row.data(), 1, features.data());
      std::copy_n(features.data(), size, next_);
    }
    next_ += size;
  }

  template <class Visit>
  void for_each(T value, const Visit& visit) const {
    visit(value);
  }

 protected:
  template <class Inputs>
  struct Entries {
    const Inputs& inputs;

    template <class P>
    [[nodiscard]] BAYESLIN_INLINE P load(Index k) const {
      return {inputs(k)};
    }
  };

 private:
  Where where_;
  T* first_;
  T* next_;
  const double* origins_;
  bool clean_ = true;
};

/// Features of one point. It notes an input outside the basis's domain instead of refusing it, and writes to `centred`
/// the inputs that have origins.
template <class Scalar, class T>
class QuietSink : public PointSink<Scalar, T> {
 public:
  static constexpr bool quiet = true;
  bool outside = false;

  QuietSink(Where where, T* features, const double* origins, double* centred)
      : PointSink<Scalar, T>(where, features, origins), centred_(centred) {}

  template <class Formula, class Inputs>
  BAYESLIN_INLINE void map(const Formula& formula, const Inputs& inputs) {
    for (Index k = 0; Formula::monomial && k < formula.inputs; ++k) *centred_++ = static_cast<double>(inputs(k));
    PointSink<Scalar, T>::map(formula, inputs);
  }

  template <class Send>
  void combine(const Combination& recipe, const Send& send) {
    Workspace<double> inner(recipe.origins);
    double* const outer = std::exchange(centred_, inner.data());
    PointSink<Scalar, T>::combine(recipe, send);
    recipe.gather(inner.data(), outer);
    centred_ = outer + recipe.kept_origins.size();
  }

 private:
  double* centred_;
};

}  // namespace bayeslin::detail
