// Groups, series and known variances as one function of their parameters.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/noise/copies.hpp"
#include "bayeslin/detail/noise/latent_conditional.hpp"

namespace bayeslin::detail {

class LatentProcess final : public Process {
 public:
  /// What the rows have beside their weights, by the caller's indices. Each may be empty.
  struct Changes {
    List<double> factors{};
    List<double> shifts{};
    List<double> known{};                  // Standard deviations.
    std::optional<List<double>> copies{};  // As an earlier process of the same rows found them.
  };

  /// @param typical the variance of the residuals of a white fit.
  BAYESLIN_DECL LatentProcess(const Rows& rows, const Moments& plain, const NoiseTerms& chosen, Frame coordinates,
                              Changes changes, Real typical);

  /// From any version of the format.
  BAYESLIN_DECL LatentProcess(const Record& record, const Moments& plain);
  BAYESLIN_DECL void save(Record& record) const override;

  [[nodiscard]] const LatentTerms& terms() const { return terms_; }
  [[nodiscard]] const LatentRows& rows() const { return *rows_; }
  [[nodiscard]] const List<double>& copied_rows() const { return copies_; }

  [[nodiscard]] std::optional<Moments> sums(const Reals& theta) const override {
    FrameSums sums(where_, frame);
    const Index width = rows_->table.width;
    const std::optional<Real> log_precision =
        rows_->table.size() == 0 ? 0 : whiten(*rows_, theta, [&](Index /*first*/, const double* white, Index count) {
          sums.add(white, count, width);
        });
    if (!log_precision) return std::nullopt;
    Gram all = within_.size() > 0 ? within_ : Gram(frame.size() + 2);
    if (rows_->table.size() > 0) all.add(std::move(sums).gram(), terms_.mean_weight);
    return frame.moments(std::move(all), *log_precision + log_weights_ + 2 * log_cost);
  }

  [[nodiscard]] Real log_prior(const Reals& theta) const override {
    Real sum = terms_.series ? terms_.series->log_prior(theta.data() + terms_.series_theta()) : 0;
    for (Index g = 0; g < terms_.groupings.size(); ++g)
      sum += terms_.groupings[g].log_prior(theta.data() + terms_.theta_of(g));
    return sum;
  }

  [[nodiscard]] std::optional<Reals> without(const Reals& theta, Index k) const override {
    Reals result = theta;
    if (const Index count = terms_.series ? terms_.series->removable() : 0; (k -= count) < 0) {
      terms_.series->remove(k + count, result.data() + terms_.series_theta());
      return result;
    }
    for (Index g = 0; g < terms_.groupings.size(); k -= terms_.groupings[g++].size()) {
      if (k >= terms_.groupings[g].size()) continue;
      result[terms_.theta_of(g) + k] = -2 * Grouping::farthest;
      return result;
    }
    return std::nullopt;
  }

  /// Refuses the most probable theta if it is one that only a fault in the data could favour.
  void check(const Reals& theta) const {
    for (Index g = 0; g < terms_.groupings.size(); ++g) {
      const Real* own = theta.data() + terms_.theta_of(g);
      if (*std::max_element(own, own + terms_.groupings[g].size()) < (rows_->others() > 0 ? 24 : 37)) continue;
      refuse_value(
          where_,
          {"the rows of each group repeat each other, or lie exactly on the curve once its offset is allowed for, ",
           "so there is no noise within groups; fit one row of each group, and leave out with_noise"});
    }
  }

  [[nodiscard]] BAYESLIN_DECL Table read(const Rows& rows) const override;

