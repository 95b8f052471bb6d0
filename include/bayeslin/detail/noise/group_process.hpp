// Grouped noise as a function of its parameter.
#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>

#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin::detail {

/// Each group has an offset of variance gamma s2, and theta is the logarithm of gamma times the mean weight.
///
/// For a group of total weight W and mean row m, Z'V^-1 Z is the scatter about m, plus m m' W / (1 + gamma W). So the
/// rows are needed only for those, and each theta costs O(D^2) a group.
class GroupProcess final : public Process {
 public:
  GroupProcess(Frame coordinates, const Rows& rows, Index labels, const Moments& plain)
      : GroupProcess(rows.where, std::move(coordinates), labels, plain) {
    const Index width = groups_.width;
    List<Index> group_of;
    frame.read(rows, [&](RowReader& reader, const double* values) {
      const double* keys = checked_keys(where_, reader, column, meaning);
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const Index g = group_of.emplace_back(i > 0 && keys[i] == keys[i - 1] ? group_of.back() : add_group(keys[i]));
        const double weight = weight_of(reader, i);
        const double share = weight / (groups_.weights[g] += weight);
        double* mean = groups_.row(g);
        for (Index j = 0; j < frame.size() + 2; ++j) mean[j] += share * (values[i * width + j] - mean[j]);
      }
    });
    if (groups_.size() == 1)
      refuse_value(
          where_, {"all the rows are in one group, so its offset cannot be told from the curve; leave out with_noise"});
    if (groups_.size() == group_of.size())
      refuse_value(where_, {"each row is a group of its own, so offsets cannot be told from noise; give GroupedNoise "
                            "the column of x that holds the labels"});
    typical_size_ = plain.count / static_cast<Real>(groups_.size());
    FrameSums within(where_, frame);
    const Index* group = group_of.data();
    frame.read(rows, [&](RowReader& reader, double* values) {
      for (Index i = 0; i < reader.block().rows(); ++i)
        less_mean(values + i * width, *group++, 1, weight_of(reader, i));
      within.add(values, reader.block().rows());
    });
    within_ = std::move(within).gram();
  }

  static std::shared_ptr<const Process> load(const Record& record, const Moments& plain) {
    GroupProcess process("from_json", Frame(plain, record), record.index("column"), plain);
    Table& groups = process.groups_;
    const List<double>& labels = record.get("labels");
    const List<double>& rows = record.get("rows", labels.size() * groups.width);
    for (const double label : labels) process.add_group(label);
    Record::require(groups.size() > 0 && groups.size() == labels.size(), "labels");
    groups.values = rows;
    groups.weights = record.get("weights", groups.size());
    Record::require(*std::min_element(groups.weights.begin(), groups.weights.end()) > 0, "weights");
    Record::require(record.grams.size() == 1 && record.grams[0].size() == plain.gram.size(), "sums");
    process.within_ = record.grams[0];
    return std::make_shared<const GroupProcess>(std::move(process));
  }

  void save(Record& record) const override {
    record.put("column", Reals(1, static_cast<Real>(column)));
    record.numbers["labels"] = groups_.keys;
    record.numbers["weights"] = groups_.weights;
    record.numbers["rows"] = groups_.values;
    record.grams.push_back(within_);
  }

  [[nodiscard]] std::optional<Moments> sums(const Reals& theta) const override {
    const double gamma = ratio(theta);
    const Index width = groups_.width;
    FrameSums between(where_, frame);
    LogProduct determinant;
    List<double> white((std::min)(block_rows, groups_.size()) * width);
    for (Index first = 0; first < groups_.size(); first += block_rows) {
      const Index count = (std::min)(block_rows, groups_.size() - first);
      for (Index i = 0; i < count; ++i) {
        const double growth = 1 + gamma * groups_.weights[first + i];
        const double root = std::sqrt(groups_.weights[first + i] / growth);
        determinant.multiply(growth);
        for (Index j = 0; j < frame.size() + 2; ++j) white[i * width + j] = root * groups_.row(first + i)[j];
      }
      between.add(white.data(), count);
    }
    Gram total = std::move(between).gram();
    total.add(within_);
    return frame.moments(std::move(total), log_weight_sum_ - determinant.value());
  }

  /// Box and Tiao's prior is flat in the log variance of a typical group's mean, over that of its noise alone. With it,
  /// an effect between groups gets the t test on their means. A slow decay makes it proper.
  [[nodiscard]] Real log_prior(const Reals& theta) const override {
    constexpr Real decay = 0.03L;
    const Real odds = std::exp(theta[0]) * typical_size_;
    return std::log(decay * odds) - (1 + decay) * std::log1p(odds);
  }

  void check(const Reals& theta) const override {
    if (theta[0] < farthest - 8) return;
    refuse_value(
        where_,
        {"the rows of each group repeat each other, or lie exactly on the curve once its offset is allowed for, ",
         "so there is no noise within groups; fit one row of each group, and leave out with_noise"});
  }

  [[nodiscard]] std::optional<Reals> without(const Reals& /*theta*/, Index k) const override {
    return k == 0 ? std::optional(Reals(1, -2 * farthest)) : std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<const Conditional> given(const Reals& theta, bool /*everywhere*/) const override {
    return std::make_shared<const Offsets>(*this, ratio(theta));
  }

  /// Each row loses the share 1 - (1 + gamma W)^-1/2 of its group's mean.
  void whiten(const Reals& theta, Table& table) const override {
    List<Index> group_of;
    List<double> means(groups_.size() * table.columns);
    for (Index i = 0; i < table.size(); ++i) {
      const auto found = places_.find(table.keys[i]);
      if (found == places_.end()) refuse_value(where_, {"the fit has no group ", table.keys[i], same_rows_remedy});
      const Index g = group_of.emplace_back(found->second);
      for (Index j = 0; j < table.columns; ++j)
        means[g * table.columns + j] += table.weights[i] / groups_.weights[g] * table.row(i)[j];
    }
    for (Index i = 0; i < table.size(); ++i) {
      const double share = 1 - 1 / std::sqrt(1 + ratio(theta) * groups_.weights[group_of[i]]);
      for (Index j = 0; j < table.columns; ++j)
        table.row(i)[j] =
            std::sqrt(table.weights[i]) * (table.row(i)[j] - share * means[group_of[i] * table.columns + j]);
    }
  }

  void describe(const Reals& theta, Real s2, LearnedNoise& noise) const override {
    noise.variance = s2;
    noise.labels.push_back(column);
    noise.parameters.assign({{"groups", static_cast<Real>(groups_.size())},
                             {"between sd", std::sqrt(s2 * ratio(theta))},
                             {"within sd", std::sqrt(s2)}});
  }

 private:
  static constexpr Real farthest = 45;  // In theta.

  struct Offsets final : Conditional {
    Offsets(const GroupProcess& of, double variance) : process(of), gamma(variance) { white = 1; }

    double explain(double label, double* row) const override {
      const auto found = process.places_.find(label);
      if (found == process.places_.end()) return gamma;
      const double weight = process.groups_.weights[found->second];
      const double variance = gamma / (1 + gamma * weight);
      process.less_mean(row, found->second, variance * weight, 1);
      return variance;
    }

    const GroupProcess& process;
    double gamma;
  };

  GroupProcess(Where where, Frame coordinates, Index labels, const Moments& plain)
      : Process("GroupedNoise", std::move(coordinates)),
        where_(where),
        mean_weight_(plain.weight_sum() / plain.count),
        log_weight_sum_(plain.log_weight_sum),
        groups_(frame) {
    column = labels;
    meaning = "group label";
    parameters.push_back({0, -farthest, farthest});
  }

  [[nodiscard]] double ratio(const Reals& theta) const {
    return theta[0] < -farthest ? 0 : static_cast<double>(std::exp(theta[0]) / mean_weight_);
  }

  /// The place of this label, which may be new.
  Index add_group(double label) {
    const auto [place, fresh] = places_.try_emplace(label, groups_.size());
    if (fresh) {
      groups_.keys.push_back(label);
      groups_.weights.push_back(0);
      groups_.values.resize(static_cast<std::size_t>(groups_.size() * groups_.width));
    }
    return place->second;
  }

  /// row = weight^(1/2) (row - share times the mean of group g)
  void less_mean(double* row, Index g, double share, double weight) const {
    const double root = weight == 1 ? 1 : std::sqrt(weight);
    for (Index j = 0; j < frame.size() + 2; ++j) row[j] = root * (row[j] - share * groups_.row(g)[j]);
  }

  Where where_;
  Real mean_weight_;
  Real log_weight_sum_;
  Real typical_size_ = 1;  // The rows in a group.
  Table groups_;           // The label, the total weight and the mean row of each.
  std::unordered_map<double, Index> places_;
  Gram within_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_noise(const NoiseProblem& problem, const GroupSettings& settings) {
  return learn_process(problem, [&](const Frame& frame, const Estimate& /*white*/) {
    return std::make_shared<const GroupProcess>(frame, problem.rows, settings.column, problem.plain);
  });
}

#endif

}  // namespace bayeslin::detail
