// Groups, series and known variances as one function of their parameters.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/copies.hpp"
#include "bayeslin/detail/noise/latent_conditional.hpp"
#include "bayeslin/detail/noise/pacing.hpp"
#include "bayeslin/detail/noise/prior_tilts.hpp"

namespace bayeslin::detail {

class LatentProcess final : public Process {
 public:
  /// What the rows have beside their weights, by the caller's indices. Each may be empty.
  struct Changes {
    List<double> factors{};
    List<double> spread{};  // Those of a varying noise alone, by which the inputs of slopes are standardized.
    Pacing::OfRows paces{};
    std::optional<Gain> gain{};
    List<double> shifts{};
    List<double> known{};                  // Standard deviations.
    std::optional<List<double>> copies{};  // As an earlier process of the same rows found them.
    Departures departures{};
    List<List<double>> looseness{};  // Of each grouping.
    List<Detail> details{};          // Of the season, as are
    List<Profile> profiles{};
    Real free_square = 0;     // What the coefficient of a profile takes from the residuals of a series.
    Real hidden_squares = 0;  // What fading hides of the residual sum, or rounding if no noise is shared.
    Real tied_squares = 0;    // What rounding hides of the squares of the rows' own noise, at weight 1.
    double mean_weight = 0;   // That against which the shared noise is sized; 0 takes the median of the rows.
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

  /// The same process, of other rows that are sorted as its own are, and perhaps at other `paces`.
  [[nodiscard]] std::shared_ptr<LatentProcess> with_rows(RowTable sorted, std::optional<Paces> paces = {}) const {
    auto result = share_unseen<LatentProcess>(*this);
    if (paces) result->terms_.paces = std::move(*paces);
    result->take(std::move(sorted));
    return result;
  }

  /// Multiplies the pace of each series beyond its rows by its entry in `haste`, which may be empty.
  void hasten(const List<double>& haste) {
    if (haste.empty()) return;
    List<Paces::Stretch> ends;
    for (Index k = 0; k < haste.size(); ++k)
      ends.push_back({static_cast<double>(k), rows_->table.times[rows_->timeline->rows_of(k).second - 1], haste[k]});
    rows_->timeline->paces = terms_.paces = terms_.paces.hastened(ends);
  }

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
    if (tied_squares_ > 0) {
      if (white(theta) == 0) return std::nullopt;
      all.add_diagonal(frame.size(), tied_squares_ / white(theta));
    }
    return frame.moments(std::move(all), *log_precision + log_weights_ + 2 * (log_cost - cost_of_less_shared(theta)));
  }

  [[nodiscard]] Real log_prior(const Reals& theta) const override {
    Real sum = terms_.series ? terms_.series->log_prior(theta.data() + terms_.series_theta()) : 0;
    for (Index g = 0; g < terms_.groupings.size(); ++g)
      sum += terms_.groupings[g].log_prior(theta.data() + terms_.theta_of(g), terms_.inner_variance(g, theta));
    return sum + tilts.log_factor(terms_, theta);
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

  /// Brings the sizes near enough to each other for a search to move them all. Returns the largest of the series.
  Real revive(Reals& theta) const {
    const Index first = terms_.series_theta();
    for (Index k = 0; k < first; ++k) theta[k] = (std::max)(theta[k], parameters[k].lower);
    return terms_.series->revive(theta.data() + first);
  }

  /// Refuses the most probable theta if it is one that only a fault in the data could favour.
  void check(const Reals& theta) const {
    for (Index g = 0; g < terms_.groupings.size(); ++g) {
      const Real* own = theta.data() + terms_.theta_of(g);
      if (*std::max_element(own, own + terms_.groupings[g].size()) < (rows_->others() > 0 ? 24 : 37)) continue;
      refuse_value(
          where_,
          {Because::ties,
           "the rows of each group repeat each other, or lie exactly on the curve once its offset is allowed for, ",
           "so there is no noise within groups; fit one row of each group, and leave out with_noise"});
    }
  }

  [[nodiscard]] BAYESLIN_DECL RowTable read(const Rows& rows) const override;

  void whiten(const Reals& theta, RowTable& table) const override {
    const LatentRows given(where_, terms_, table);
    const double root = std::sqrt(terms_.mean_weight);
    const auto keep = [&](Index first, const double* white, Index count) {
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < table.columns; ++j) table.row(first + i)[j] = root * white[i * given.table.width + j];
      }
    };
    if (!whiten(given, theta, keep)) refuse_singular_noise(where_);
  }