  void whiten(const Reals& theta, Table& table) const override {
    const LatentRows given(where_, terms_, table);
    const double root = std::sqrt(terms_.mean_weight);
    const auto keep = [&](Index first, const double* white, Index count) {
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < table.columns; ++j) table.row(first + i)[j] = root * white[i * given.table.width + j];
      }
    };
    if (!whiten(given, theta, keep)) refuse_singular_noise(where_);
  }

  void invert(const Reals& theta, Table table, Inverted use) const override {
    const LatentRows given(where_, terms_, std::move(table));
    const double unit = terms_.mean_weight;
    List<double> scaled(frame.width());
    LatentConditional(where_, terms_, given, terms_.variances(theta))
        .invert([&](Index index, const double* row, double precision, double own) {
          for (Index j = 0; j < given.columns; ++j) scaled[j] = unit * row[j];
          use(index, scaled.data(), unit * precision, own / unit);
        });
  }

  [[nodiscard]] double white(const Reals& theta) const override {
    return terms_.variances(theta).series.white / terms_.mean_weight;
  }

  [[nodiscard]] std::shared_ptr<const Conditional> given(const Reals& theta) const override {
    if (terms_.groupings.empty() && !terms_.has_times()) return nullptr;
    return std::make_shared<const LatentConditional>(where_, terms_, *rows_, terms_.variances(theta));
  }

  [[nodiscard]] Index affordable() const override {
    if (is_legacy_) return Process::affordable();
    return std::clamp<Index>(16'000'000 / (1 + square(rows_->others())), 4,
                             rows_->table.size() > 5000 ? 12 : Process::affordable());
  }

  [[nodiscard]] Table places(Where where, const Sites& sites, Index first) const override {
    return terms_.places(where, sites, first);
  }
  [[nodiscard]] BAYESLIN_DECL Sites along(Where where, const Reals& theta, Sites at, Index input, double from,
                                          double to) const override;
  [[nodiscard]] BAYESLIN_DECL std::shared_ptr<const Process> through(Where where, const Sites& site,
                                                                     const List<double>& row) const override;

  void describe(const Reals& theta, Real s2, LearnedNoise& noise) const override {
    for (Index g = 0; g < terms_.groupings.size(); ++g) {
      const Grouping& grouping = terms_.groupings[g];
      const List<Index>& labels = grouping.settings.labels;
      std::string prefix;
      for (Index k = 0; terms_.groupings.size() > 1 && k < labels.size(); ++k)
        prefix += join({k > 0 ? "within " : "", "x", labels[k], k + 1 < labels.size() ? " " : ": "});
      grouping.describe(theta.data() + terms_.theta_of(g), s2 / terms_.mean_weight, prefix, noise);
      noise.groupings.push_back({labels, grouping.settings.slopes, grouping.levels.labels});
      noise.labels.insert(noise.labels.end(), labels.begin(), labels.end());
    }
    noise.labels.insert(noise.labels.end(), terms_.subjects.columns.begin(), terms_.subjects.columns.end());
    terms_.for_each_column([&](Index k, const char* /*meaning*/) { noise.inputs = (std::max)(noise.inputs, k + 1); });
    noise.is_given = parameters.empty() && known_variance > 0;
    noise.variance = terms_.series ? 0 : s2;
    if (terms_.series) terms_.series->describe(theta.data() + terms_.series_theta(), s2, noise);
    if (!terms_.series && !terms_.groupings.empty()) noise.parameters.push_back({"within sd", std::sqrt(s2)});
    if (!copies_.empty()) noise.parameters.push_back({"repeated rows", static_cast<Real>(copies_.size())});
  }

  Real log_cost = 0;  // What the factors of the weights add to the log evidence.

 private:
  /// Calls `use(first, whitened rows, count)`. Returns the part of the log precision that theta can change.
  static std::optional<Real> whiten(const LatentRows& rows, const LatentVariances& at,
                                    FunctionRef<void(Index, const double*, Index)> use) {
    if (at.roots.empty()) {
      List<double> block((std::min)(block_rows, rows.table.size()) * rows.table.width);
      return rows.whiten(
          at.series, [&](Index /*first*/) { return block.data(); },
          [&](Index first, Index count) { use(first, block.data(), count); });
    }
    Effects effects(rows, at);
    const std::optional<Real> log_precision = effects.whiten();
    if (log_precision) use(0, effects.row(0), rows.table.size());
    return log_precision;
  }

  [[nodiscard]] std::optional<Real> whiten(const LatentRows& rows, const Reals& theta,
                                           FunctionRef<void(Index, const double*, Index)> use) const {
    return whiten(rows, terms_.variances(theta), use);
  }

  /// Appends each block of `rows` to `table`, marked by `terms` and with the changes, and then calls `use`.
  BAYESLIN_DECL void read(const Rows& rows, LatentTerms& terms, Table& table, FunctionRef<void()> use) const;
  BAYESLIN_DECL void standardize_slopes(const Rows& rows);
  BAYESLIN_DECL Table read_by_level(const Rows& rows);
  BAYESLIN_DECL void check_times(const Table& sorted, const SerialSettings& settings) const;
  [[nodiscard]] BAYESLIN_DECL Table without_copies(Table sorted) const;
  BAYESLIN_DECL void take(Table sorted);

  Where where_;
  LatentTerms terms_;
  List<double> known_;
  List<double> copies_;  // Their places among the sorted rows.
  std::optional<LatentRows> rows_;
  Gram within_;           // The sums of the rows that no effect reaches; empty if all are in `rows_`.
  Real log_weights_ = 0;  // The rest of the log precision.
  bool is_legacy_ = false;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL void LatentProcess::read(const Rows& rows, LatentTerms& terms, Table& table,
                                       FunctionRef<void()> use) const {
  for (const List<double>* by_row : {&factors, &shifts, &known_}) {
    if (!by_row->empty() && by_row->size() != rows.count)
      refuse_other_rows(rows.where, rows.count, static_cast<Real>(by_row->size()));
  }
  frame.read(rows, [&](RowReader& reader, const double* values) {
    const Index first = table.size();
    table.append(reader, values);
    terms.mark(rows.where, reader, table);
    for (Index i = first; !factors.empty() && i < table.size(); ++i) table.weights[i] *= factors[table.rows[i]];
    for (Index i = first; !shifts.empty() && i < table.size(); ++i) table.row(i)[frame.size()] += shifts[table.rows[i]];
    for (Index i = first; !known_.empty() && i < table.size(); ++i)
      table.marks_of(i)[LatentTerms::known_mark] = known_[table.rows[i]];
    use();
  });
}

