// The saved form of a learned noise.
#pragma once

#include <memory>
#include <optional>

#include "bayeslin/detail/json/any_basis.hpp"
#include "bayeslin/detail/json/statistics.hpp"
#include "bayeslin/detail/noise/load.hpp"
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
  std::optional<SpreadBasis> basis;
  if (field.has("basis")) {
    basis = spread_basis(json::read<AnyBasis<Scalar>>(field["basis"]));
    record.numbers["origins"] = read_origins(document, field["numbers"]["origins"], *basis->layout);
  }
  load_noise(field["type"].text(), record, plain, basis, estimate);
}

}  // namespace bayeslin::detail::json
