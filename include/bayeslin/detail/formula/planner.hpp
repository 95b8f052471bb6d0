// Makes the plan of a formula for the columns of a table: which are read, as what, and with which noise.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "bayeslin/detail/formula/terms.hpp"

namespace bayeslin::detail::formula {

class Planner {
  using Use = Quantity::Use;
  using Role = ColumnUse::Role;
  using Noise = NoiseTerm::Kind;

 public:
  /// @param columns the names of those of the table.
  static Plan plan(const std::string& text, const std::vector<std::string>& columns) {
    std::pair<Node, Node> sides = Parser(text).formula();
    const std::set<std::string> exact(columns.begin(), columns.end());
    const auto resolve = [&](Node& name) {
      if (exact.count(name.word) > 0) return;
      const Index place = place_among(columns, name.word);
      if (place < 0 && !take_as_constant(name)) refuse_at(text, name.place, no_column(columns, name.word));
      if (place >= 0) name.word = columns.data()[place];
    };
    for_each_name(sides.first, resolve);
    for_each_name(sides.second, resolve);
    return Planner(text).read(sides.first, sides.second, columns);
  }

 private:
  explicit Planner(const std::string& text) : text_(text), expander_(text, plan_.factors, plan_.notes) {}

  [[noreturn]] void refuse(const Node& node, const std::string& why) const { refuse_at(text_, node.place, why); }

  Plan read(const Node& target, const Node& sum, const std::vector<std::string>& columns) {
    if (makes_levels(target)) refuse(target, "the target must be a number");
    plan_.coding.target = input_of(text_, target);
    const Sum all = expander_.expand(sum, dot_of(target, sum, columns));
    if (all.terms.empty() && !all.intercept) refuse(sum, "no term is left");
    plan_.terms = all.terms;
    plan_.intercept = all.intercept;
    use_factors(all.terms);
    for (const Node* node : all.others)
      node->kind == Node::Kind::brackets ? read_effects(node->children[0]) : read_call(*node);
    for (const Effects& effects : groupings_) plan_.noises.push_back(noise_of(effects));
    std::stable_sort(plan_.noises.begin(), plan_.noises.end(),
                     [](const NoiseTerm& a, const NoiseTerm& b) { return a.kind < b.kind; });
    for (const NoiseTerm& noise : plan_.noises) {
      if (noise.kind == Noise::uncertain) check_alone(plan_.coding.inputs[noise.columns[0]]);
    }
    list_columns(target);
    return std::move(plan_);
  }

  /// All the columns but those of the target, and those that are groups, or as they stand weights or uncertainties.
  std::vector<std::string> dot_of(const Node& target, const Node& sum, std::vector<std::string> columns) {
    const auto leave_out = [&](const Node& node) {
      for_each_name(node, [&](const Node& name) {
        columns.erase(std::remove(columns.begin(), columns.end(), name.word), columns.end());
      });
    };
    leave_out(target);
    for (const Node& node : sum.joins("+", "-") ? sum.children : std::vector<Node>()) {
      if (!is_no_curve(node) || node.children.empty()) continue;
      const Node& first = node.children[0];
      if (first.joins("|", "||")) leave_out(first.children[1]);
      const Node& size = node.calls("uncertain") ? node.children.back() : first;
      if ((node.calls("weights") || node.calls("known") || node.calls("uncertain")) && size.kind == Node::Kind::name)
        leave_out(size);
    }
    return columns;
  }

  /// Its place in x. A column that is a term and is also used as a number is one input.
  Index input(Quantity wanted) {
    wanted.expression.keyword.clear();
    List<Quantity>& inputs = plan_.coding.inputs;
    const Use use = wanted.use == Use::either ? Use::number : wanted.use;
    const auto [place, is_new] =
        places_.try_emplace({spelled(wanted.expression, true) + '\n' + wanted.reference, use}, inputs.size());
    if (is_new) inputs.push_back(wanted);
    Quantity& kept = inputs[place->second];
    if (wanted.use == Use::number) kept.use = Use::number;
    kept.least = (std::max)(kept.least, wanted.least);
    kept.most = (std::min)(kept.most, wanted.most);
    return place->second;
  }

  /// A column that was only subtracted is not read.
  void use_factors(const List<Term>& terms) {
    std::set<Index> used;
    for (const Term& term : terms) used.insert(term.begin(), term.end());
    for (const Index f : used) {
      Factor& factor = plan_.factors[f];
      factor.inputs.clear();
      for (const Quantity& quantity : factor.of) factor.inputs.push_back(input(quantity));
      if (static_cast<Index>(std::set<Index>(factor.inputs.begin(), factor.inputs.end()).size()) < factor.of.size())
        refuse(factor.of[0].expression, "poly() has a column twice");
    }
  }