BAYESLIN_DECL Table LatentProcess::read(const Rows& rows) const {
  LatentTerms given = terms_;
  Table table(frame.size() + 2, terms_.mark_count());
  read(rows, given, table, [] {});
  for (Index g = 0; g < given.groupings.size(); ++g) {
    const Levels& levels = given.groupings[g].levels;
    const Index known = terms_.groupings[g].levels.labels.size();
    if (levels.labels.size() > known)
      refuse_value(rows.where, {"the fit has no group ", levels.labels[known], same_rows_remedy});
  }
  if (given.subjects.size() > terms_.subjects.size())
    refuse_value(rows.where, {"the fit has no such series", same_rows_remedy});
  LatentRows::sort(terms_, table);
  return without_copies(std::move(table));
}

/// The centre and the scale of an input are those of the median group, since the priors and the start of the search
/// follow them, and one long group must not decide those.
BAYESLIN_DECL void LatentProcess::standardize_slopes(const Rows& rows) {
  struct Seen {
    double count = 0;
    double mean = 0;
    double squares = 0;  // About it.
  };
  for (Grouping& grouping : terms_.groupings) {
    for (Index k = 0; k < grouping.centres.size(); ++k) {
      const Index column = grouping.settings.slopes[k];
      Levels levels(grouping.settings.labels);
      List<Seen> groups;
      rows.for_each_block(frame.origins(), [&](RowReader& reader) {
        List<const double*> columns(rows.inputs);
        for (const Index label : levels.columns) columns[label] = reader.input(label);
        const double* x = reader.input(column);
        for (Index i = 0; i < reader.block().rows(); ++i) {
          if (!is_finite(x[i])) LatentTerms::check_input(where_, reader.row(i), column, x[i], "slope's input");
          const Index level = levels.add([&](Index j) { return is_finite(columns[j][i]) ? columns[j][i] : 0; });
          Seen& seen = level < groups.size() ? groups[level] : groups.emplace_back();
          const double step = x[i] - seen.mean;
          seen.mean += step / ++seen.count;
          seen.squares += step * (x[i] - seen.mean);
        }
      });
      List<double> means;
      List<double> spreads;
      for (const Seen& seen : groups) means.push_back(seen.mean);
      const double centre = median_of(means);
      for (const Seen& seen : groups) {
        const double spread = std::sqrt(seen.squares / seen.count + square(seen.mean - centre));
        if (spread > 1e-15 * std::abs(centre)) spreads.push_back(spread);
      }
      if (spreads.empty())
        refuse_value(where_, {"column ", column,
                              " of x is constant, so no group has a slope in it; leave it out of with_slopes"});
      grouping.centres[k] = grouping.settings.correlated ? centre : 0;
      grouping.scales[k] = median_of(spreads);
    }
  }
}

