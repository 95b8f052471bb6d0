// Rows that a robust fit trusts but that may be bad. A curve bends to rows whose inputs are far out, whatever their y,
// so their residuals do not show them. They are suspect if the inner rows disagree with them, or if they are strays.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "bayeslin/detail/noise/crowd.hpp"
#include "bayeslin/detail/noise/frame.hpp"
#include "bayeslin/detail/noise/lopsided.hpp"
#include "bayeslin/detail/noise/problem.hpp"
#include "bayeslin/detail/noise/row_sample.hpp"
#include "bayeslin/detail/noise/tails.hpp"
#include "bayeslin/detail/prior/centres.hpp"

namespace bayeslin::detail {

class FarInputs {
 public:
  /// Finds the inputs along which the curve has no bound: those of powers and products, and any other plain feature.
  FarInputs(const NoiseProblem& problem, const RowSample& sample, const Frame& frame)
      : rows_(problem.rows), frame_(frame) {
    const Layout& layout = *problem.plain.layout;
    List<List<FirstPower>> all((std::max)(layout.origins, layout.interactions.centres.size()));
    const List<Index> degrees = layout.degrees(layout.interactions);
    for (const FirstPower& power : first_powers(layout, layout.interactions)) {
      if (power.centre >= 0) all[power.centre].push_back(power);
    }
    for (Index j = 0; j < layout.size; ++j) {
      if (degrees[j] == 0 && layout.features[j].kind == Feature::Kind::given && layout.features[j].bound == 0)
        all.push_back(List<FirstPower>(1, {j}));
    }
    List<List<double>> samples(all.size(), List<double>(sample.count()));
    sample.for_each(frame.origins(), [&](Index place, RowReader& reader, Index i) {
      for (Index k = 0; k < all.size(); ++k) samples[k][place] = value_of(all[k], reader.block(), i);
    });
    List<List<double>> kept;
    for (Index k = 0; k < all.size(); ++k) {
      const Crowd crowd(samples[k], all.size());
      if (!crowd) continue;
      inputs_.push_back({std::move(all[k]), crowd, crowd.edge});
      kept.push_back(std::move(samples[k]));
    }
    add_combination(kept);
  }

  /// Tests each input for a change of slope beyond its inner rows, by the score of that further feature. If there is
  /// one, all its outer rows are suspect. Returns whether any is.
  /// @param curve the fit, with s2 = 1, under the factors `weights`.
  bool compare_inner_rows(const Frame::Curve& curve, const List<double>& weights, const Tails& tails) {
    struct Outer {
      List<double> row;  // With d the distance of an outer row: the weighted sums of d times the row,
      Real squares = 0;  // of d^2,
      Real count = 0;    // and the sum of the factors.
    };
    List<Outer> all(inputs_.size(), {List<double>(frame_.width())});
    for_each_beyond(Beyond::inner, [&](Index k, double distance, RowReader& reader, Index i, const double* row) {
      const double weight = weights[reader.row(i)] * weight_of(reader, i);
      plain_add(all[k].row.data(), weight * distance, row, frame_.width());
      all[k].squares += weight * square(Real{distance});
      all[k].count += weights[reader.row(i)];
      inputs_[k].farthest = (std::max)(inputs_[k].farthest, std::abs(distance));
    });
    const Real by_chance = 2 * std::log(static_cast<Real>(all.size()));  // What so many tests add to the largest z^2.
    bool any = false;
    for (Index k = 0; k < all.size(); ++k) {
      const Predicted score = curve.at(all[k].row.data());
      const Real unexplained = all[k].squares - score.epistemic;
      if (!(unexplained > 1e-9L * all[k].squares)) continue;
      const Real z_squared = square(score.mean / tails.scale) / tails.information() / unexplained;
      const Real miss_squared = z_squared / unexplained * all[k].squares / all[k].count;  // Of an outer row, in scales.
      // Where the inputs look ordinary, it takes more evidence, and rows that miss by enough to be outliers.
      const Crowd& crowd = inputs_[k].crowd;
      if (crowd.long_tailed ? z_squared < 4 + by_chance : z_squared < 9 + by_chance || miss_squared < 4) continue;
      inputs_[k].trusted = crowd.inner;
      any = true;
    }
    return any;
  }

  /// In place of that test: takes every row in a long tail as suspect.
  void doubt_long_tails() {
    for (Input& input : inputs_) {
      input.farthest = infinity<double>();
      if (input.crowd.long_tailed) input.trusted = input.crowd.inner;
    }
  }

  /// After either: factors of the weights, under which the suspects have no pull. Empty if there are none.
  [[nodiscard]] List<double> fading_factors() const {
    List<double> factors;
    const auto has_suspects = [](const Input& input) { return input.farthest > input.trusted; };
    if (std::none_of(inputs_.begin(), inputs_.end(), has_suspects)) return factors;
    for_each_beyond(Beyond::trusted, [&](Index k, double distance, RowReader& reader, Index i, const double* /*row*/) {
      if (factors.empty()) factors = List<double>(round_up(rows_.count, wide_granule), 1);
      double& factor = factors[reader.row(i)];
      factor = (std::min)(factor, fading(std::abs(distance), inputs_[k].trusted / 3));
    });
    return factors;
  }

