// Powers of one input.
#pragma once

#include <string>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {
namespace detail {

/// x, x^2, ..., x^outputs
struct Powers {
  static constexpr bool monomial = true;
  static constexpr Index inputs = 1;
  Index outputs;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    const typename L::Number x = lanes.input(0);
    typename L::Number power = x;
    lanes.put(0, power);
    for (Index j = 1; j < outputs; ++j) {
      power = loose_product(power, x);
      lanes.put(j, power);
    }
  }
};

inline std::string power_name(const std::string& input, Index power) {
  return power == 0 ? "1" : power == 1 ? input : join({input, "^", power});
}

}  // namespace detail

/// 1, x, ..., x^degree.
///
/// Coefficients and priors are those of these plain powers. A fit works in exact powers of x - x0, for an x0 among
/// the data, so years and timestamps lose no digits. But a prior on plain powers means something else at every origin:
/// with one, centre x, or use `Prior::standardized()`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Polynomial
    : public detail::BasisInterface<Polynomial<Scalar, Size>, Scalar, Size, detail::BasisTraits<true, 0, true>> {
 public:
  /// Of this degree. A fixed `Size` is the degree plus 1, and needs no argument.
  explicit Polynomial(Index degree = Size - 1) : state_(degree) { detail::check_degree("Polynomial", degree, Size); }

  /// The highest power.
  [[nodiscard]] Index degree() const { return size() - 1; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_ + 1); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.one();
    if (degree() > 0) sink.map(detail::Powers{degree()}, inputs);
    if (degree() == 0) sink.check(inputs(0));
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout layout = detail::Layout::unstructured(size(), detail::Feature::exact());
    layout.constant.push_back(0);
    for (Index k = 1; k < size(); ++k) layout.features[k].print = layout.features[k - 1].print * inputs(0).print;
    if (degree() > 0) {
      layout.chains.push_back({layout.origins++, detail::index_range(0, size()), inputs(0).offset});
      layout.version_1_origins.push_back(0);
      layout.chains[0].features[0] = detail::Chain::one;
      layout.chains[0].input = inputs(0).print;
    }
    return layout;
  }

  [[nodiscard]] Polynomial<Scalar> loosened() const { return Polynomial<Scalar>(degree()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for (Index k = 0; k < size(); ++k) names.push_back(detail::power_name(inputs[0], k));
    return names;
  }

  Index state_;
};

/// `Polynomial(3)` is a `Polynomial<double>`.
Polynomial(Index)->Polynomial<>;

}  // namespace bayeslin