  /// What the brackets of one grouping ask for.
  struct Effects {
    const Node* node;
    List<Index> labels;
    List<Index> slopes{};
    Index offsets = 0;
    Index blocks = 0;  // Of effects that are correlated.
  };

  /// The labels of each grouping in g, a:b or a / b.
  List<List<Index>> groupings_in(const Node& node) {
    List<Factor> factors;
    const Sum sum = Expander(text_, factors, plan_.notes).expand(node, {});
    if (sum.terms.empty() || !sum.others.empty() || node.joins("+", "-") || node.joins("*"))
      refuse(node, "the groups should be here, as g, a:b or a / b");
    List<List<Index>> all;
    for (const Term& term : sum.terms) {
      List<Index>& labels = all.emplace_back();
      for (const Index f : term) {
        const Quantity& quantity = factors[f].of[0];
        if (factors[f].shape != Factor::Shape::plain || quantity.use == Use::number)
          refuse(quantity.expression, "a column of groups should be here");
        const Index label = input({quantity.expression, Use::groups});
        if (std::count(labels.begin(), labels.end(), label) == 0) labels.insert(labels.begin(), label);
      }
    }
    return all;
  }

  void read_effects(const Node& bar) {
    if (bar.children.size() > 2) refuse(bar.children[2], "a grouping has one |");
    List<Factor> factors;
    const Sum sum = Expander(text_, factors, plan_.notes).expand(bar.children[0], {});
    if (!sum.others.empty() || (sum.terms.empty() && (!sum.intercept || bar.children[0].kind == Node::Kind::dot)))
      refuse(bar, "1 or the inputs of the slopes should be here");
    List<Index> slopes;
    for (const Term& term : sum.terms) {
      const Factor& factor = factors[term[0]];
      Node slope = factor.of[0].expression;
      if (factor.shape == Factor::Shape::power)
        slope = Parser(join({"I(", spelled(slope, true), "^", factor.count, ")"})).rest();
      if (term.size() > 1 || factor.shape > Factor::Shape::power || factor.of[0].has_levels())
        refuse(
            factor.of[0].expression,
            "a group's slope is along a number, such as x, log(x) or I(a * b); for a category, write (1 | g:category)");
      slopes.push_back(input({slope}));
    }
    for (const List<Index>& labels : groupings_in(bar.children[1])) {
      const auto same = [&](const Effects& other) {
        return std::is_permutation(labels.begin(), labels.end(), other.labels.begin(), other.labels.end());
      };
      auto effects = std::find_if(groupings_.begin(), groupings_.end(), same);
      if (effects == groupings_.end()) effects = groupings_.insert(effects, {&bar, labels});
      effects->slopes.append(slopes.begin(), slopes.end());
      effects->offsets += sum.intercept ? 1 : 0;
      effects->blocks += bar.joins("||") ? slopes.size() + (sum.intercept ? 1 : 0) : 1;
    }
  }

  [[nodiscard]] NoiseTerm noise_of(const Effects& effects) const {
    const auto distinct = static_cast<Index>(std::set<Index>(effects.slopes.begin(), effects.slopes.end()).size());
    if (effects.offsets > 1 || distinct < effects.slopes.size())
      refuse(*effects.node, "an effect of these groups is given twice");
    if (effects.offsets == 0) refuse(*effects.node, "groups with slopes need offsets too; write (x | g) or (x || g)");
    if (effects.blocks != 1 && effects.blocks != 1 + distinct)
      refuse(*effects.node, "the effects of a group are all correlated, by |, or none are, by ||");
    if (distinct > 7) refuse(*effects.node, "a group has at most 7 slopes");
    return {Noise::groups, effects.labels, effects.slopes, 0, effects.blocks == 1};
  }

  NoiseTerm series_of(const Node& call) {
    static constexpr std::array names{"white", "exponential", "random_walk", "integrated_walk", "cycle"};
    NoiseTerm noise{Noise::serial};
    Node rest{call.kind, call.word, call.place};
    for (const Node& argument : call.children) {
      if (argument.kind != Node::Kind::text) rest.children.push_back(argument);
      if (argument.kind != Node::Kind::text) continue;
      noise.choices.push_back(std::find(names.begin(), names.end(), argument.word) - names.begin());
      if (noise.choices.back() == Index{names.size()})
        refuse(argument, "the terms of a series are white, exponential, random_walk, integrated_walk and cycle");
    }
    const char* usage = "serial(time), serial(time | group) or serial(time, season = 12)";
    const Arguments given(text_, rest, {"time", "season"}, 1, usage);
    const bool within = given[0].joins("|") && given[0].children.size() == 2;
    noise.columns.push_back(input(input_of(text_, within ? given[0].children[0] : given[0])));
    if (within) noise.labels = groupings_in(given[0].children[1]).back();
    if (given.has(1)) noise.number = given.number(1);
    return noise;
  }

