// The first look at the rows: their levels, the extent of each input, and what is left out.
#pragma once

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "bayeslin/detail/formula/plan.hpp"

namespace bayeslin::detail::formula {

/// Of an input that is a number.
struct Extent {
  static constexpr Index most_kept = 20'000;

  double first = 0;
  double least = infinity<double>();
  double most = -infinity<double>();
  List<double> sample{};  // For the knots of a spline.
};

class Survey {
 public:
  explicit Survey(Plan& plan)
      : extents(plan.coding.inputs.size()),
        plan_(plan),
        gaps_(static_cast<Index>(plan.coding.columns.size())),
        sampled_(extents.size()) {
    for (const Factor& factor : plan.factors) {
      if (factor.shape == Factor::Shape::spline && !factor.inputs.empty()) sampled_[factor.inputs[0]] = 1;
    }
  }

  void add(Where where, const Table& table) {
    const Coded coded = plan_.coding.learn(where, table);
    List<char> has_gap(table.rows());
    for (Index j = 0; j < gaps_.size(); ++j) {
      const std::vector<double>& values = column_of(where, table, plan_.coding.columns.data()[j].name).values;
      for (Index i = 0; i < table.rows(); ++i) gaps_[j] += is_nan(values.data()[i]) ? has_gap[i] = 1 : 0;
    }
    incomplete_ += std::count(has_gap.begin(), has_gap.end(), 1);
    rows += table.rows();
    for (Index k = 0; k < extents.size(); ++k) {
      Extent& extent = extents[k];
      for (Index i = 0, seen = used; i < table.rows(); ++i) {
        if (coded.used[i] == 0) continue;
        const double x = coded.x(i, k);
        if (seen++ == 0) extent.first = x;
        extent.least = (std::min)(extent.least, x);
        extent.most = (std::max)(extent.most, x);
        if (sampled_[k] == 0) continue;
        if (extent.sample.size() < Extent::most_kept) {
          extent.sample.push_back(x);
        } else if (const auto place = static_cast<Index>(engine_() % static_cast<std::uint64_t>(seen));
                   place < Extent::most_kept) {
          extent.sample[place] = x;
        }
      }
    }
    used += std::count(coded.used.begin(), coded.used.end(), 1);
  }

  /// Puts the reference levels first, and notes what a user should know.
  void finish(Where where) {
    std::string places;
    for (Index j = 0; j < gaps_.size(); ++j) {
      if (gaps_[j] > 0) places += join({", ", gaps_[j], " in ", cited(plan_.coding.columns.data()[j].name)});
    }
    if (used == 0)
      refuse_value(where, {Because::too_few_rows, "the table has no rows to fit",
                           places.empty() ? "" : ", for its empty or NA cells", places});
    if (incomplete_ > 0)
      plan_.notes.push_back(join({"left out ", incomplete_, " of ", rows, " rows for an empty or NA cell", places}));
    if (rows > used + incomplete_)
      plan_.notes.push_back(join({"left out ", rows - used - incomplete_, " of ", rows, " rows for a weight of 0"}));
    for (Quantity& input : plan_.coding.inputs) {
      if (input.has_levels()) finish_levels(where, input);
    }
  }

  List<Extent> extents;
  Index rows = 0;
  Index used = 0;

 private:
  void finish_levels(Where where, Quantity& input) {
    const Table::Kind kind = plan_.coding.kind_of(input);
    const std::string name = cited(input.label());
    const List<std::string>& levels = input.levels.names();
    if (plan_.coding.use_of(input).role == ColumnUse::Role::input && input.use == Quantity::Use::levels &&
        kind == Table::Kind::text && levels.size() == used && used > 1)
      refuse_value(where, {name, " has other text in every row, so it can explain nothing; leave it out, as with - ",
                           quoted_name(input.label())});
    const Index reference = input.levels.find(!input.reference.empty()       ? input.reference
                                              : kind == Table::Kind::boolean ? "FALSE"
                                                                             : "");
    if (reference < 0 && !input.reference.empty())
      refuse_value(where, {"no row that is fitted has the level ", cited(input.reference), " of ", name});
    if (reference > 0) input.levels.put_first(reference, kind != Table::Kind::text);
    std::map<std::string, Index> folded;
    for (Index k = 0, noted = 0; kind == Table::Kind::text && k < levels.size() && noted < 5; ++k) {
      std::string lower = levels[k];
      for (char& c : lower) c = lower_case(c);
      const Index first = folded.emplace(std::move(lower), k).first->second;
      if (first == k) continue;
      plan_.notes.push_back(cited(levels[first]) + " and " + cited(levels[k]) + " are two levels of " + name);
      ++noted;
    }
  }

  Plan& plan_;
  List<Index> gaps_;  // In each column.
  List<char> sampled_;
  Index incomplete_ = 0;
  std::mt19937_64 engine_;
};

}  // namespace bayeslin::detail::formula
