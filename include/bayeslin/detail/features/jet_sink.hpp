// Receives the features of a point that moves along a line, with their slopes. formula.hpp says what a sink does.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/features/formula.hpp"

namespace bayeslin::detail {

template <class Formula, class = void>
inline constexpr bool has_reach = false;
template <class Formula>
inline constexpr bool has_reach<Formula, std::void_t<decltype(&Formula::reach)>> = true;

template <class Scalar>
class JetSink {
 public:
  using Value = Jet;
  using Number = Real;
  static constexpr bool quiet = false;

  JetSink(Where where, const double* origins) : where_(where), origins_(origins) {}

  [[nodiscard]] Where where() const { return where_; }
  [[nodiscard]] Index position() const { return features.size(); }
  void one() { features.emplace_back(1); }
  void pass(const Jet& x) { features.push_back(check(x)); }
  [[nodiscard]] Jet feature(Index j) const { return features[j]; }
  void drop(Index j) { features.erase(features.begin() + j); }
  Jet check(Jet x) const {  // NOLINT(modernize-use-nodiscard): it is called for the check
    check_finite(where_, "an input", x.start);
    return x;
  }
  Jet affine(const Jet& x, Real shift, Real scale) {
    return {difference(x.start, shift) * scale, x.moved * scale, x.slope * scale, x.degree};
  }

  template <class Formula, class Inputs>
  void map(const Formula& formula, const Inputs& inputs) {
    List<Jet> x;
    for (Index k = 0; k < formula.inputs; ++k) x.push_back(check(inputs(k)));
    if constexpr (has_reach<Formula>) reach = (std::min)(reach, formula.reach(x.data()));
    if (reach == 0) refuse_shape(where_, {"a Categorical input has no slope and no integral; use difference"});
    features.resize(position() + formula.outputs);
    formula(Lanes<Jet, false, Given, Jet>{
        {x.data()}, Formula::monomial ? origins_ : nullptr, &features[position() - formula.outputs], 1});
    if (Formula::monomial) origins_ += formula.inputs;
  }

  template <class Formula, class Inputs>
  void map_band(const Formula& formula, const Inputs& inputs) {
    map(formula, inputs);
  }

  template <class Send>
  void combine(const Combination& recipe, const Send& send) {
    List<Jet> others = std::exchange(features, {});
    const double* const origins = origins_;
    List<double> inner(recipe.origins);
    recipe.scatter(origins, inner.data());
    origins_ = inner.data();
    send();
    origins_ = origins + recipe.kept_origins.size();
    for (const auto& [i, j] : recipe.pairs)
      others.push_back(features[i] * (j != Combination::alone ? features[j] : Jet(1)));
    features = std::move(others);
  }

  template <class Function, class Inputs>
  void call(const Function& function, Index input_size, Index size, const Inputs& inputs) {
    List<Scalar> space(input_size + size);
    for (Index k = 0; k < input_size; ++k) {
      if (inputs(k).slope != 0) {
        refuse_shape(
            where_,
            {"the input goes through a function or a basis of your own, whose slope and integral are not known; ",
             "work out those of its features, and give them to contrast"});
      }
      space[k] = static_cast<Scalar>(check(inputs(k)).start);
    }
    function(space.data(), 1, space.data() + input_size);
    for (Index j = 0; j < size; ++j) features.emplace_back(space[input_size + j]);
  }

  template <class Visit>
  void for_each(const Jet& x, const Visit& visit) const {
    if (x.moved == 0) visit(x.start);  // The ends of an integral are visited first.
  }

  List<Jet> features;
  Real reach = reach_of(0, 0);  // How far the point can go while every feature stays smooth.

 private:
  struct Given {
    const Jet* inputs;

    template <class P>
    [[nodiscard]] Jet load(Index k) const {
      return inputs[k];
    }
  };

  Where where_;
  const double* origins_;
};

}  // namespace bayeslin::detail
