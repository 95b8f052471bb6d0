// Marginals and conditionals: some of a Gaussian's variables, with the others ignored or observed.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "bayeslin/detail/gaussian/joint.hpp"

namespace bayeslin::detail {

/// Indices that are known, and so checked, at compile time.
template <int Dim, Index... Indices>
constexpr std::array<Index, sizeof...(Indices)> fixed_indices() {
  constexpr auto occurrences = [](Index i) { return (0 + ... + (Indices == i ? 1 : 0)); };
  static_assert(sizeof...(Indices) >= 1, "give at least one index");
  static_assert(((Indices >= 0) && ...), "an index is negative");
  static_assert(Dim == Eigen::Dynamic || ((Indices < Dim) && ...), "an index is out of range");
  static_assert(((occurrences(Indices) == 1) && ...), "an index is repeated");
  return {Indices...};
}

/// The compile-time number of variables that `Indices` leave.
template <int Dim, Index... Indices>
inline constexpr int size_without = Dim == Eigen::Dynamic ? Dim : Dim - int{sizeof...(Indices)};

/// All n variables: `indices` first, and then the others in their order.
template <int Dim, class Indices>
Vector<Index, Dim> chosen_first(const char* where, const Indices& indices, Index n) {
  Vector<Index, Dim> order = Vector<Index, Dim>::Zero(n);
  Vector<Index, Dim> chosen = order;
  Index count = 0;
  for (const Index j : indices) {
    if (j < 0 || j >= n) {
      refuse_shape(where,
                   {"index ", j, j < 0 ? " is negative" : " is out of range", "; the variables are 0 to ", n - 1});
    }
    if (std::exchange(chosen[j], 1) != 0) refuse_shape(where, {"index ", j, " is repeated"});
    order[count++] = j;
  }
  for (Index j = 0; j < n; ++j) {
    if (chosen[j] == 0) order[count++] = j;
  }
  return order;
}

/// Some variables of a diagonal form.
template <int Size, class Scalar, int Dim>
GaussianState<Scalar, Size> diagonal_subset(const char* where, const GaussianState<Scalar, Dim>& g,
                                            const Index* variables, Index count) {
  Vector<Scalar, Size> mean;
  mean.resize(count);
  for (Index k = 0; k < count; ++k) mean[k] = g.mean[variables[k]];
  return {std::move(mean),
          RootFactories<Scalar, Size>::diagonal(where, count, [&](Index k) { return g.root.scales[variables[k]]; })};
}

template <int Size, class Scalar, int Dim, class Indices>
GaussianState<Scalar, Size> marginal(const char* where, const GaussianState<Scalar, Dim>& g, const Indices& indices) {
  const auto count = static_cast<Index>(indices.size());
  check_at_least(where, "the number of indices", count, 1);
  const Vector<Index, Dim> order = chosen_first<Dim>(where, indices, g.root.size);
  if (g.root.form == Form::diagonal) return diagonal_subset<Size>(where, g, order.data(), count);

  Joint<Scalar, Dim, Size> joint(sources_of<Dim>(g), count);
  for (Index k = 0; k < count; ++k) joint.add(k, 1, g, order[k]);
  return joint.template leading<Size>(where, count, g.root.definite() ? Rank::full : Rank::numerical);
}

template <int Given, int Size, class Scalar, int Dim, class Indices, class Derived>
GaussianState<Scalar, Size> conditional(const GaussianState<Scalar, Dim>& g, const Indices& indices,
                                        const Eigen::MatrixBase<Derived>& given) {
  const char* where = "MultivariateNormal::conditional";
  const Index n = g.root.size;
  const auto count = static_cast<Index>(indices.size());
  const Vector<Index, Dim> order = chosen_first<Dim>(where, indices, n);
  if (count == n) refuse_shape(where, {"indices names every variable, but at least one must be left"});
  const auto values = read_finite_point<Scalar, Given>(where, "values", given, count);
  if (g.root.form == Form::diagonal) return diagonal_subset<Size>(where, g, order.data() + count, n - count);

  const Rank known = g.root.definite() ? Rank::full : Rank::numerical;
  Joint<Scalar, Dim, Dim> joint(sources_of<Dim>(g), n);
  for (Index k = 0; k < n; ++k) joint.add(k, 1, g, order[k]);
  joint.observe(where, "values is impossible", joint.template leading<Given>(where, count, known), values);
  return joint.template leading<Size>(where, n - count, known);
}

}  // namespace bayeslin::detail
