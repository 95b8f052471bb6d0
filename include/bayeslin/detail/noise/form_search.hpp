// The choice of a `SpreadForm`, by how the residuals grow with the fitted value.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/fitted_value.hpp"

namespace bayeslin::detail {

class FormSearch {
 public:
  /// Skewed values are anchored at their crowded end. Any other form must be worth its cost to the residuals.
  /// @param eta the log standard deviations under which those were scaled.
  static SpreadForm best(const NoiseProblem& problem, const FittedValue& value, const List<Residual>& residuals,
                         const List<double>& eta) {
    if (value.form.unit == 0) return value.form;
    List<Pool> rows = rows_of(value.over(problem), residuals, eta);
    // The search goes from one end to the other. It starts at the quieter, so that the sign of y does not matter.
    double lean = 0;
    for (const Pool& row : rows) lean += row.squares * ((row.value - value.form.centre) / value.form.unit);
    if (lean >= 0) return FormSearch(pooled(std::move(rows))).chosen(value.form);
    for (Pool& row : rows) row.value = -row.value;
    return FormSearch(pooled(std::move(rows))).chosen(value.form.mirrored()).mirrored();
  }

 private:
  static constexpr double price = 2;     // In log likelihood, of a unit or a fold that the residuals choose.
  static constexpr double enough = 6.5;  // Degrees of freedom, to show a bend or a level stretch.

  /// Rows of about one fitted value.
  struct Pool {
    double value;
    double dof;      // The sum of 1 - h,
    double squares;  // and that of the squared residuals.
  };

  struct Choice {
    SpreadForm form;
    double height;  // The log likelihood of the pools, where their log sd is the best line in its first feature.
    double slope;   // Of that line.
  };

  explicit FormSearch(List<Pool> pools) : pools_(std::move(pools)) {
    sort(pools_);
    for (const Pool& pool : pools_) {
      if (distinct_.empty() || pool.value > distinct_.back() + range() / 1e9) distinct_.push_back(pool.value);
    }
  }

  [[nodiscard]] SpreadForm chosen(const SpreadForm& plain) const {
    if (distinct_.size() < 3) return plain;
    Choice choice = scored(plain);
    for (const double side : {1.0, -1.0}) {
      choice = anchored(choice, side);
      if (is_skewed(side)) break;
    }
    const std::optional<Choice> fold = folded(plain, choice.height);
    choice = fold ? *fold : levelled(choice);
    if (dof_beyond(1, -1) < enough || !can_show_a_bend(plain)) return choice.form;
    // A bend that the residuals do not show may still be there, and the doubt about it widens the intervals.
    Choice bend = bent(plain, plain.unit);
    // Under a larger unit, the noise is exponential over all the rows.
    if (const Choice steep = bent(plain, 4 * plain.unit); steep.height > bend.height + price / 2) bend = steep;
    const bool skewed = is_skewed(1) || is_skewed(-1);
    const double handicap = choice.form.folded && !skewed ? -1 : price;  // A fold has chosen its place too.
    SpreadForm form = choice.form.side == 0 || bend.height > choice.height + handicap ? bend.form : choice.form;
    if (skewed && form.side != 0) return form;
    form.lowest = end(1);
    form.highest = end(-1);
    return form;
  }

  /// Two clusters of values cannot, since its feature is the same at both. The prior is scaled by that feature's sd,
  /// and so would let the noise grow without bound just beside them. Even values give it an sd of 0.17.
  [[nodiscard]] bool can_show_a_bend(SpreadForm plain) const {
    plain.knee = plain.unit;
    double mean = 0;
    double squares = 0;
    for (const Pool& pool : pools_) {
      const double feature = plain.feature(2, pool.value);
      mean += feature / static_cast<double>(pools_.size());
      squares += square(feature) / static_cast<double>(pools_.size());
    }
    return squares - square(mean) > square(0.08);
  }

  [[nodiscard]] double range() const { return pools_.back().value - pools_[0].value; }
  [[nodiscard]] double end(double side) const { return side > 0 ? pools_[0].value : pools_.back().value; }
  [[nodiscard]] double depth_of_median(double side) const { return side * (median_of(distinct_) - end(side)); }
  [[nodiscard]] bool is_skewed(double side) const { return depth_of_median(side) < range() / 5; }

