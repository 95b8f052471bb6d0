/// @file
/// Noise whose size depends on the inputs.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/basis/any_basis.hpp"
#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/settings.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/noise/spread_search.hpp"
#endif

namespace bayeslin {
namespace detail {

template <class Scalar>
SpreadBasis spread_basis(const AnyBasis<Scalar>& basis) {
  const auto expand = [](const void* any, Where where, RowReader& reader, Origins origins, Block<double>& out) {
    const auto& own = *static_cast<const AnyBasis<Scalar>*>(any);
    Block<AtLeastDouble<Scalar>> inputs;
    Block<AtLeastDouble<Scalar>> features;
    inputs.reset(out.rows());
    for (Index k = 0; k < own.input_size(); ++k) {
      auto* column = inputs.append();
      std::copy_n(reader.input(k), out.rows(), column);
      inputs.pad(column);
    }
    features.follow(inputs);
    if (!expand_block<false>(where, own, inputs, features, origins)) reader.refuse(0);
    out.columns.clear();
    for (Index j = 0; j < features.cols(); ++j) {
      double* column = out.append();
      for (Index i = 0; i < out.padded_rows(); ++i) {
        column[i] = static_cast<double>(features[j].hi[i]);
        if (!is_finite(column[i])) reader.refuse(0);
      }
    }
  };
  return {detail::share_unseen<const AnyBasis<Scalar>>(basis), &type_tag<AnyBasis<Scalar>>,
          std::make_shared<const Layout>(layout_of(basis)), basis.input_size(), expand};
}

}  // namespace detail

/// Independent Gaussian noise whose log standard deviation is a curve: of the fitted value, or of the inputs.
///
/// A prediction has the noise at its own input. `noise_parameters()` has the "least sd", "typical sd" and "largest sd"
/// over the rows, and the curve's "effective parameters"; `noise_variance()` is the typical one. Weights divide the
/// variance. The evidence is Laplace's approximation. Under `Regression` it may scale the drift of a `SerialNoise` too:
/// its steps from a "least drift factor" to a "largest drift factor", and its level from a "least gain" to a "largest
/// gain". The "offset sd" and "offset walk sd" are then of a drift that has no gain.
class VaryingNoise {
 public:
  /// The spread follows the fitted value: it may rise, fall, level off, or be least or most in the middle. It has at
  /// most two slopes to learn, however many inputs there are.
  VaryingNoise() = default;

  /// The curve is on `basis`, with a constant if it lacks one, and is shrunk toward even noise as far as the data
  /// allow. It takes the first columns of x; `select_columns` gives it others.
  template <class Basis, class Scalar = typename Basis::Scalar>
  explicit VaryingNoise(const Basis& basis)
      : basis_(detail::spread_basis(AnyBasis<Scalar>(with_intercept(AnyBasis<Scalar>(basis))))) {}

 private:
  friend detail::Access;

  [[nodiscard]] std::shared_ptr<const detail::NoiseModel> added_to(const detail::NoiseModel* others) const {
    if (basis_.any == nullptr && basis_.expand != nullptr) detail::refuse_moved_from();
    const auto terms = detail::copy_of(others);
    detail::NoiseTerms::require_first("VaryingNoise", terms->spread.has_value());
    terms->spread = basis_;
    terms->add("VaryingNoise", detail::NoiseTerms::Rank::spread, detail::learn_spread,
               detail::index_range(0, basis_.inputs));
    return terms;
  }

  detail::SpreadBasis basis_{};
};

}  // namespace bayeslin