  void invert(const Reals& theta, RowTable table, Inverted use) const override {
    const LatentRows given(where_, terms_, std::move(table));
    const double unit = terms_.mean_weight;
    List<double> scaled(frame.width());
    LatentConditional(where_, terms_, given, terms_.variances(theta))
        .invert([&](Index index, const double* row, double precision, double own) {
          const double by = gains.empty() ? 1 : gains[index];
          for (Index j = 0; j < given.columns; ++j) scaled[j] = unit / by * row[j];
          use(index, scaled.data(), unit / square(by) * precision, own * square(by) / unit);
        });
  }

  [[nodiscard]] double white(const Reals& theta) const override {
    return terms_.variances(theta).series.white / terms_.mean_weight;
  }

  [[nodiscard]] bool comes_back(const Reals& theta) const override {
    return terms_.series && terms_.sizes(theta)[SerialSettings::exponential] > 0;
  }

  [[nodiscard]] std::shared_ptr<const Conditional> given(const Reals& theta, const Frame::Curve& curve) const override {
    if (terms_.groupings.empty() && !terms_.has_times()) return nullptr;
    return share_unseen<const LatentConditional>(where_, terms_, *rows_, terms_.variances(theta), &curve);
  }

  [[nodiscard]] List<std::shared_ptr<const Conditional>> given_doubted(const Reals& theta,
                                                                       const Frame::Curve& curve) const override {
    List<std::shared_ptr<const Conditional>> all;
    for (const auto& other : doubted) all.push_back(other->given(theta, curve));
    return all;
  }

  [[nodiscard]] Index affordable() const override {
    if (is_legacy_) return Process::affordable();
    const Index rows = rows_->table.size();
    const Index functions = terms_.series ? terms_.series->season.size() : 0;  // A smoother keeps their covariances.
    const Index most =
        rows > 5000 ? 12 : std::clamp<Index>(200'000'000 / (1 + rows * square(functions)), 12, Process::affordable());
    return std::clamp<Index>(16'000'000 / (1 + square(rows_->others())), 4, most);
  }

  [[nodiscard]] RowTable places(Where where, const Sites& sites, Index first) const override {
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
      noise.labels.append(labels.begin(), labels.end());
    }
    noise.labels.append(terms_.subjects.columns.begin(), terms_.subjects.columns.end());
    terms_.for_each_column([&](Index k, const char* /*meaning*/) { noise.inputs = (std::max)(noise.inputs, k + 1); });
    noise.is_given = parameters.empty() && known_variance > 0;
    noise.variance = terms_.series ? 0 : s2;
    if (terms_.series) terms_.series->describe(theta.data() + terms_.series_theta(), s2, noise);
    if (terms_.series && terms_.series->season.period > 0) noise.evidence_by_departures = evidence_by_departures;
    if (!terms_.series && !terms_.groupings.empty()) noise.parameters.push_back({"within sd", std::sqrt(s2)});
    const List<Jumps::Jump>& jumps = terms_.jumps.all;
    Real shifted = 0;
    for (Index k = 0; k < jumps.size(); ++k) shifted += k == 0 || jumps[k].series != jumps[k - 1].series ? 1 : 0;
    if (shifted > 0) noise.parameters.push_back({"level shifts", shifted});
    if (!terms_.paces.is_even()) {
      const auto [least, largest] = terms_.paces.range();
      noise.parameters.append({{"least drift factor", std::sqrt(least)}, {"largest drift factor", std::sqrt(largest)}});
    }
    if (terms_.gain) {
      noise.followed = terms_.gain->curve;
      const auto [least, largest] = terms_.gain->range();
      noise.parameters.append({{"least gain", least}, {"largest gain", largest}});
    }
    if (!copies_.empty()) noise.parameters.push_back({"repeated rows", static_cast<Real>(copies_.size())});
  }

  /// What the sums have beside the rows. The part for rounding grows as the white term shrinks, as a real residual's
  /// does.
  [[nodiscard]] Real hidden_squares(const Reals& theta) const {
    return hidden_squares_ + (tied_squares_ > 0 ? tied_squares_ / white(theta) : 0);
  }

  /// From now on the evidence falls steeply where `shared_over_white` is under `least`.
  void keep_shared(Real least) { least_shared_ = std::min<Real>(least, 1e9L); }

  /// Likewise where an effect of a grouping has less variance than is `held`, at this s2.
  void keep_effects(List<HeldEffects> held, Real s2) {
    held_ = std::move(held);
    for (HeldEffects& effects : held_) {
      for (Real& variance : effects.variances) variance = std::min<Real>(variance / s2 * terms_.mean_weight, 1e9L);
    }
  }

  PriorTilts tilts;
  List<std::shared_ptr<const LatentProcess>> doubted;  // For `given_doubted`. Only their rows differ from its own.
  Real log_cost = 0;                                   // What the factors of the weights add to the log evidence.
  double evidence_by_departures = 0;                   // As `LearnedNoise` has it.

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
  BAYESLIN_DECL void read(const Rows& rows, LatentTerms& terms, RowTable& table, FunctionRef<void()> use) const;
  BAYESLIN_DECL RowTable read_by_level(const Rows& rows);
  BAYESLIN_DECL void check_times(const RowTable& sorted, const SerialSettings& settings) const;
  [[nodiscard]] BAYESLIN_DECL RowTable without_copies(RowTable sorted) const;
  BAYESLIN_DECL void take(RowTable sorted);
  BAYESLIN_DECL void load_doubted(const Record& record);
  [[nodiscard]] Real cost_of_less_shared(const Reals& theta) const {
    const auto cost = [&](Real variance, Real least) {
      return variance < least ? square(std::log((std::max)(variance / least, 1e-30L))) : 0;
    };
    Real sum = least_shared_ > 0 ? cost(terms_.shared_over_white(theta), least_shared_) : 0;
    for (Index g = 0; g < held_.size(); ++g) {
      for (Index k = 0; k < held_[g].variances.size(); ++k)
        sum += cost(terms_.groupings[g].variance_as(held_[g], k, &theta[terms_.theta_of(g)]), held_[g].variances[k]);
    }
    return static_cast<Real>(rows_->table.size()) * sum;
  }
  [[nodiscard]] bool is_usable(double weight) const { return terms_.series ? weight > 0 : weight >= 0; }

  Where where_;
  LatentTerms terms_;
  Real least_shared_ = 0;  // In `shared_over_white`.
  List<HeldEffects> held_;
  List<double> known_;
  List<double> copies_;  // Their places among the sorted rows.
  std::optional<LatentRows> rows_;
  Gram within_;           // The sums of the rows that no effect reaches; empty if all are in `rows_`.
  Real log_weights_ = 0;  // The rest of the log precision.
  // A free effect leaves one row no residual, which would draw s2 toward 0. So the sums have a typical square for each.
  Real hidden_squares_ = 0;
  Real tied_squares_ = 0;
  bool is_legacy_ = false;
};