  /// How far the third row is from the end, since fewer have no spread of their own.
  [[nodiscard]] double depth_of_rows(double side) const {
    return (std::max)(side * (pools_[side > 0 ? 2 : pools_.size() - 3].value - end(side)), 2 * range() / 1e6);
  }
  [[nodiscard]] double first_gap(double side) const {
    return side * (distinct_[side > 0 ? 1 : distinct_.size() - 2] - end(side));
  }
  /// Of the residuals that are further than `depth` from the end.
  [[nodiscard]] double dof_beyond(double side, double depth) const {
    double sum = 0;
    for (const Pool& pool : pools_) sum += side * (pool.value - end(side)) > depth ? pool.dof : 0;
    return sum;
  }
  [[nodiscard]] Choice with_unit(double side, double unit) const { return scored({end(side), unit, side}); }

  /// The best form with its centre at the end from which the rows lie on this `side`, unless `choice` is as good.
  [[nodiscard]] Choice anchored(Choice choice, double side) const {
    // No unit singles out a row, least of all at a fold, which was put where the rows are quiet; and nor, at first, a
    // value.
    const double of_rows = depth_of_rows(side) * (choice.form.folded ? 2 : 0.5);
    const double least = (std::max)(of_rows, first_gap(side) / 16);
    // The logarithm of the distance from a point d beyond the end puts the median halfway if d = a^2 / (range - 2 a).
    const double a = depth_of_median(side);
    const double symmetric = is_skewed(side) ? (std::max)(2 * square(a) / (range() - 2 * a), least) : 0;
    if (symmetric > 0) choice = with_unit(side, symmetric);
    for (double unit = range(); unit > least;) {
      Choice other = with_unit(side, (std::max)(unit /= 2, least));
      other.form.cost = symmetric > 0 && unit > symmetric ? price / 4 : price;  // A higher floor is the safer error.
      if (other.height - other.form.cost > choice.height - choice.form.cost + 0.05) choice = other;
    }
    if (choice.form.side != side) return choice;
    choice = less_steep(choice, 2 * of_rows);
    return symmetric > 0 ? with_knee(choice, symmetric) : choice;
  }

  /// The end may be so quiet that the noise would have to grow faster than the reading. Where the unit is lost in the
  /// first gap, a smaller one then fits nearly as well with a lower slope. None that is under `least` is halved.
  [[nodiscard]] Choice less_steep(Choice choice, double least) const {
    const double side = choice.form.side;
    const double floor = choice.height - price;
    while (side * choice.slope > 1 && choice.form.unit > least && choice.form.unit < first_gap(side) / 2) {
      const Choice other = with_unit(side, choice.form.unit / 2);
      if (other.height < floor) break;
      choice = other;
      choice.form.cost = price;
    }
    return choice;
  }

  /// Skewed values keep the `symmetric` unit, or a smaller, and get a larger too.
  [[nodiscard]] Choice with_knee(Choice choice, double symmetric) const {
    SpreadForm& form = choice.form;
    const double halfway = std::sqrt(depth_of_median(form.side) * range());
    form.knee = form.unit > 2 * symmetric ? form.unit : (std::max)(halfway, 2 * symmetric);
    form.unit = (std::min)(form.unit, symmetric);
    return choice;
  }

  /// A noise that grows from one end and then levels off, if that is well above `choice`.
  [[nodiscard]] Choice levelled(const Choice& choice) const {
    Choice best = choice;
    double to_beat = choice.height + price;
    for (const double side : {1.0, -1.0}) {
      const double least = (std::max)(depth_of_rows(side) / 2, first_gap(side) / 4);
      for (double knee = range() / 2; knee > 2 * least; knee /= 2) {
        if (dof_beyond(side, knee) < enough) continue;  // Fewer rows may be quiet by chance.
        for (double unit = knee / 2; unit > least; unit /= 3) {
          const Choice other = scored({end(side), unit, side, knee, false, true, choice.form.cost + price});
          if (side * other.slope <= 0 || other.height <= to_beat) continue;
          best = other;
          to_beat = other.height;
        }
      }
    }
    return best;
  }

  /// A noise that grows on both sides of some value, if that is well above the height `to_beat`.
  [[nodiscard]] std::optional<Choice> folded(SpreadForm form, double to_beat) const {
    form.side = 1;
    form.folded = true;
    const Index place = place_of_fold(form, to_beat);
    List<Choice> tried;
    for (Index k = std::max<Index>(place - 1, 1); place > 0 && k <= (std::min)(place + 1, distinct_.size() - 2); ++k) {
      List<Pool> mirrored = pools_;
      for (Pool& pool : mirrored) pool.value = distinct_[k] + std::abs(pool.value - distinct_[k]);
      const FormSearch search(std::move(mirrored));
      tried.push_back(search.anchored({form, -infinity<double>(), 0}, 1));
    }
    if (tried.empty()) return std::nullopt;
    Choice best = *std::max_element(tried.begin(), tried.end(),
                                    [](const Choice& a, const Choice& b) { return a.height < b.height; });
    if (best.slope <= 0 || best.height <= to_beat + 1.25 * price) return std::nullopt;
    // The notch is no sharper than its place is known, or it would single out the rows that are quiet by chance.
    for (const Choice& other : tried) {
      if (other.height > best.height - 2 * price)
        best.form.unit = (std::max)(best.form.unit, std::abs(other.form.centre - best.form.centre));
    }
    if (best.form.knee > 0) best.form.knee = (std::max)(best.form.knee, 2 * best.form.unit);
    best.form.folded = true;
    best.form.cost += price;
    return best;
  }