  /// Whether the fit of the `rest` foretells the suspects too well for chance. Say that one lies z of that fit's
  /// standard errors from its curve, and that its far input has moved the curve by t of them. The odds that it is bad
  /// are then about exp(z^2 / 2) / t times those beforehand, for which 1 to 5 is allowed.
  /// @param w the working coefficients of the fit, whose noise has this `variance`.
  [[nodiscard]] bool are_foretold_by(const Frame::Curve& rest, const WideMatrix& w, Real variance) const {
    Reals log_odds(inputs_.size());
    for_each_beyond(Beyond::trusted, [&](Index k, double distance, RowReader& reader, Index i, const double* row) {
      const Real slope = slope_along(inputs_[k], w, reader.block(), i);
      const Predicted miss = rest.at(row);
      const Real spread = variance * (miss.epistemic + 1 / weight_of(reader, i));
      log_odds[k] += square(miss.mean) / spread - std::log(std::max<Real>(square(slope * distance) / spread / 16, 1));
    });
    return std::all_of(log_odds.begin(), log_odds.end(), [](Real odds) { return odds <= 0; });
  }

 private:
  struct Input {
    List<FirstPower> terms;  // The features g u that have it. One with no centre is u itself.
    Crowd crowd;
    double trusted;  // The distance from the centre beyond which rows are suspect.
    /// In place of terms: a combination of the other inputs' distances from their centres.
    struct Share {
      Index input;
      double mix;
      Real along;
    };
    List<Share> shares{};
    double farthest = 0;  // The largest distance of any outer row.
  };

  enum class Beyond { inner, trusted };

  /// Adds the most lopsided combination of the inputs that are spread out, from a sample of each.
  void add_combination(const List<List<double>>& samples) {
    List<Input::Share> shares;
    for (Index k = 0; k < samples.size(); ++k) {
      const bool whole = std::all_of(samples[k].begin(), samples[k].end(), [](double x) { return is_finite(x); });
      if (whole && inputs_[k].crowd.is_spread) shares.push_back({k, 0, 0});
    }
    if (shares.size() < 2) return;
    List<Reals> columns(shares.size());
    for (Index i = 0; i < samples[0].size(); ++i) {
      const auto distance = [&](const Input::Share& of) {
        return samples[of.input][i] - inputs_[of.input].crowd.centre;
      };
      const auto strays = [&](const Input::Share& of) { return std::abs(distance(of)) > inputs_[of.input].crowd.edge; };
      if (std::any_of(shares.begin(), shares.end(), strays)) continue;
      for (Index k = 0; k < shares.size(); ++k) columns[k].push_back(distance(shares[k]));
    }
    if (columns[0].size() < 5 * shares.size()) return;  // With fewer rows, some direction parts any of them.
    const Lopsided direction(columns);
    List<double> values(columns[0].size());
    for (Index k = 0; k < shares.size(); ++k) {
      shares[k] = {shares[k].input, static_cast<double>(direction.mix[k]), direction.along[k]};
      for (Index i = 0; i < values.size(); ++i) values[i] += shares[k].mix * static_cast<double>(columns[k][i]);
    }
    // It was chosen to look odd, and so counts as many.
    if (const Crowd crowd(std::move(values), square(shares.size()), 1e-8); crowd)
      inputs_.push_back({{}, crowd, crowd.edge, std::move(shares)});
  }

  [[nodiscard]] double distance_of(const Input& input, const Block<double>& block, Index i) const {
    double value = input.shares.empty() ? value_of(input.terms, block, i) : 0;
    for (const Input::Share& share : input.shares)
      value += share.mix * (value_of(inputs_[share.input].terms, block, i) - inputs_[share.input].crowd.centre);
    return value - input.crowd.centre;
  }

  /// That of the curve with the coefficients `w`, at the centre of the input and otherwise at row i.
  [[nodiscard]] Real slope_along(const Input& input, const WideMatrix& w, const Block<double>& block, Index i) const {
    const auto slope_of = [&](const Input& own) {
      Real slope = 0;
      for (const FirstPower& term : own.terms) slope += rounded(w(term.feature)) * foot_of(term, block, i);
      return slope;
    };
    Real slope = slope_of(input);
    for (const Input::Share& share : input.shares) slope += share.along * slope_of(inputs_[share.input]);
    return slope;
  }

  /// g at row i.
  static double foot_of(const FirstPower& term, const Block<double>& block, Index i) {
    double g = term.centre < 0 ? 1 : 0;
    for (const auto& [j, factor] : term.foot) g += static_cast<double>(factor) * block[j].hi[i];
    return g;
  }

  /// u at row i, from the term whose g is largest there. It is not finite where every g is 0.
  static double value_of(const List<FirstPower>& terms, const Block<double>& block, Index i) {
    double largest = 0;
    double value = infinity<double>();
    for (const FirstPower& term : terms) {
      const double g = foot_of(term, block, i);
      if (std::abs(g) <= largest) continue;
      largest = std::abs(g);
      value = block[term.feature].hi[i] / g;
    }
    return value;
  }

  /// Calls `visit(k, u - centre, reader, i, row of the frame)` wherever input k lies beyond its `reach`.
  void for_each_beyond(Beyond reach, FunctionRef<void(Index, double, RowReader&, Index, const double*)> visit) const {
    if (inputs_.empty()) return;
    frame_.read(rows_, [&](RowReader& reader, const double* values) {
      for (Index k = 0; k < inputs_.size(); ++k) {
        const double limit = (reach == Beyond::inner ? inputs_[k].crowd.inner : inputs_[k].trusted) * (1 + 1e-6);
        for (Index i = 0; i < reader.block().rows(); ++i) {
          const double distance = distance_of(inputs_[k], reader.block(), i);
          if (is_finite(distance) && std::abs(distance) > limit)
            visit(k, distance, reader, i, values + i * frame_.width());
        }
      }
    });
  }

  const Rows& rows_;
  const Frame& frame_;
  List<Input> inputs_;
};

}  // namespace bayeslin::detail
