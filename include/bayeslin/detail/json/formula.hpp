// A `FormulaFit` is saved as its fit, with the coding of its columns around it. The files of fit_csv 1.0 are read too.
#pragma once

#include <array>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "bayeslin/detail/json/any_basis.hpp"
#include "bayeslin/detail/json/fits.hpp"
#include "bayeslin/formula/fit.hpp"

namespace bayeslin::detail::json {

template <>
struct Format<FormulaFit> {
  static constexpr const char* name = "FormulaFit";

  static Json write(const FormulaFit& given) {
    const formula::Fitted& state = Access::state(given);
    const formula::Coding& coding = state.coding;
    const auto all = [](const List<Quantity>& quantities) {
      return array_of(quantities.size(), [&](Index k) { return written(quantities[k]); });
    };
    Json content{{"formula", state.text},
                 {"notes", state.notes},
                 {"columns", Json::array()},
                 {"target", written(coding.target)},
                 {"inputs", all(coding.inputs)},
                 {"offsets", all(coding.offsets)},
                 {"uncertainties", all(coding.uncertainties)}};
    for (const ColumnUse& use : coding.columns)
      content["columns"].push_back({{"name", use.name},
                                    {"role", roles.at(static_cast<std::size_t>(use.role))},
                                    {"kind", kinds.at(static_cast<std::size_t>(use.kind))}});
    if (coding.weights) content["weights"] = written(*coding.weights);
    if (coding.known) content["known"] = written(*coding.known);
    if (const auto& relation = state.relation)
      content["estimable"] = {{"basis", json::write(relation->basis)},
                              {"origins", numbers(relation->origins)},
                              {"factors", numbers(relation->factors)},
                              {"typical", number(relation->typical)},
                              {"tolerance", number(relation->tolerance)}};
    content["fit"] = std::visit([](const auto& fit) { return save(fit); }, state.fit);
    return content;
  }

  static FormulaFit read(const Field& field) {
    formula::Fitted state{field["formula"].text(), {}, fit_in(field["fit"])};
    formula::Coding& coding = state.coding;
    for (Index k = 0; k < field["notes"].size(); ++k) state.notes.push_back(field["notes"].at(k).text());
    for (Index k = 0; k < field["columns"].size(); ++k) {
      const Field use = field["columns"].at(k);
      coding.columns.push_back({use["name"].text(), static_cast<ColumnUse::Role>(use["role"].choice(roles)),
                                static_cast<Table::Kind>(use["kind"].choice(kinds))});
    }
    coding.target = quantity_in(field["target"], coding);
    for (const auto& [key, list] : {std::pair{"inputs", &coding.inputs}, std::pair{"offsets", &coding.offsets},
                                    std::pair{"uncertainties", &coding.uncertainties}}) {
      for (Index k = 0; k < field[key].size(); ++k) list->push_back(quantity_in(field[key].at(k), coding));
    }
    if (field.has("weights")) coding.weights = quantity_in(field["weights"], coding);
    if (field.has("known")) coding.known = quantity_in(field["known"], coding);
    if (field.has("estimable")) {
      const Field relation = field["estimable"];
      const auto basis = json::read<AnyBasis<double>>(relation["basis"]);
      state.relation = {basis, relation["origins"].numbers<double>(layout_of(basis).origins),
                        relation["factors"].numbers<double>(basis.size()),
                        relation["typical"].number<double>(Range::positive),
                        relation["tolerance"].number<double>(Range::positive)};
    }
    return checked(field, std::move(state));
  }

  /// Versions 1 and 2 of the format "fit_csv", whose inputs are columns or their logs.
  static FormulaFit read_of_fit_csv(const Field& field) {
    const bool described = field["version"].integer(1) > 1;
    if (field["version"].integer(1) > 2) field.refuse({"is of a newer version; upgrade bayeslin"});
    formula::Fitted state{described ? field["formula"].text() : "", {}, fit_in(field["fit"])};
    formula::Coding& coding = state.coding;
    const Index count = field["inputs"].size();
    if (described) static_cast<void>(field["columns"].sized(count + 1));
    for (Index k = 0; k < count; ++k)
      coding.inputs.push_back(old_quantity(field["inputs"].at(k),
                                           described ? std::optional(field["columns"].at(k + 1)) : std::nullopt,
                                           ColumnUse::Role::input, coding));
    coding.target = old_quantity(field["target"], described ? std::optional(field["columns"].at(0)) : std::nullopt,
                                 ColumnUse::Role::target, coding);
    if (field.has("weights"))
      coding.weights = old_quantity(field["weights"], std::nullopt, ColumnUse::Role::optional, coding);
    if (const Field basis = field["fit"]["basis"]; basis["type"].text() == "BSpline" && count == 1) {
      coding.inputs[0].least = basis["knots"].at(0).number<double>();
      coding.inputs[0].most = basis["knots"].at(basis["knots"].size() - 1).number<double>();
    }
    return checked(field, std::move(state));
  }

