// Products of powers of several inputs.
#pragma once

#include "bayeslin/basis/polynomial.hpp"

namespace bayeslin {

/// Which products a `MultivariatePolynomial` holds.
enum class Terms {
  all,           ///< Every product up to the total degree.
  interactions,  ///< Only those in which no input appears twice.
};

namespace detail {

/// Feature j is feature `parents[j]` times input `factors[j]`. Output j - 1 is feature j, as the constant is not sent.
struct Monomials {
  static constexpr bool monomial = true;
  Index inputs;
  Index outputs;
  const int* parents;
  const int* factors;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    for (Index k = 0; k < inputs; ++k) lanes.put(k, lanes.input(k));
    for (Index j = inputs + 1; j <= outputs; ++j) {
      lanes.put(j - 1, loose_product(lanes.get(parents[j] - 1), lanes.get(factors[j])));
    }
  }
};

/// The sum of the binomial coefficients that count each degree. It stops at the limit, long before an overflow.
inline Index count_monomials(Where where, Index inputs, Index degree, Terms terms) {
  check_dimension(where, "the number of inputs", inputs);
  check_at_least(where, "degree", degree, 0);
  Index total = 1;
  for (Index d = 1, count = 1; d <= degree && count > 0; ++d) {
    count = count * (terms == Terms::all ? inputs + d - 1 : inputs - d + 1) / d;
    total += count;
    if (total > max_features) {
      refuse_shape(where,
                   {"degree ", degree, " in ", inputs, " input", plural(inputs),
                    " gives more features than the limit of ", max_features, "; the highest that fits is ", d - 1});
    }
  }
  return total;
}

}  // namespace detail

/// The products of the inputs up to a total degree, by degree and then in dictionary order: 1, a, b, a^2, a b, b^2, ...
///
/// Coefficients and priors are those of these plain products. As with `Polynomial`, inputs need no centring.
template <class Scalar = double, int Size = Eigen::Dynamic>
class MultivariatePolynomial : public detail::BasisInterface<MultivariatePolynomial<Scalar, Size>, Scalar, Size,
                                                             detail::BasisTraits<true, 0, true>> {
 public:
  /// For `inputs` columns. A fixed `Size` must be the number of products, the constant included.
  /// @throws std::invalid_argument if there are more than `max_features` of them.
  MultivariatePolynomial(Index inputs, Index degree, Terms terms = Terms::all)
      : state_(State{inputs, degree, terms, detail::count_monomials(name, inputs, degree, terms)}) {
    const Index count = state_->size;
    detail::check_dimension(name, "the number of features", count, Size);
    parents_.resize(count);
    factors_.resize(count);
    parents_[0] = 0;
    factors_[0] = static_cast<int>(inputs);  // After every input, so that each may multiply the constant.

    // Each degree is each input in turn, times those products of the degree before that hold no earlier input.
    for (int first = 0, next = 1; next < count;) {
      const int end = next;
      for (int k = 0; k < inputs; ++k) {
        for (int parent = first; parent < end; ++parent) {
          if (factors_[parent] < (terms == Terms::all ? k : k + 1)) continue;
          parents_[next] = parent;
          factors_[next++] = k;
        }
      }
      first = end;
    }
  }

  /// The highest total degree that was asked for.
  [[nodiscard]] Index degree() const { return state_->degree; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_->size); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->inputs; }

 private:
  friend detail::Access;
  static constexpr const char* name = "MultivariatePolynomial";

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.one();
    if (degree() > 0) sink.map(detail::Monomials{input_size(), size() - 1, parents_.data(), factors_.data()}, inputs);
    for (Index k = 0; degree() == 0 && k < input_size(); ++k) sink.check(inputs(k));
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout layout = detail::Layout::unstructured(size(), detail::Feature::exact());
    layout.constant.push_back(0);
    for (Index j = 1; j < size(); ++j)
      layout.features[j].print = layout.features[parents_[j]].print * inputs(factors_[j]).print;
    layout.origins = degree() > 0 ? input_size() : 0;
    layout.version_1_origins = detail::index_range(0, layout.origins);
    for (Index k = 0; k < layout.origins; ++k) add_chains(k, layout.chains);
    for (detail::Chain& chain : layout.chains) {
      chain.offset = inputs(chain.origin).offset;
      chain.input = inputs(chain.origin).print;
    }
    return layout;
  }

  /// Multiplying by input k keeps the order of the features. So the i-th feature that holds that input is the input
  /// times the i-th feature that may take it, here `g`.
  void add_chains(Index k, detail::List<detail::Chain>& chains) const {
    detail::List<Index> chain_of(size(), -1);  // For the features that hold input k.
    for (Index j = 1, g = 0; j < size(); ++j) {
      if (factors_[j] != k && chain_of[parents_[j]] < 0) continue;
      while (state_->terms == Terms::interactions && chain_of[g] >= 0) ++g;
      if (chain_of[g] < 0) chains.push_back({k, detail::List<Index>(1, g == 0 ? detail::Chain::one : g)});
      chain_of[j] = chain_of[g] < 0 ? chains.size() - 1 : chain_of[g];
      chains[chain_of[j]].features.push_back(j);
      ++g;
    }
  }

  [[nodiscard]] MultivariatePolynomial<Scalar> loosened() const {
    return {input_size(), degree(), detail::Access::state(*this).terms};
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names{"1"};
    for (Index j = 1; j < size(); ++j) {
      Index rest = j;
      Index power = 0;
      for (; factors_[rest] == factors_[j]; rest = parents_[rest]) ++power;
      const std::string first = detail::power_name(inputs.data()[factors_[j]], power);
      names.push_back(rest == 0 ? first : detail::join({first, "*", names.data()[rest]}));
    }
    return names;
  }

  struct State {
    Index inputs;
    Index degree;
    Terms terms;
    Index size;
  };
  detail::Owned<State> state_;
  Vector<int, Size> parents_;
  Vector<int, Size> factors_;
};

/// `MultivariatePolynomial(3, 2)` is a `MultivariatePolynomial<double>`.
MultivariatePolynomial(Index, Index)->MultivariatePolynomial<>;
/// The same with a choice of terms.
MultivariatePolynomial(Index, Index, Terms)->MultivariatePolynomial<>;

}  // namespace bayeslin
