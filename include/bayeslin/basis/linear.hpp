// The inputs as they are.
#pragma once

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {

/// Each input column is a feature. There is no constant: see `with_intercept`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class Linear : public detail::BasisInterface<Linear<Scalar, Size>, Scalar, Size, detail::BasisTraits<false, 0, true>> {
 public:
  /// For `inputs` columns. A fixed size needs no argument.
  explicit Linear(Index inputs = Size) : state_(inputs) {
    detail::check_dimension("Linear", "the number of inputs", inputs, Size, max_wide_features);
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return size(); }

 private:
  friend detail::Access;

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    for (Index k = 0; k < size(); ++k) sink.pass(inputs(k));
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    detail::Layout layout = detail::Layout::unstructured(size());
    for (Index k = 0; k < size(); ++k) {
      const detail::Variable x = inputs(k);
      layout.features[k].offset = x.offset;
      layout.features[k].input = x.print;
      // Columns that are taken as they stand may be the features of any basis, computed by the caller.
      if (x.print.contradicts(detail::Variable{k}.print)) layout.features[k].print = x.print;
    }
    return layout;
  }

  [[nodiscard]] Linear<Scalar> loosened() const { return Linear<Scalar>(size()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const { return inputs; }

  Index state_;
};

/// `Linear(6)` is a `Linear<double>`.
Linear(Index)->Linear<>;

}  // namespace bayeslin