/// With one grouping or none, Gentleman's rotations turn the rows of a level into as many as it has effects. What they
/// leave is the same for any theta, and is summed once.
BAYESLIN_DECL Table LatentProcess::read_by_level(const Rows& rows) {
  const Index n = terms_.groupings.empty() ? 0 : terms_.groupings[0].size();
  const Index z_mark = LatentTerms::group_marks + 1;
  Table block(frame.size() + 2, terms_.mark_count());
  Table levels = block;
  FrameSums within(where_, frame);
  List<double> weights;
  const auto rotate = [](double* row, double* kept, Index count, double z, double stay, double share) {
    for (Index j = 0; j < count; ++j) {
      const double given = std::exchange(row[j], row[j] - z * kept[j]);
      kept[j] = stay > 0.25 ? kept[j] + share * row[j] : stay * kept[j] + share * given;
    }
  };
  read(rows, terms_, block, [&] {
    if (n > 0) levels.resize(terms_.groupings[0].levels.size() * n);
    for (Index i = 0; i < block.size(); ++i) {
      double weight = block.weights[i];
      if (rows.weighted || !factors.empty()) weights.push_back(weight);
      if (weight != 1) log_weights_ += std::log(weight);
      double* z = block.marks_of(i) + z_mark;
      for (Index k = 0; k < n; ++k) {
        const Index place = static_cast<Index>(z[-1]) * n + k;
        double* marks = levels.marks_of(place) + z_mark;
        marks[-1] = z[-1];
        marks[k] = 1;
        const double before = std::exchange(levels.weights[place], levels.weights[place] + weight * z[k] * z[k]);
        if (levels.weights[place] == 0) continue;
        const double stay = before / levels.weights[place];
        const double share = weight * z[k] / levels.weights[place];
        rotate(z + k + 1, marks + k + 1, n - k - 1, z[k], stay, share);
        rotate(block.row(i), levels.row(place), block.columns, z[k], stay, share);
        weight *= stay;
      }
      const double root = std::sqrt(weight);
      for (Index j = 0; j < block.columns; ++j) block.row(i)[j] *= root;
    }
    within.add(block.row(0), block.size(), block.width);
    block.resize(0);
  });
  within_ = std::move(within).gram();
  terms_.mean_weight = weights.empty() ? 1 : median_of(std::move(weights));
  return levels;
}

BAYESLIN_DECL void LatentProcess::check_times(const Table& sorted, const SerialSettings& settings) const {
  const auto [least, most] = std::minmax_element(sorted.times.begin(), sorted.times.end());
  if (!is_finite(*most - *least)) refuse_range(where_, "the span of the times");
  if (*most == *least)
    refuse_value(where_,
                 {"every row has the time ", *least, "; give SerialNoise the column of x that holds the times"});
  if (settings.variances[SerialSettings::white] != 0 || !known_.empty()) return;
  for (Index i = 0; i < sorted.size(); ++i) {
    if (i > 0 && at_one_time(sorted, i - 1, i))
      refuse_value(where_, {"two rows have the time ", sorted.times[i],
                            ", and only white noise lets them differ; add SerialTerm::white",
                            settings.within.empty() ? ", or give each subject a series with SerialNoise::within" : ""});
    if (sorted.weights[i] != 1)
      refuse_value(where_,
                   {"weights other than 0 and 1 act on the white noise, but there is none; add SerialTerm::white"});
  }
}

BAYESLIN_DECL Table LatentProcess::without_copies(Table sorted) const {
  if (copies_.empty()) return sorted;
  List<Index> kept;
  for (Index i = 0; i < sorted.size(); ++i) {
    if (!std::binary_search(copies_.begin(), copies_.end(), static_cast<double>(i))) kept.emplace_back(i);
  }
  sorted.arrange(kept);
  return sorted;
}