  NoiseTerm spread_of(const Node& call) {
    NoiseTerm noise{Noise::varying};
    const Arguments given(text_, call, {"by"}, 0, "varying(), or varying(a + b)");
    if (!given.has(0)) return noise;
    Node by = given[0];
    by.keyword.clear();
    const Sum sum = expander_.expand(by, {});
    if (sum.terms.empty() || !sum.others.empty()) refuse(by, "the terms of the spread should be here");
    use_factors(noise.terms = sum.terms);
    return noise;
  }

  NoiseTerm errors_of(const Node& call) {
    const Arguments given(text_, call, {"x", "u"}, 2, "uncertain(column, uncertainty)");
    const Index before = plan_.coding.inputs.size();
    const Index column = input(input_of(text_, given[0]));
    if (column == before) refuse(given[0], "this is no input of the curve; write it as a term does");
    plan_.coding.uncertainties.push_back(number_of(text_, given[1]));
    return {Noise::uncertain, {}, List<Index>(1, column)};
  }

  /// The fit moves an uncertain input, and nothing else would move with it.
  void check_alone(const Quantity& uncertain) const {
    const auto check = [&](const Quantity& quantity) {
      for_each_name(quantity.expression, [&](const Node& other) {
        for_each_name(uncertain.expression, [&](const Node& own) {
          if (&quantity != &uncertain && own.word == other.word)
            refuse(other, "this is a second function of an uncertain input; use poly() or s() of the one input");
        });
      });
    };
    check(plan_.coding.target);
    for (const List<Quantity>* list : {&plan_.coding.inputs, &plan_.coding.offsets})
      std::for_each(list->begin(), list->end(), check);
  }

  void read_call(const Node& call) {
    Coding& coding = plan_.coding;
    const std::string name = call.calls("offset")                                ? spelled(call, true)
                             : call.calls("uncertain") && !call.children.empty() ? spelled(call.children[0])
                                                                                 : call.word + "()";
    if (!calls_.insert(name).second) {
      if (call.calls("offset")) return;
      refuse(call, call.word + "() is given twice");
    }
    if (call.calls("offset"))
      coding.offsets.push_back(input_of(text_, Arguments(text_, call, {"object"}, 1, "offset(column)")[0]));
    if (call.calls("weights")) coding.weights = input_of(text_, Arguments(text_, call, {"w"}, 1, "weights(column)")[0]);
    if (call.calls("serial")) plan_.noises.push_back(series_of(call));
    if (call.calls("varying")) plan_.noises.push_back(spread_of(call));
    if (call.calls("uncertain")) plan_.noises.push_back(errors_of(call));
    if (call.calls("robust")) {
      const Arguments given(text_, call, {"df"}, 0, "robust(), or robust(degrees of freedom)");
      plan_.noises.push_back({Noise::robust, {}, {}, given.has(0) ? given.number(0) : 0});
      if (given.has(0) && given.number(0) < 1) refuse(given[0], "the degrees of freedom must be at least 1");
    }
    if (call.calls("known")) {
      const Arguments given(text_, call, {"u", "excess"}, 1,
                            "known(uncertainty), or known(uncertainty, excess = TRUE)");
      coding.known = number_of(text_, given[0]);
      plan_.noises.push_back({Noise::known, {}, {}, 0, given.truth(1)});
    }
  }

  void list_columns(const Node& target) {
    Coding& coding = plan_.coding;
    std::map<std::string, std::size_t> places;
    std::set<std::string> of_target;
    for_each_name(target, [&](const Node& name) { of_target.insert(name.word); });
    const auto list = [&](const Quantity& quantity, Role role) {
      for_each_name(quantity.expression, [&](const Node& name) {
        if (role != Role::target && role != Role::optional && of_target == std::set{name.word})
          refuse(name, "the target is on both sides");
        const auto [place, is_new] = places.try_emplace(name.word, coding.columns.size());
        if (is_new) coding.columns.push_back({name.word, role});
        if (role != Role::target)
          coding.columns[place->second].role = (std::min)(coding.columns[place->second].role, role);
      });
    };
    for (const Quantity& each : coding.inputs)
      list(each, each.use == Use::groups ? Role::groups : each.use == Use::levels ? Role::levels : Role::input);
    for (const Quantity& each : coding.offsets) list(each, Role::input);
    if (coding.weights) list(*coding.weights, Role::optional);
    if (coding.known) list(*coding.known, Role::optional);
    list(coding.target, Role::target);
    for (const Quantity& each : coding.uncertainties) list(each, Role::target);
  }

  const std::string& text_;
  Plan plan_;
  Expander expander_;
  std::map<std::pair<std::string, Use>, Index> places_;
  List<Effects> groupings_;
  std::set<std::string> calls_;
};

}  // namespace bayeslin::detail::formula
