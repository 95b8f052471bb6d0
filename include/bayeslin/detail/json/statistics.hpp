// The saved form of sums of products.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "bayeslin/detail/json/document.hpp"
#include "bayeslin/statistics/statistics.hpp"

namespace bayeslin::detail::json {

inline Json write_gram(const Gram& gram) {
  const Index size = gram.size();
  const auto words = [&](Index offset) {
    return array_of(size, [&](Index j) { return numbers(gram.scaled.col(j).hi + offset, j + 1); });
  };
  return {{"high", words(0)},
          {"low", words(gram.scaled.col(0).gap)},
          {"exponents", array_of(size, [&](Index j) { return gram.exponent(j); })},
          {"magnitudes", array_of(size, [&](Index j) { return number(gram.scales[j].magnitude); })}};
}

inline Gram read_gram(const Field& field, Index size) {
  constexpr Index max_exponent = 1 << 14;
  const List<Index> exponents = field["exponents"].sized(size).integers(-max_exponent, max_exponent);
  const List<Real> magnitudes = field["magnitudes"].numbers(size, Range::not_negative);
  const List<List<double>> high = field["high"].rows<double>(size, Field::triangle);
  const List<List<double>> low = field["low"].rows<double>(size, Field::triangle);
  Gram gram(size);
  for (Index j = 0; j < size; ++j) {
    gram.scales[j] = {static_cast<int>(exponents[j]), magnitudes[j]};
    const double magnitude = gram.scaled_magnitude(j);
    if (!is_finite(magnitude) || high[j][j] < -1e-6 * magnitude || (magnitude == 0 && high[j][j] != 0)) {
      refuse_value(loading, {"the sum of squares of column ", j, " is negative, or at odds with its magnitude"});
    }
    for (Index i = 0; i <= j; ++i) gram.scaled.set(i, j, widen(high[j][i], low[j][i]));
  }
  mirror(gram.scaled);
  return gram;
}

inline bool is_version_1(const Field& document) { return document["version"].integer() == 1; }

/// A number for each origin of `layout`, from a `field` of `document`.
inline List<double> read_origins(const Field& document, const Field& field, const Layout& layout,
                                 Range range = Range::finite) {
  if (is_version_1(document))
    return layout.from_version_1(field.numbers<double>(layout.version_1_origins.size(), range).data());
  const Index own = layout.own_origins().size();
  return field.size() == own ? layout.from_own_origins(field.numbers<double>(own, range).data())
                             : field.numbers<double>(layout.origins, range);
}

/// The parts of a layout concern only priors, so statistics do without them.
inline Layout read_layout(const Field& field) {
  Layout layout = Layout::unstructured(field["features"].integer(1, max_features));
  layout.origins = field["origins"].size(max_features);
  static_cast<void>(field["constant"].size(layout.size));
  layout.constant = field["constant"].integers(0, layout.size - 1);
  for (Index j = 0; field.has("fingerprints") && j < layout.size; ++j) {
    const Field print = field["fingerprints"].sized(layout.size).at(j);
    if (print.text().size() != 16 || print.text().find_first_not_of("0123456789abcdef") != std::string::npos)
      print.refuse({"must be 16 hexadecimal digits"});
    layout.features[j].print = Fingerprint(std::strtoull(print.text().c_str(), nullptr, 16));
  }
  const Field powers = field["powers"];
  List<std::pair<Index, Index>> uses;
  for (Index k = 0; k < powers.size(); ++k) {
    const Field features = powers.at(k)["features"];
    Chain chain{powers.at(k)["origin"].integer(0, layout.origins - 1),
                features.integers(Chain::combined, layout.size - 1)};
    if (chain.features.size() < 2 || *std::min_element(chain.features.begin() + 1, chain.features.end()) < 0)
      features.refuse({"must have two entries or more, and only its first entry may be negative"});
    if (chain.features[0] == Chain::combined) {
      chain.foot = sum_of(powers.at(k)["added"].integers(0, layout.size - 1));
      for (const Index j : powers.at(k)["subtracted"].integers(0, layout.size - 1)) chain.foot.emplace_back(j, -1);
      chain.foot = tidied(std::move(chain.foot));
    }
    for (const Index j : chain.features) {
      if (j != Chain::combined) uses.emplace_back(chain.origin, j);
    }
    layout.chains.push_back(std::move(chain));
  }
  std::sort(uses.begin(), uses.end());
  if (std::adjacent_find(uses.begin(), uses.end()) != uses.end())
    powers.refuse({"name a feature twice for one origin"});
  return layout;
}

inline Json write_moments(const Moments& moments) {
  const List<Chain>& chains = moments.layout->chains;
  const auto write_chain = [&](Index k) {
    Json chain{{"origin", chains[k].origin}, {"features", integers(chains[k].features)}};
    if (!chains[k].foot.empty()) chain["added"] = chain["subtracted"] = Json::array();
    for (const auto& [j, sign] : chains[k].foot) chain[sign < 0 ? "subtracted" : "added"].push_back(j);
    return chain;
  };
  Json content{{"features", moments.features()},
               {"targets", moments.targets()},
               {"count", number(moments.count)},
               {"log_weight_sum", number(moments.log_weight_sum)},
               {"rows_removed", moments.subtracted},
               {"constant", integers(moments.layout->constant)},
               {"powers", array_of(chains.size(), write_chain)},
               {"origins", numbers(moments.origins)},
               {"shifts", numbers(moments.shifts)},
               {"sums", write_gram(moments.gram)}};
  if (moments.squared_weights.size() > 0) content["squared_weights"] = write_gram(moments.squared_weights);
  if (moments.resolution != 0) content["resolution"] = number(moments.resolution);
  if (moments.turns != 0) content["turns"] = number(moments.turns);
  if (moments.layout->knows_more_than(Layout::unstructured(moments.features()))) {
    content["fingerprints"] =
        array_of(moments.features(), [&](Index j) { return hexadecimal(moments.layout->features[j].print.bits()); });
  }
  if (moments.plain_sums) content["plain_sums"] = true;
  if (moments.refined) content["refined"] = true;
  return content;
}

inline Moments read_moments(const Field& field, bool single_precision) {
  Moments moments;
  moments.layout = std::make_shared<const Layout>(read_layout(field));
  moments.origins = field["origins"].numbers<double>(moments.layout->origins);
  moments.shifts = field["shifts"].numbers<double>(moments.features() + field["targets"].integer(0, 1));
  moments.gram = read_gram(field["sums"], moments.ones() + 1);
  moments.count = field["count"].number(Range::not_negative);
  moments.log_weight_sum = field["log_weight_sum"].number();
  moments.single_precision = single_precision;
  moments.subtracted = field["rows_removed"].boolean();
  if (field.has("resolution")) moments.resolution = field["resolution"].number(Range::not_negative);
  if (field.has("turns")) moments.turns = field["turns"].number(Range::not_negative);
  moments.plain_sums = field.has("plain_sums") && field["plain_sums"].boolean();
  moments.refined = field.has("refined") && field["refined"].boolean();
  if (field.has("squared_weights") || (moments.targets() == 0 && moments.count > 0)) {
    moments.squared_weights = read_gram(field["squared_weights"], 1);
  }
  return moments;
}

template <class S>
struct Format<Statistics<S>> {
  using Scalar = S;
  static constexpr const char* name = "Statistics";

  static Json write(const Statistics<S>& statistics) { return write_moments(Access::state(statistics)); }
  static Statistics<S> read(const Field& field) {
    return Access::make<Statistics<S>>(read_moments(field, std::is_same_v<S, float>));
  }
};

}  // namespace bayeslin::detail::json