#if BAYESLIN_BODIES

/// The noise of a series has a kink at each row, so the range is cut at those, and more finely than the noise changes.
BAYESLIN_DECL Sites LatentProcess::along(Where where, const Reals& theta, Sites at, Index input, double from,
                                         double to) const {
  terms_.for_each_column([&](Index column, const char* meaning) {
    if (column == input && std::string(meaning) == "group label") LatentTerms::refuse_label(where, column);
  });
  const RowTable place = terms_.places(where, at, 0);
  const bool in_time = input == terms_.time_column;
  if ((!in_time && gains.empty()) || place.size() == 0 || place.marks[LatentTerms::series_mark] < 0 || from == to)
    return at;
  const SerialVariances q = terms_.variances(theta).series;
  const double rate = (std::max)({q.exponential + q.offset > 0 ? 1 / q.time_scale : 0,
                                  q.cycle > 0 ? q.cycle_frequency + 1 / q.cycle_time_scale : 0,
                                  terms_.series->season.highest_frequency()});
  const double length = std::abs(to - from);
  const double longest = length / std::clamp(2 * (in_time ? rate : 0) * length / terms_.series->span, 500.0, 5000.0);
  List<double> cuts(1, (std::min)(from, to));
  const auto [first, end] = rows_->timeline->rows_of(static_cast<Index>(place.marks[LatentTerms::series_mark]));
  for (Index i = first; in_time && i < end; ++i) {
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
        at.values.append(site.begin(), site.end());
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
  const auto result = share_unseen<LatentProcess>(*this);
  RowTable table = rows_->without_slots();
  table.resize(table.size() + 1);
  std::copy(row.begin(), row.end(), table.row(table.size() - 1));
  result->terms_.mark([&](Index k) { return site.values[k]; }, table, table.size() - 1);
  if (terms_.gain) terms_.divide(table, table.size() - 1, terms_.gain_at(site, 0));
  table.weights.back() = all_but_exact * terms_.mean_weight;
  LatentRows::sort(result->terms_, table);
  result->take(std::move(table));
  for (auto& other : result->doubted)
    other = std::static_pointer_cast<const LatentProcess>(other->through(where, site, row));
  return result;
}

#endif

}  // namespace bayeslin::detail

// The other bodies.
#include "bayeslin/detail/noise/latent_reading.hpp"
#include "bayeslin/detail/noise/latent_record.hpp"
