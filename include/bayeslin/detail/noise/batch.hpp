// Inputs at which a fit is asked about its whole curve: that of the basis, and the shared noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "bayeslin/detail/noise/members.hpp"

namespace bayeslin::detail {

/// The mean of rows as each voice explains them. Doubts about the weights act on that.
class MeanRows {
 public:
  void add(const Voice& voice, const List<double>& rows) {
    values.resize(rows.size());
    const auto share = static_cast<double>(voice.weight / (weight_ += voice.weight));
    for (Index k = 0; k < rows.size(); ++k) values[k] += share * (rows[k] - values[k]);
  }

  List<double> values;

 private:
  Real weight_ = 0;
};

/// Rows of the frame, with their places among the groups and series.
struct Batch {
  RowTable rows;
  RowTable places;  // It has no rows if no shared noise counts.

  /// Which of `rows` the one at place i is.
  [[nodiscard]] Index index(Index i) const { return places.size() > 0 ? places.rows[i] : i; }

  /// The rows of `count` places from `first` on, as `Conditional::explain` leaves them. With no `rows`, they start as
  /// 0.
  [[nodiscard]] List<double> explained(const Voice& voice, Index first, Index count, Conditional::Load load,
                                       SeriesChain* chain) const {
    List<double> result(count * rows.width);
    for (Index i = 0; rows.size() > 0 && i < count; ++i)
      std::copy_n(rows.row(index(first + i)), rows.width, &result[i * rows.width]);
    if (voice.shared && places.size() > 0) voice.shared->explain(places, first, count, result.data(), load, chain);
    return result;
  }

  struct Apart {
    List<double> rows;
    List<double> shared;  // The variance of what is left of the noise at each place.
  };

  /// The same where each place is asked about alone.
  [[nodiscard]] Apart explained_apart(const Voice& voice, Index first, Index count) const {
    List<double> shared(count);
    const auto load = [&](Index place, Index /*source*/, double loading) { shared[place - first] += square(loading); };
    List<double> left = explained(voice, first, count, load, nullptr);
    return {std::move(left), std::move(shared)};
  }

  /// Those of `curve` at the `MeanRows`, one row after another in the order of `rows`.
  [[nodiscard]] List<double> mean_loadings(const List<Voice>& voices, const Frame::Curve& curve) const {
    const Index size = rows.columns - 2;
    MeanRows mean;
    for (const Voice& voice : voices) mean.add(voice, explained_apart(voice, 0, rows.size()).rows);
    List<double> all(rows.size() * size);
    for (Index i = 0; i < rows.size(); ++i) curve.loadings(&mean.values[i * rows.width], &all[index(i) * size]);
    return all;
  }

  struct Summed {
    List<Predicted> each;  // For each voice.
    List<double> row;      // That of `MeanRows`.
  };

  /// The sum of `row` and of the shared noise at all the places, with the own noise of so many `observations`.
  [[nodiscard]] Summed summed(const Members& members, const List<Voice>& voices, const List<double>& row,
                              Index observations) const {
    List<Predicted> each;
    MeanRows mean;
    for (const Voice& voice : voices) {
      List<double> left = row;
      const double shared = explain_sum(voice, left.data());
      mean.add(voice, left);
      each.push_back(members.predicted(voice, left.data(), shared, observations));
    }
    return {std::move(each), std::move(mean.values)};
  }

  /// Adds to `row` what all the places take from theirs, and returns the variance of the sum of their noise.
  [[nodiscard]] double explain_sum(const Voice& voice, double* row) const {
    std::unordered_map<Index, double> sums;
    SeriesChain chain;
    const auto load = [&](Index /*place*/, Index source, double loading) { sums[source] += loading; };
    for (Index first = 0; first < places.size(); first += block_rows) {
      const List<double> taken = explained(voice, first, (std::min)(block_rows, places.size() - first), load, &chain);
      for (Index k = 0; k < taken.size(); ++k) row[k % rows.width] += taken[k];
    }
    double variance = chain.variance_of_sum();
    for (const auto& [source, loading] : sums) variance += square(loading);
    return variance;
  }
};

/// The curve at all the rows of a batch, for one voice, as its mean plus multiples of independent standard sources.
class JointCurve {
 public:
  /// @param curve the posterior of the coefficients.
  JointCurve(const Batch& batch, const Voice& voice, const Frame::Curve& curve)
      : means(batch.rows.size()), batch_(batch), size_(batch.rows.columns - 2), of_coefficients_(means.size() * size_) {
    std::unordered_map<Index, Index> numbers;
    const auto load = [&](Index place, Index source, double loading) {
      loads_.push_back({place, numbers.try_emplace(source, static_cast<Index>(numbers.size())).first->second, loading});
    };
    const List<double> rows = batch.explained(voice, 0, means.size(), load, &chain_);
    chain_.factor();
    effects_ = static_cast<Index>(numbers.size());
    for (Index i = 0; i < means.size(); ++i) {
      means[batch.index(i)] = curve.at(&rows[i * batch.rows.width]).mean;
      curve.loadings(&rows[i * batch.rows.width], &of_coefficients_[i * size_]);
    }
  }

  [[nodiscard]] Index shared_sources() const { return effects_ + chain_.size(); }

  /// How far it is from its means, in units of s, for these values of the sources.
  [[nodiscard]] List<double> at(const double* of_coefficients, const double* shared) const {
    List<double> by_place(means.size());
    for (const Load& load : loads_) by_place[load.place] += load.loading * shared[load.source];
    chain_.draw(shared + effects_, by_place.data());
    List<double> result(means.size());
    for (Index i = 0; i < result.size(); ++i)
      result[batch_.index(i)] = by_place[i] + inner(&of_coefficients_[i * size_], of_coefficients, size_);
    return result;
  }

  Reals means;

 private:
  struct Load {
    Index place;
    Index source;
    double loading;
  };

  const Batch& batch_;
  Index size_;
  List<double> of_coefficients_;
  List<Load> loads_;
  Index effects_ = 0;
  SeriesChain chain_;
};

}  // namespace bayeslin::detail
