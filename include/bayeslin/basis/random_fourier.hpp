// Sines and cosines of random frequencies, which stand in for a Gaussian kernel (Rahimi and Recht, 2007).
#pragma once

#include <cmath>
#include <utility>

#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/kernels/random.hpp"

namespace bayeslin {
namespace detail {

/// `amplitude` times the sine and cosine of `rate` z . x turns, for each column z of the column-major `draws`.
template <class T>
struct PlaneWaves : InDouble {
  static constexpr bool monomial = false;
  Index inputs;
  Index outputs;
  const double* draws;
  T rate;
  T amplitude;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    for (Index j = 0; 2 * j < outputs; ++j) {
      P sum{};
      for (Index k = 0; k < inputs; ++k) sum = mul_add(lanes.input(k), P::all(draws[k + j * inputs]), sum);
      SinCos<P> wave = sin_cos_turns(opaque(sum * P::all(rate)));
      lanes.put(2 * j, wave.sin * P::all(amplitude));
      lanes.put(2 * j + 1, wave.cos * P::all(amplitude));
    }
  }

  [[nodiscard]] Real reach(const Jet* x) const {
    Real fastest = 0;
    for (Index j = 0; 2 * j < outputs; ++j) {
      Real speed = 0;
      for (Index k = 0; k < inputs; ++k) speed += x[k].slope * draws[k + j * inputs];
      fastest = (std::max)(fastest, std::abs(speed));
    }
    return reach_of(2, 2 * pi<Real> * rate * fastest);
  }
};

}  // namespace detail

/// sqrt(2 / size) sin(w . x) and then sqrt(2 / size) cos(w . x), for size / 2 frequencies w from N(0, I / l^2).
///
/// The features of a and b have an expected dot product of exp(-|a - b|^2 / (2 l^2)), for the length scale l. So under
/// an isotropic prior the model tends to a Gaussian process with that kernel. There is no constant.
/// A phase is rounded as x is: for inputs that lie very many length scales from 0, see `standardize`.
template <class Scalar = double, int Size = Eigen::Dynamic>
class RandomFourier
    : public detail::BasisInterface<RandomFourier<Scalar, Size>, Scalar, Size, detail::BasisTraits<false>> {
  using T = detail::AtLeastDouble<Scalar>;

 public:
  /// An even number, `size`, of features of `inputs` columns. The frequencies are drawn here, once, from `engine`.
  template <class Engine>
  RandomFourier(Index inputs, Index size, T length_scale, Engine& engine)
      : RandomFourier(drawn(inputs, size, length_scale, engine)) {}

  /// The frequencies w, one a row, in radians for each unit of input.
  [[nodiscard]] Matrix<T> frequencies() const { return state_->draws.transpose().template cast<T>() / length_scale(); }
  /// The length scale of the kernel.
  [[nodiscard]] T length_scale() const { return state_->length_scale; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(2 * state_->draws.cols()); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->draws.rows(); }

 private:
  friend detail::Access;

  struct State {
    detail::ColumnMajor<double> draws;  // Standard normals, a column for each frequency.
    T length_scale;
  };

  explicit RandomFourier(State state) : state_(std::move(state)) {}

  template <class Engine>
  static State drawn(Index inputs, Index size, T length_scale, Engine& engine) {
    const char* where = "RandomFourier";
    detail::check_dimension(where, "the number of inputs", inputs);
    detail::check_dimension(where, "size", size, Size);
    if (size % 2 != 0) detail::refuse_shape(where, {"size is ", size, " but must be even, as each sine has a cosine"});
    detail::check_positive(where, "length_scale", length_scale);
    detail::check_finite(where, "1 / length_scale", 1 / length_scale);
    State state{detail::ColumnMajor<double>(inputs, size / 2), length_scale};
    detail::standard_normals(engine, state.draws.data(), state.draws.size());
    return state;
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const T rate = 1 / (2 * detail::pi<T>) / length_scale();
    const T amplitude = std::sqrt(2 / static_cast<T>(size()));
    sink.map(detail::PlaneWaves<T>{{}, input_size(), size(), state_->draws.data(), rate, amplitude}, inputs);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    const detail::Real amplitude = std::sqrt(2 / static_cast<detail::Real>(size()));
    detail::Real phase = 0;  // Of inputs within a length scale of their offsets.
    for (Index k = 0; k < input_size(); ++k) phase += 1 + inputs(k).size_at(0) / length_scale();
    detail::Layout layout = detail::Layout::unstructured(size(), detail::Feature::bounded(amplitude * phase, amplitude),
                                                         detail::NaturalPrior::isotropic);
    auto family = detail::fingerprint_of("RandomFourier", inputs, input_size()).with(length_scale());
    // As floats, since the last bits of a draw may differ from one processor to another.
    for (Index i = 0; i < state_->draws.size(); ++i) family = family.with(static_cast<float>(state_->draws(i)));
    layout.number_features(family);
    return layout;
  }

  [[nodiscard]] RandomFourier<Scalar> loosened() const {
    return detail::Access::make<RandomFourier<Scalar>>(
        detail::StateOf<RandomFourier<Scalar>>{state_->draws, length_scale()});
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for (const std::string& phase : detail::numbered_calls("w", size() / 2, inputs)) {
      for (const char* wave : {"sin(", "cos("}) names.push_back(detail::join({wave, phase, ")"}));
    }
    return names;
  }

  detail::Owned<State> state_;
};

/// `RandomFourier(3, 200, 1.5, engine)` is a `RandomFourier<double>`.
template <class T, class Engine>
RandomFourier(Index, Index, T, Engine&) -> RandomFourier<detail::Floating<T>>;

}  // namespace bayeslin
