// Gives a model the noise that its formula asks for.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/formula/plan.hpp"
#include "bayeslin/noise/grouped.hpp"
#include "bayeslin/noise/input.hpp"
#include "bayeslin/noise/known.hpp"
#include "bayeslin/noise/serial.hpp"
#include "bayeslin/noise/student.hpp"
#include "bayeslin/noise/varying.hpp"

namespace bayeslin::detail::formula {

template <class Model, class = void>
inline constexpr bool takes_noise = false;
template <class Model>
inline constexpr bool
    takes_noise<Model, std::void_t<decltype(std::declval<const Model&>().with_noise(StudentNoise()))>> = true;

/// Refuses, in the words of a formula, a noise that means nothing.
inline void check_noises(Where where, const Plan& plan) {
  using Kind = NoiseTerm::Kind;
  const auto has = [&](Kind kind) {
    return std::any_of(plan.noises.begin(), plan.noises.end(),
                       [kind](const NoiseTerm& noise) { return noise.kind == kind; });
  };
  const bool scaled = has(Kind::robust) || has(Kind::varying);
  if (has(Kind::uncertain) && (scaled || has(Kind::groups) || has(Kind::serial)))
    refuse_shape(where,
                 {"an uncertain input goes only with known uncertainties and weights; leave out the other noise"});
  if (has(Kind::known) && scaled)
    refuse_shape(where, {"a robust or a varying noise learns the size of each row's noise, which the known "
                         "uncertainties give; leave out one, or give the weights 1 / u^2"});
  for (const NoiseTerm& noise : plan.noises) {
    if (scaled && !noise.choices.empty() && std::count(noise.choices.begin(), noise.choices.end(), 0) == 0)
      refuse_shape(where,
                   {"a robust or a varying noise acts on the white term of a series; add \"white\" to serial()"});
    if (noise.kind != Kind::groups || noise.labels.size() > 1) continue;
    const std::string groups = plan.coding.inputs[noise.labels[0]].label();
    for (const Term& term : plan.terms) {
      const Quantity& input = plan.coding.inputs[plan.factors[term[0]].inputs[0]];
      if (term.size() == 1 && input.has_levels() && input.label() == groups)
        refuse_shape(where,
                     {cited(groups), " cannot be both a term and the groups of the noise; leave it out of the terms"});
    }
  }
}

inline GroupedNoise groups_of(const NoiseTerm& noise) {
  GroupedNoise groups(noise.labels[0]);
  for (Index k = 1; k < noise.labels.size(); ++k) groups = groups.within(noise.labels[k]);
  return (noise.flag ? groups : groups.uncorrelated()).with_slopes(to_vector(noise.columns));
}

inline SerialNoise series_of(const NoiseTerm& noise) {
  const Index time = noise.columns[0];
  SerialNoise series =
      noise.choices.empty() ? SerialNoise(time) : SerialNoise(time, {static_cast<SerialTerm>(noise.choices[0])});
  for (const Index term : noise.choices) series = series.with(static_cast<SerialTerm>(term));
  for (const Index label : noise.labels) series = series.within(label);
  return noise.number > 0 ? series.with_season(noise.number) : series;
}

/// @param spread the basis of a varying noise, if it has one.
template <class Model>
Model with_noises([[maybe_unused]] Where where, Model model, const Plan& plan, [[maybe_unused]] const Coded& rows,
                  [[maybe_unused]] const std::optional<AnyBasis<double>>& spread) {
  if constexpr (takes_noise<Model>) {
    using Kind = NoiseTerm::Kind;
    Index uncertain = 0;
    for (const NoiseTerm& noise : plan.noises) {
      if (noise.kind == Kind::groups) model = model.with_noise(groups_of(noise));
      if (noise.kind == Kind::serial) model = model.with_noise(series_of(noise));
      if (noise.kind == Kind::robust)
        model = model.with_noise(noise.number > 0 ? StudentNoise(noise.number) : StudentNoise());
      if (noise.kind == Kind::varying) model = model.with_noise(spread ? VaryingNoise(*spread) : VaryingNoise());
      if (noise.kind == Kind::uncertain)
        model = model.with_noise(InputNoise(noise.columns[0], as_vector(rows.uncertainties[uncertain++])));
      if (noise.kind != Kind::known) continue;
      const KnownNoise known = KnownNoise::independent(as_vector(rows.known));
      model = model.with_noise(noise.flag ? known.with_excess() : known);
    }
  } else if (!plan.noises.empty()) {
    refuse_shape(where, {"this model takes only even, independent noise; use the default model or the evidence, or "
                         "leave out the noise"});
  }
  return model;
}

}  // namespace bayeslin::detail::formula
