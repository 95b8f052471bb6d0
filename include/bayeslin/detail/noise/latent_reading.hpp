// How a `LatentProcess` reads and checks the rows that it is to learn from.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/latent_process.hpp"
#include "bayeslin/detail/noise/slope_inputs.hpp"

namespace bayeslin::detail {

#if BAYESLIN_BODIES

BAYESLIN_DECL void LatentProcess::read(const Rows& rows, LatentTerms& terms, RowTable& table,
                                       FunctionRef<void()> use) const {
  for (const List<double>* by_row : {&factors, &shifts, &gains, &known_}) {
    if (!by_row->empty() && by_row->size() != rows.count)
      refuse_other_rows(rows.where, rows.count, static_cast<Real>(by_row->size()));
  }
  frame.read(rows, [&](RowReader& reader, const double* values) {
    const Index first = table.size();
    table.append(reader, values);
    terms.mark(rows.where, reader, table);
    for (Index i = first; !factors.empty() && i < table.size(); ++i) table.weights[i] *= factors[table.rows[i]];
    for (Index i = first; !shifts.empty() && i < table.size(); ++i) table.row(i)[frame.size()] += shifts[table.rows[i]];
    for (Index i = first; !gains.empty() && i < table.size(); ++i) terms.divide(table, i, gains[table.rows[i]]);
    for (Index i = first; !known_.empty() && i < table.size(); ++i)
      table.marks_of(i)[LatentTerms::known_mark] = known_[table.rows[i]];
    use();
  });
}

BAYESLIN_DECL RowTable LatentProcess::read(const Rows& rows) const {
  LatentTerms given = terms_;
  RowTable table(frame.size() + 2, terms_.mark_count());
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

/// With one grouping or none, Gentleman's rotations turn the rows of a level into as many as it has effects. What they
/// leave is the same for any theta, and is summed once.
BAYESLIN_DECL RowTable LatentProcess::read_by_level(const Rows& rows) {
  const Index n = terms_.groupings.empty() ? 0 : terms_.groupings[0].size();
  const Index z_mark = LatentTerms::group_marks + 1;
  RowTable block(frame.size() + 2, terms_.mark_count());
  RowTable levels = block;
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

BAYESLIN_DECL void LatentProcess::check_times(const RowTable& sorted, const SerialSettings& settings) const {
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

BAYESLIN_DECL RowTable LatentProcess::without_copies(RowTable sorted) const {
  if (copies_.empty()) return sorted;
  List<Index> kept;
  for (Index i = 0; i < sorted.size(); ++i) {
    if (!std::binary_search(copies_.begin(), copies_.end(), static_cast<double>(i))) kept.emplace_back(i);
  }
  sorted.arrange(kept);
  return sorted;
}

BAYESLIN_DECL void LatentProcess::take(RowTable sorted) {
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
    if (terms_.series->season.period > 0) terms_.series->season.measure_ages(rows_->table.times);
    rows_->lay_out(terms_);
    terms_.unseen = UnseenPhases(terms_.series->season, rows_->table.times);
  }
  if (terms_.series && !known_.empty()) terms_.series->usual_known = square(Real{median_of(known_)});
  parameters.clear();
  const auto append = [&](const List<Parameter>& more) { parameters.append(more.begin(), more.end()); };
  for (const Grouping& grouping : terms_.groupings) append(grouping.parameters());
  if (terms_.series) append(terms_.series->parameters());
  known_variance = terms_.series ? terms_.series->known_variance : 0;
}

BAYESLIN_DECL LatentProcess::LatentProcess(const Rows& rows, const Moments& plain, const NoiseTerms& chosen,
                                           Frame coordinates, Changes changes, Real typical)
    : Process(std::move(coordinates)), where_(rows.where), known_(std::move(changes.known)) {
  factors = std::move(changes.factors);
  shifts = std::move(changes.shifts);
  terms_.gain = std::move(changes.gain);
  if (terms_.gain) gains = terms_.gain->sizes(rows, frame.origins());
  for (double& entry : gains) entry = terms_.gain->at(entry);
  for (const GroupSettings& settings : chosen.groups) terms_.groupings.emplace_back(settings);
  for (Index g = 0; g < changes.departures.levels.size(); ++g)
    terms_.groupings[g].set_apart(std::move(changes.departures.levels[g]));
  for (Index g = 0; g < changes.looseness.size(); ++g) terms_.groupings[g].looseness = std::move(changes.looseness[g]);
  terms_.jumps = std::move(changes.departures.jumps);
  SerialSettings settings = chosen.series.value_or(SerialSettings{-1});
  if (!chosen.series) settings.variances[SerialSettings::white] = SerialSettings::learned;
  for (const Index term : {SerialSettings::detail, SerialSettings::detail_drift})
    settings.variances[term] = changes.details.empty() ? 0 : SerialSettings::learned;
  if (terms_.gain && terms_.gain->spares.offset) SerialTerms::add_offset(settings);
  terms_.time_column = settings.column;
  terms_.subjects = Levels(settings.within);
  for (Grouping& grouping : terms_.groupings)
    SlopeInputs{rows, frame.origins(), changes.spread, chosen.tails.has_value()}.standardize(grouping);

  const bool has_series = chosen.series || !known_.empty();
  const bool by_level = !has_series && chosen.groups.size() <= 1;
  RowTable table(frame.size() + 2, terms_.mark_count());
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
    if (!changes.paces.at.empty())
      terms_.paces = Pacing::of(table, changes.paces, static_cast<double>(settings.period));
  }
  copies = static_cast<Real>(copies_.size());
  const Real count = plain.count - copies;
  frame.count_rows(static_cast<Index>(count));
  if (!by_level) {
    // Without the gain. Where that is mostly small, the prior would draw the white noise far under an offset.
    List<double> weights = table.weights;
    for (Index i = 0; !gains.empty() && i < table.size(); ++i) weights[i] /= square(gains[table.rows[i]]);
    terms_.mean_weight = median_of(std::move(weights));
  }
  if (terms_.groupings.size() > 1) terms_.find_nesting(table);
  hidden_squares_ = changes.hidden_squares;
  tied_squares_ = changes.tied_squares;
  if (changes.mean_weight > 0) terms_.mean_weight = changes.mean_weight;
  for (Index g = 0; g < terms_.groupings.size(); ++g) {
    Grouping& grouping = terms_.groupings[g];
    List<double> sizes(grouping.levels.size());
    for (Index i = 0; i < table.size(); i += by_level ? grouping.size() : 1)
      sizes[static_cast<Index>(table.marks_of(i)[terms_.mark_of(g)])] +=
          by_level ? table.weights[i] / terms_.mean_weight : 1;
    grouping.row_count = count;
    grouping.typical_size = Grouping::typical_of(std::move(sizes));
  }
  if (has_series) {
    if (!known_.empty()) typical = std::max<Real>(typical, 1e-6L * square(Real{median_of(known_)}));
    terms_.series.emplace(settings, terms_.has_times() ? Timeline::span_of(table.times) : 1, terms_.mean_weight,
                          typical, !known_.empty());
    if (settings.period > 0) terms_.series->season.middle = upper_median_of(table.times);
    terms_.series->season.details = std::move(changes.details);
    terms_.series->season.profiles = std::move(changes.profiles);
    hidden_squares_ +=
        static_cast<Real>(terms_.series->season.profiles.size() * terms_.subjects.size()) * changes.free_square;
    terms_.series->keeps_white = chosen.tails || chosen.spread;
    log_weights_ = count * std::log(Real{terms_.mean_weight});
    for (Index i = 0; !gains.empty() && i < table.size(); ++i) log_weights_ -= std::log(square(gains[table.rows[i]]));
  }
  for (Index i = 0; !has_series && !by_level && i < table.size(); ++i)
    log_weights_ += table.weights[i] != 1 ? std::log(table.weights[i]) : 0;
  for (const Grouping& grouping : terms_.groupings)
    hidden_squares_ +=
        static_cast<Real>(grouping.far_levels() * grouping.size()) * square(Real{changes.departures.unit});
  if (hidden_squares_ > 0 && within_.size() == 0) within_ = Gram(frame.size() + 2);
  if (hidden_squares_ > 0) within_.add_diagonal(frame.size(), hidden_squares_);
  take(std::move(table));
}

#endif

}  // namespace bayeslin::detail