BAYESLIN_DECL void LatentProcess::take(Table sorted) {
  rows_.emplace(where_, terms_, std::move(sorted));
  if (rows_->timeline) {
    const Timeline& line = *rows_->timeline;
    const double last = *std::max_element(rows_->table.times.begin(), rows_->table.times.end());
    const double gap = line.short_gap();
    if (gap == 0)
      refuse_value(where_,
                   {"no series has two times; give SerialNoise::within the column of x that holds the subjects"});
    terms_.series->first_step = line.step;
    terms_.series->measure(where_, gap, line.between(line.origin, last), rows_->table.size());
  }
  if (terms_.series && !known_.empty()) terms_.series->usual_known = square(Real{median_of(known_)});
  parameters.clear();
  const auto append = [&](const List<Parameter>& more) {
    parameters.insert(parameters.end(), more.begin(), more.end());
  };
  for (const Grouping& grouping : terms_.groupings) append(grouping.parameters());
  if (terms_.series) append(terms_.series->parameters());
  known_variance = terms_.series ? terms_.series->known_variance : 0;
}

BAYESLIN_DECL LatentProcess::LatentProcess(const Rows& rows, const Moments& plain, const NoiseTerms& chosen,
                                           Frame coordinates, Changes changes, Real typical)
    : Process(std::move(coordinates)), where_(rows.where), known_(std::move(changes.known)) {
  factors = std::move(changes.factors);
  shifts = std::move(changes.shifts);
  for (const GroupSettings& settings : chosen.groups) terms_.groupings.emplace_back(settings);
  SerialSettings settings = chosen.series.value_or(SerialSettings{-1});
  if (!chosen.series) settings.variances[SerialSettings::white] = SerialSettings::learned;
  terms_.time_column = settings.column;
  terms_.subjects = Levels(settings.within);
  standardize_slopes(rows);

  const bool has_series = chosen.series || !known_.empty();
  const bool by_level = !has_series && chosen.groups.size() <= 1;
  Table table(frame.size() + 2, terms_.mark_count());
  by_level ? static_cast<void>(table = read_by_level(rows)) : read(rows, terms_, table, [] {});
  for (const Grouping& grouping : terms_.groupings) {
    if (grouping.levels.size() == 1)
      refuse_value(
          where_, {"all the rows are in one group, so its offset cannot be told from the curve; leave out with_noise"});
    if (static_cast<Real>(grouping.levels.size()) == plain.count)
      refuse_value(where_, {"each row is a group of its own, so offsets cannot be told from noise; ",
                            known_.empty() ? "give GroupedNoise the column of x that holds the labels"
                                           : "use KnownNoise::with_excess"});
  }
  if (!by_level) LatentRows::sort(terms_, table);
  if (terms_.has_times()) {
    check_times(table, settings);
    copies_ = changes.copies ? std::move(*changes.copies) : find_copies(table, rows, plain);
    table = without_copies(std::move(table));
  }
  copies = static_cast<Real>(copies_.size());
  const Real count = plain.count - copies;
  frame.count_rows(static_cast<Index>(count));
  if (!by_level) terms_.mean_weight = median_of(table.weights);
  for (Index g = 0; g < terms_.groupings.size(); ++g) {
    Grouping& grouping = terms_.groupings[g];
    List<double> sizes(grouping.levels.size());
    for (Index i = 0; i < table.size(); i += by_level ? grouping.size() : 1)
      sizes[static_cast<Index>(table.marks_of(i)[terms_.mark_of(g)])] +=
          by_level ? table.weights[i] / terms_.mean_weight : 1;
    grouping.typical_size = median_of(std::move(sizes));
  }
  if (has_series) {
    if (!known_.empty()) typical = std::max<Real>(typical, 1e-6L * square(Real{median_of(known_)}));
    terms_.series.emplace(settings, terms_.has_times() ? Timeline::span_of(table.times) : 1, terms_.mean_weight,
                          typical, !known_.empty());
    terms_.series->keeps_white = chosen.tails || chosen.spread;
    log_weights_ = count * std::log(Real{terms_.mean_weight});
  }
  for (Index i = 0; !has_series && !by_level && i < table.size(); ++i)
    log_weights_ += table.weights[i] != 1 ? std::log(table.weights[i]) : 0;
  take(std::move(table));
}

