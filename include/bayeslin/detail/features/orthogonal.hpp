// What the Chebyshev and Legendre bases share: a domain and a three-term recurrence.
#pragma once

#include <algorithm>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin::detail {

/// p_1 to p_outputs at t = (x - middle) / radius, by p_(k+1) = t p_k + c_k (t p_k - p_(k-1)), c_k = `Family::carry(k)`.
template <class Family, class T>
struct Recurrence : InDouble {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  Index outputs;
  T middle;
  T middle_lo;  // What rounding took from `middle`: not small beside the radius of a narrow domain far from 0.
  T radius;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    const P t = opaque(opaque(lanes.input(0) - P::all(middle)) - P::all(middle_lo)) / P::all(radius);
    P before = P::all(1);
    P value = t;
    lanes.put(0, value);
    for (Index k = 1; k < outputs; ++k) {
      const P next = mul_add(P::all(Family::carry(static_cast<T>(k))), mul_sub(t, value, before), t * value);
      before = value;
      value = next;
      lanes.put(k, value);
    }
  }
};

/// `Family` gives the `name` of the basis, the `symbol` of its features, and `carry(k)`.
template <class Derived, class Scalar, int Size, class Family>
class OrthogonalPolynomials : public BasisInterface<Derived, Scalar, Size, BasisTraits<true>> {
  using T = AtLeastDouble<Scalar>;

 public:
  /// The interval that is mapped to [-1, 1].
  [[nodiscard]] Interval<AtLeastDouble<Scalar>> domain() const { return {state_.lower, state_.upper}; }
  /// The highest degree.
  [[nodiscard]] Index degree() const { return size() - 1; }
  /// The number of features.
  [[nodiscard]] Index size() const { return known_size<Size>(state_.degree + 1); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 protected:
  OrthogonalPolynomials(T lower, T upper, Index degree) : state_{lower, upper, degree} {
    check_domain(Family::name, lower, upper);
    check_degree(Family::name, degree, Size);
  }

 private:
  friend Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    using P = Pack<T, 1>;
    Wide<P> middle = two_sum(P{state_.lower / 2}, P{state_.upper / 2});
    const T radius = (state_.upper - state_.lower) / 2;
    sink.one();
    if (degree() > 0) sink.map(Recurrence<Family, T>{{}, degree(), middle.hi.v, middle.lo.v, radius}, inputs);
    if (degree() == 0) sink.check(inputs(0));
  }

  [[nodiscard]] Layout layout(Variables inputs) const {
    const Real reach = (std::max)(inputs(0).size_at(state_.lower), inputs(0).size_at(state_.upper));
    const Real radius = (Real{state_.upper} - state_.lower) / 2;
    Layout layout = Layout::unstructured(size(), Feature::exact());
    for (Index k = 1; k < size(); ++k) layout.features[k] = Feature::bounded(static_cast<Real>(k) * reach / radius);
    layout.number_features(fingerprint_of(Family::name, inputs).with(state_.lower, state_.upper), 1);
    layout.constant.push_back(0);
    if (size() == 1) return layout;
    layout.spanned.push_back(
        {inputs(0).print, static_cast<double>(state_.lower + radius), static_cast<double>(radius), {}});
    layout.spanned[0].terms.emplace_back(layout.features[1].print, radius);
    return layout;
  }

  [[nodiscard]] Names name_features(const Names& inputs) const {
    Names names{"1"};
    for (Index k = 1; k < size(); ++k) names.push_back(join({Family::symbol, k, "(", inputs[0], ")"}));
    return names;
  }

  struct State {
    T lower;
    T upper;
    Index degree;
  } state_;
};

}  // namespace bayeslin::detail
