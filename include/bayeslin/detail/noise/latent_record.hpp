// How a `LatentProcess` is saved and loaded.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

BAYESLIN_DECL void LatentProcess::save(Record& record) const {
  for (Index g = 0; g < terms_.groupings.size(); ++g) terms_.groupings[g].save(record, join({"grouping ", g, " "}));
  if (terms_.series) terms_.series->save(record);
  terms_.jumps.save(record);
  terms_.paces.save(record, "paces");
  const RowTable table = rows_->without_slots();
  record.put("mean_weight", terms_.mean_weight);
  if (evidence_by_departures != 0) record.put("by_departures", evidence_by_departures);
  if (s2_factor != 1) record.put("s2_factor", s2_factor);
  if (tied_squares_ > 0) record.put("tied", std::sqrt(tied_squares_));
  if (terms_.gain) terms_.gain->save(record);
  if (terms_.gain) record.numbers["gains"] = gains;
  if (is_legacy_) record.put_flag("central_within");
  record.numbers.insert({{"subjects", terms_.subjects.labels},
                         {"copies", copies_},
                         {"factors", factors},
                         {"shifts", shifts},
                         {"known", known_},
                         {"times", table.times},
                         {"weights", table.weights},
                         {"marks", table.marks},
                         {"rows", table.values}});
  for (Index k = 0; k < doubted.size(); ++k) {
    const RowTable other = doubted[k]->rows_->without_slots();
    const std::string name = join({"doubt ", k + 1, " "});
    record.numbers[name + "weights"] = other.weights;
    doubted[k]->terms_.paces.save(record, name + "paces");
    if (other.values != table.values) record.numbers[name + "rows"] = other.values;
    if (other.marks != table.marks) record.numbers[name + "marks"] = other.marks;
  }
  if (within_.size() > 0) record.grams.push_back(within_);
}

/// Before version 3 there was one series, or one grouping of offsets, and no marks.
BAYESLIN_DECL LatentProcess::LatentProcess(const Record& record, const Moments& plain)
    : Process(Frame(plain, record)),
      where_("from_json"),
      is_legacy_(!record.has("marks") || record.has("central_within")) {
  const auto list = [&](const char* name) { return record.has(name) ? record.get(name) : List<double>(); };
  const bool marked = record.has("marks");
  while (record.has(join({"grouping ", terms_.groupings.size(), " columns"}).c_str()))
    terms_.groupings.push_back(Grouping::load(record, join({"grouping ", terms_.groupings.size(), " "})));
  if (!marked && !record.has("terms")) {
    terms_.groupings.emplace_back(GroupSettings{index_range(record.index("column"), 1)});
    Record::require(terms_.groupings[0].levels.restore(record.get("labels")), "labels");
  }
  terms_.gain = Gain::load(record, plain.features());
  RowTable table(frame.size() + 2, terms_.mark_count());
  table.resize(record.get("weights").size());
  table.weights = record.get("weights");
  table.values = record.get("rows", table.size() * table.width);
  if (record.has("times")) table.times = record.get("times", table.size());
  if (marked) table.marks = record.get("marks", table.marks.size());
  for (Index i = 0; !marked && !terms_.groupings.empty() && i < table.size(); ++i)
    std::copy_n(std::array{static_cast<double>(i), 1.0}.begin(), 2, table.marks_of(i) + LatentTerms::group_marks);
  const Real weights = std::accumulate(table.weights.begin(), table.weights.end(), Real{0});
  terms_.mean_weight =
      marked ? record.number("mean_weight")
             : static_cast<double>(weights / (record.has("terms") ? static_cast<Real>(table.size()) : plain.count));
  if (record.has("terms")) {
    Record::require(table.size() > 0, "weights");
    const double span = record.has("span") ? record.number("span") : table.times.back() - table.times[0];
    terms_.series = SerialTerms::load(record, terms_.mean_weight, span);
    terms_.time_column = terms_.series->settings.column;
    terms_.subjects = Levels(terms_.series->settings.within);
    terms_.jumps = Jumps::load(record);
    terms_.paces = Paces::load(record, "paces");
    if (is_legacy_) averaged_after = table.times.back();
  }
  const auto usable = [&](double weight) { return is_usable(weight); };
  Record::require(terms_.mean_weight > 0 && std::all_of(table.weights.begin(), table.weights.end(), usable), "weights");
  Record::require(terms_.subjects.restore(list("subjects")), "subjects");
  for (Index g = -1; g < terms_.groupings.size(); ++g) {  // Each level has a row, and each row a level.
    List<char> seen(g < 0 ? terms_.subjects.size() : terms_.groupings[g].levels.size());
    for (Index i = 0; i < table.size(); ++i) {
      const double level = table.marks_of(i)[g < 0 ? LatentTerms::series_mark : terms_.mark_of(g)];
      Record::require(level >= 0 && level < static_cast<double>(seen.size()) && level == std::floor(level), "marks");
      seen[static_cast<Index>(level)] = 1;
    }
    Record::require((g < 0 && table.size() == 0) || (table.size() > 0 && std::count(seen.begin(), seen.end(), 0) == 0),
                    "marks");
  }
  Record::require(record.grams.size() + table.size() > 0, "sums");
  if (!record.grams.empty()) within_ = record.grams[0];
  if (record.has("by_departures")) evidence_by_departures = record.number("by_departures");
  if (record.has("s2_factor")) s2_factor = record.number("s2_factor");
  Record::require(s2_factor > 0, "s2_factor");
  if (record.has("tied")) tied_squares_ = square(Real{record.number("tied")});
  factors = list("factors");
  shifts = list("shifts");
  if (terms_.gain) gains = record.get("gains");
  Record::require(!terms_.gain || (!gains.empty() && std::count(gains.begin(), gains.end(), 0.0) == 0), "gains");
  known_ = list("known");
  copies_ = list("copies");
  frame.count_rows(static_cast<Index>(plain.count) - copies_.size());
  LatentRows::sort(terms_, table);
  take(std::move(table));
  load_doubted(record);
}

/// Their marks may differ in what the effects are multiplied by, but not in the levels.
BAYESLIN_DECL void LatentProcess::load_doubted(const Record& record) {
  List<std::shared_ptr<const LatentProcess>> all;
  for (;;) {
    const std::string name = join({"doubt ", all.size() + 1, " "});
    if (!record.has((name + "weights").c_str())) break;
    RowTable table = rows_->without_slots();
    const auto replace = [&](const char* what, List<double>& list) {
      if (record.has((name + what).c_str())) list = record.get((name + what).c_str(), list.size());
    };
    replace("weights", table.weights);
    replace("rows", table.values);
    replace("marks", table.marks);
    for (Index i = 0; i < table.size(); ++i) {
      const auto same = [&](Index mark) { return table.marks_of(i)[mark] == rows_->table.marks_of(i)[mark]; };
      Record::require(is_usable(table.weights[i]), "weights");
      for (Index g = -1; g < terms_.groupings.size(); ++g)
        Record::require(same(g < 0 ? LatentTerms::series_mark : terms_.mark_of(g)), "marks");
    }
    all.push_back(with_rows(std::move(table), Paces::load(record, name + "paces")));
  }
  doubted = std::move(all);
}

#endif

}  // namespace bayeslin::detail