BAYESLIN_DECL void LatentProcess::save(Record& record) const {
  for (Index g = 0; g < terms_.groupings.size(); ++g) terms_.groupings[g].save(record, join({"grouping ", g, " "}));
  if (terms_.series) terms_.series->save(record);
  const Table table = rows_->without_slots();
  record.put("mean_weight", terms_.mean_weight);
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
  Table table(frame.size() + 2, terms_.mark_count());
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
    if (is_legacy_) averaged_after = table.times.back();
  }
  const auto usable = [&](double weight) { return terms_.series ? weight > 0 : weight >= 0; };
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
  factors = list("factors");
  shifts = list("shifts");
  known_ = list("known");
  copies_ = list("copies");
  frame.count_rows(static_cast<Index>(plain.count) - copies_.size());
  LatentRows::sort(terms_, table);
  take(std::move(table));
}

/// The noise of a series has a kink at each row, so the range is cut at those, and more finely than the noise changes.
BAYESLIN_DECL Sites LatentProcess::along(Where where, const Reals& theta, Sites at, Index input, double from,
                                         double to) const {
  terms_.for_each_column([&](Index column, const char* meaning) {
    if (column == input && std::string(meaning) == "group label") LatentTerms::refuse_label(where, column);
  });
  const Table place = terms_.places(where, at, 0);
  if (input != terms_.time_column || place.size() == 0 || place.marks[LatentTerms::series_mark] < 0 || from == to)
    return at;
  const SerialVariances q = terms_.variances(theta).series;
  const double rate = (std::max)({q.exponential > 0 ? 1 / q.time_scale : 0,
                                  q.cycle > 0 ? q.cycle_frequency + 1 / q.cycle_time_scale : 0,
                                  static_cast<double>(q.harmonics) * q.season_frequency});
  const double length = std::abs(to - from);
  const double longest = length / std::clamp(2 * rate * length / terms_.series->span, 500.0, 5000.0);
  List<double> cuts(1, (std::min)(from, to));
  const auto [first, end] = rows_->timeline->rows_of(static_cast<Index>(place.marks[LatentTerms::series_mark]));
  for (Index i = first; i < end; ++i) {
    if (const double time = rows_->table.times[i]; time > cuts.back() && time < (std::max)(from, to))
      cuts.push_back(time);
  }
  cuts.push_back((std::max)(from, to));
  const List<double> site = std::exchange(at.values, {});
  at.factors.clear();
  for (Index k = 1; k < cuts.size(); ++k) {
    const double cells = std::ceil((cuts[k] - cuts[k - 1]) / longest);
    const double width = (cuts[k] - cuts[k - 1]) / cells;
    for (double cell = 0.5; cell < cells; ++cell) {
      for (const double node : {-std::sqrt(0.15), 0.0, std::sqrt(0.15)}) {  // Gauss's three.
        at.values.insert(at.values.end(), site.begin(), site.end());
        at.values[at.values.size() - at.inputs + input] = cuts[k - 1] + (cell + node) * width;
        at.factors.emplace_back((to > from ? width : -width) * (node == 0 ? 8 : 5) / 18);
      }
    }
  }
  return at;
}

BAYESLIN_DECL std::shared_ptr<const Process> LatentProcess::through(Where where, const Sites& site,
                                                                    const List<double>& row) const {
  constexpr double all_but_exact = 1e10;
  terms_.for_each_column([&](Index column, const char* /*meaning*/) {
    if (column >= site.inputs)
      refuse_shape(where, {"the input must have column ", column, " too, since the noise reads it"});
  });
  if (site.slope_along >= 0)
    refuse_shape(where,
                 {"the noise has slopes of its own there; give just the columns of the basis, or use constrained"});
  const auto result = std::make_shared<LatentProcess>(*this);
  Table table = rows_->without_slots();
  table.resize(table.size() + 1);
  std::copy(row.begin(), row.end(), table.row(table.size() - 1));
  table.weights.back() = all_but_exact * terms_.mean_weight;
  result->terms_.mark([&](Index k) { return site.values[k]; }, table, table.size() - 1);
  LatentRows::sort(result->terms_, table);
  result->take(std::move(table));
  return result;
}

#endif

}  // namespace bayeslin::detail
