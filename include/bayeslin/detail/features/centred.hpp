// A basis whose parts are products of powers of the same inputs, and must all move to another origin together.
#pragma once

#include <algorithm>
#include <utility>

#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin::detail {

/// Features g x, g x^2, ... of a `Centred` basis, with g as a combination of its features.
struct PowerRun {
  Index origin;  // The place of x among the centred inputs.
  SparseRow foot;
  List<Index> powers;
};

/// The features of `inner`, which takes the inputs and then each of `centred` again. A fit gives it those less their
/// origins, and `runs` say what that does to the features. They are in order of their origins.
template <class Inner>
class Centred : public BasisInterface<Centred<Inner>, ScalarOf<Inner>, Eigen::Dynamic, BasisTraits<true>> {
 public:
  Centred(Inner inner, List<Index> centred, List<PowerRun> runs)
      : state_(State{std::move(inner), std::move(centred), std::move(runs)}) {
    const Index count = state_->centred.size();
    for (Index j = 0; j < size(); ++j) recipe_.pairs.push_back({count + j, Combination::alone});
    recipe_.sent = count + size() + spare_features<Inner>();
    recipe_.origins = count + layout_of(state_->inner).origins;
    recipe_.kept_origins = index_range(0, count);
  }

  [[nodiscard]] Index size() const { return state_->inner.size(); }
  [[nodiscard]] Index input_size() const { return state_->inner.input_size() - state_->centred.size(); }

 private:
  friend Access;

  /// The input that input k of `inner` is made of.
  [[nodiscard]] Index source_of(Index k) const { return k < input_size() ? k : state_->centred[k - input_size()]; }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.combine(recipe_, [&] {
      Workspace<typename Sink::Value, 16> copies(state_->centred.size());
      for (Index k = 0; k < state_->centred.size(); ++k) {
        sink.map(Powers{1}, [value = inputs(state_->centred[k])](Index /*k*/) { return value; });
        copies.data()[k] = sink.feature(sink.position() - 1);
      }
      const auto all = [&](Index k) ->
          typename Sink::Value { return k < input_size() ? inputs(k) : copies.data()[k - input_size()]; };
      detail::expand(state_->inner, all, sink);
    });
  }

  [[nodiscard]] Layout layout(Variables inputs) const {
    Layout result = layout_of(state_->inner, [&](Index k) { return inputs(source_of(k)); });
    for (const Chain& chain : std::exchange(result.chains, {})) {
      for (Index k = 1; k < chain.features.size(); ++k) result.features[chain.features[k]].kind = Feature::Kind::given;
    }
    for (Part& part : result.parts) part.lacks.clear();
    result.uncentred.clear();
    result.version_1_origins.clear();
    result.origins = state_->centred.size();
    result.spare = 0;
    for (const PowerRun& run : state_->runs) {
      Chain& chain =
          result.chains.emplace_back(Chain{run.origin, List<Index>(1), inputs(state_->centred[run.origin]).offset});
      chain.features.append(run.powers.begin(), run.powers.end());
      chain.set_lowest(run.foot, result.constant);
      for (const Index j : run.powers) result.features[j].kind = Feature::Kind::exact;
    }
    return result;
  }

  [[nodiscard]] Names name_features(const Names& inputs) const {
    Names all;
    all.insert(all.end(), inputs.begin(), inputs.end());
    for (const Index k : state_->centred) all.push_back(inputs.data()[k]);
    return names_of(state_->inner, all);
  }

  struct State {
    Inner inner;
    List<Index> centred;
    List<PowerRun> runs;
  };
  Owned<State> state_;
  Combination recipe_;
};

}  // namespace bayeslin::detail
