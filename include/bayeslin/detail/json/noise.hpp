// The saved form of a learned noise.
#pragma once

#include <array>
#include <memory>

#include "bayeslin/detail/json/any_basis.hpp"
#include "bayeslin/detail/json/statistics.hpp"
#include "bayeslin/detail/noise/group_process.hpp"
#include "bayeslin/detail/noise/known_process.hpp"
#include "bayeslin/detail/noise/robust.hpp"
#include "bayeslin/detail/noise/serial_process.hpp"
#include "bayeslin/detail/noise/spread_curve.hpp"
#include "bayeslin/noise/varying.hpp"

namespace bayeslin::detail::json {

template <class Scalar>
Json write_noise(const Estimate& estimate) {
  const LearnedNoise& noise = *estimate.learned_noise;
  Record record;
  noise.save(record);
  Json content{
      {"type", noise.kind}, {"statistics", write_moments(noise.plain)}, {"variance", number(estimate.noise.variance)}};
  for (const auto& [name, values] : record.numbers) content["numbers"][name] = numbers(values);
  if (!record.grams.empty()) content["sums"] = write_gram(record.grams[0]);
  if (record.basis == nullptr) return content;
  if (record.basis_type != &type_tag<AnyBasis<Scalar>>)
    refuse_shape("to_json", {"the basis of VaryingNoise must have the scalar type of the fit"});
  content["basis"] = json::write(*static_cast<const AnyBasis<Scalar>*>(record.basis.get()));
  return content;
}

/// Gives `estimate` the noise that `document` holds, whose plain sums are `plain`.
template <class Scalar>
void read_noise(const Field& document, const Moments& plain, Estimate& estimate) {
  const Field field = document["noise"];
  Record record;
  for (const auto& entry : field["numbers"].value().items()) {
    const Field values = field["numbers"][entry.key().c_str()];
    record.numbers[entry.key()] = values.numbers<double>(values.size());
  }
  if (field.has("sums")) record.grams.push_back(read_gram(field["sums"], plain.gram.size()));
  if (plain.count < 1 || plain.weight_sum() <= 0) field["statistics"].refuse({"have no rows"});
  estimate.noise.variance = field["variance"].number(Range::not_negative);
  switch (
      field["type"].choice(std::array{"SerialNoise", "GroupedNoise", "KnownNoise", "StudentNoise", "VaryingNoise"})) {
    case 0:
      return LearnedProcess::load(SerialProcess::load(record, plain), record, plain, estimate);
    case 1:
      return LearnedProcess::load(GroupProcess::load(record, plain), record, plain, estimate);
    case 2:
      return LearnedProcess::load(KnownProcess::load(record, plain, estimate.central.own_sums()), record, plain,
                                  estimate);
    case 3:
      estimate.learned_noise = LearnedTails::load(record, plain, estimate);
      return;
    default:
      const SpreadBasis basis = field.has("basis") ? spread_basis(json::read<AnyBasis<Scalar>>(field["basis"]))
                                                   : LearnedSpread::load_fitted_value(record, plain);
      record.numbers["origins"] = read_origins(document, field["numbers"]["origins"], *basis.layout);
      estimate.learned_noise = LearnedSpread::load(record, plain, estimate, basis);
  }
}

}  // namespace bayeslin::detail::json