 private:
  using Quantity = formula::Quantity;

  static constexpr std::array roles{"target", "input", "levels", "groups", "optional"};
  static constexpr std::array kinds{"number", "boolean", "date", "time", "text"};
  static constexpr std::array uses{"number", "levels", "groups"};

  static Json written(const Quantity& quantity) {
    Json content{{"expression", formula::spelled(quantity.expression, true)},
                 {"use", uses.at(static_cast<std::size_t>(quantity.use))}};
    if (quantity.has_levels()) content["levels"] = to_vector(quantity.levels.names());
    if (is_finite(quantity.least)) content["range"] = Json::array({number(quantity.least), number(quantity.most)});
    return content;
  }

  static void read_levels(const Field& names, bool are_numbers, Quantity& quantity) {
    if (names.size() == 0) names.refuse({"is empty"});
    for (Index k = 0; k < names.size(); ++k) quantity.levels.add(names.at(k).text(), are_numbers);
  }

  static Quantity quantity_in(const Field& field, const formula::Coding& coding) {
    const std::string& text = field["expression"].text();
    Quantity quantity{formula::Parser(text).rest(), static_cast<Quantity::Use>(field["use"].choice(uses))};
    formula::check_arithmetic(text, quantity.expression);
    formula::for_each_name(quantity.expression, [&](formula::Node& column) {
      if (std::any_of(coding.columns.begin(), coding.columns.end(),
                      [&](const ColumnUse& use) { return use.name == column.word; }))
        return;
      if (!formula::take_as_constant(column)) field.refuse({"names a column that is not listed"});
    });
    if (quantity.has_levels() && quantity.expression.kind != formula::Node::Kind::name)
      field.refuse({"has levels but is no column"});
    if (quantity.has_levels()) read_levels(field["levels"], coding.kind_of(quantity) != Table::Kind::text, quantity);
    if (!field.has("range")) return quantity;
    const List<double> range = field["range"].numbers<double>(2);
    quantity.least = range[0];
    quantity.most = range[1];
    return quantity;
  }

  /// In the kinds "factor" and "group", 1.0 was the level 1.
  static Quantity old_quantity(const Field& column, const std::optional<Field>& description, ColumnUse::Role role,
                               formula::Coding& coding) {
    enum Old { boolean = 1, text = 4, factor, group };
    static constexpr std::array old_kinds{"number", "boolean", "date", "time", "text", "factor", "group"};
    const int kind = description ? (*description)["kind"].choice(old_kinds) : 0;
    const std::string own = formula::quoted_name(column.text());
    Quantity quantity{
        formula::Parser(description && (*description)["log"].boolean() ? "log(" + own + ")" : own).rest()};
    if (role == ColumnUse::Role::input && (kind == boolean || kind >= text)) {
      quantity.use = kind == group ? Quantity::Use::groups : Quantity::Use::levels;
      read_levels((*description)["levels"], kind != text, quantity);
      if (kind >= factor) role = kind == group ? ColumnUse::Role::groups : ColumnUse::Role::levels;
    }
    const ColumnUse use{column.text(), role, static_cast<Table::Kind>(kind >= factor ? 0 : kind)};
    const auto earlier = std::find_if(coding.columns.begin(), coding.columns.end(),
                                      [&](const ColumnUse& other) { return other.name == use.name; });
    if (earlier == coding.columns.end()) {
      coding.columns.push_back(use);
    } else if (role != ColumnUse::Role::target && role < earlier->role) {
      *earlier = use;
    }
    return quantity;
  }

  template <std::size_t K = 0>
  static formula::AnyFit fit_in(const Field& field) {
    using Fit = std::variant_alternative_t<K, formula::AnyFit>;
    if constexpr (K + 1 < std::variant_size_v<formula::AnyFit>) {
      if (field["type"].text() != Format<Fit>::name) return fit_in<K + 1>(field);
    }
    return formula::AnyFit(std::in_place_index<K>, load<Fit>(field.value()));
  }

  static FormulaFit checked(const Field& field, formula::Fitted state) {
    if (state.point().basis().input_size() != state.coding.width())
      field.refuse({"does not name each input of its fit"});
    return Access::make<FormulaFit>(std::move(state));
  }
};

template <>
inline FormulaFit load<FormulaFit>(const Json& document) {
  const Field root(document);
  if (root["format"].text() == "fit_csv") return Format<FormulaFit>::read_of_fit_csv(root);
  return json::read<FormulaFit>(opened(document, "double"));
}

}  // namespace bayeslin::detail::json