  /// Roughly, among the distinct values; or 0 if none is above the `height` of the best form so far. Each pass looks at
  /// about ten places around the best of the last, under a finer unit.
  [[nodiscard]] Index place_of_fold(SpreadForm form, double height) const {
    const Index top = distinct_.size() - 1;
    Index best = 0;
    for (Index stride = (top + 12) / 12, first = stride, last = top - 1;; stride = (stride + 3) / 4) {
      for (Index k = first; k <= last; k += stride) {
        form.centre = distinct_[k];
        form.unit = (distinct_[(std::min)(k + stride, top)] - distinct_[std::max<Index>(k - stride, 0)]) / 8;
        const Choice tried = scored(form);
        if (tried.slope <= 0 || tried.height <= height) continue;
        best = k;
        height = tried.height;
      }
      if (best == 0 || stride == 1) return best;
      first = std::max<Index>(best - stride, 1);
      last = (std::min)(best + stride, top - 1);
    }
  }

  /// The `plain` form with a bend at its own unit, and this `unit` for its slope. Its two features are nearly
  /// unrelated, so each slope is found in turn.
  [[nodiscard]] Choice bent(SpreadForm plain, double unit) const {
    plain.knee = std::exchange(plain.unit, unit);
    List<Pool> left = pools_;
    Choice last{};
    for (const Index k : {1, 2, 1, 2}) last = take_slope(left, plain, k);
    return last;
  }

  [[nodiscard]] Choice scored(const SpreadForm& form) const {
    List<Pool> left = pools_;
    return take_slope(left, form, 1);
  }

  /// Divides the squares by the variances of the best line in feature k. The likelihood is concave in its slope.
  static Choice take_slope(List<Pool>& pools, const SpreadForm& form, Index k) {
    List<double> features;
    double dof = 0;
    double mean = 0;
    for (const Pool& pool : pools) {
      const double undone = form.levels_off ? form.feature(2, pool.value) : 0;
      mean += pool.dof * features.emplace_back(form.feature(k, pool.value) - undone);
      dof += pool.dof;
    }
    for (double& feature : features) feature -= mean / dof;
    double slope = 0;
    const auto scaled = [&](Index i) { return pools[i].squares * std::exp(-2 * slope * features[i]); };
    for (double step = 2; step > 1e-4; step /= 2) {
      double pull = 0;
      for (Index i = 0; i < pools.size(); ++i) pull += scaled(i) * features[i];
      slope += std::copysign(step, pull);
    }
    double squares = 0;
    for (Index i = 0; i < pools.size(); ++i) squares += pools[i].squares = scaled(i);
    return {form, -dof * std::log(squares) / 2, slope};
  }

  static void sort(List<Pool>& pools) {
    std::sort(pools.begin(), pools.end(), [](const Pool& a, const Pool& b) { return a.value < b.value; });
  }

  /// A pool for each.
  static List<Pool> rows_of(const List<double>& values, const List<Residual>& residuals, const List<double>& eta) {
    List<Pool> rows;
    for (const Residual& row : residuals) {
      rows.push_back({values[row.index], static_cast<double>(row.slack),
                      static_cast<double>(square(row.scaled)) * std::exp(2 * eta[row.index])});
    }
    return rows;
  }

  /// At most 1,000.
  static List<Pool> pooled(List<Pool> rows) {
    sort(rows);
    const Index each = (rows.size() + 999) / 1000;
    List<Pool> pools;
    for (Index first = 0; first < rows.size(); first += each) {
      const Index last = (std::min)(first + each, rows.size());
      Pool pool{0, 0, 0};
      for (Index i = first; i < last; ++i)
        pool = {pool.value + (rows[i].value - pool.value) / static_cast<double>(i - first + 1), pool.dof + rows[i].dof,
                pool.squares + rows[i].squares};
      pools.push_back(pool);
    }
    return pools;
  }

  List<Pool> pools_;       // In rising order,
  List<double> distinct_;  // as are their values.
};

}  // namespace bayeslin::detail
