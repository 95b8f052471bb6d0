// The log standard deviation eta of an uneven noise, as a curve of the inputs or of the fitted value.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/fitted_value.hpp"

namespace bayeslin::detail {

/// The posterior of eta.
struct SpreadCurve {
  /// Further than this from 0, the weights would cost the fit its digits.
  static constexpr double farthest = 18;

  SpreadBasis basis;
  List<double> origins;
  List<double> mean;
  List<double> root{};         // The upper triangle, column by column. Empty if eta is taken as known.
  double ceiling = -farthest;  // The largest eta over the rows, if the doubt about it is allowed for.

  /// Calls `use(i, eta, its variance)` for each row of a block. One degree of freedom leaves eta a variance of 1/2.
  /// Where the data say less than that, as of a level with one row, eta is raised toward the largest that they show.
  template <class Use>
  void at(Where where, RowReader& reader, const Use& use) const {
    Block<double> features;
    features.reset(reader.block().rows());
    basis.expand(basis.any.get(), where, reader, {const_cast<double*>(origins.data())}, features);
    const auto product = [&](const double* column, Index count, Index i) {
      Real sum = 0;
      for (Index j = 0; j < count; ++j) sum += Real{column[j]} * features[j].hi[i];
      return sum;
    };
    for (Index i = 0; i < features.rows(); ++i) {
      Real variance = 0;
      for (Index k = 0; !root.empty() && k < mean.size(); ++k)
        variance += square(product(&root[k * (k + 1) / 2], k + 1, i));
      const Real eta = std::clamp<Real>(product(mean.data(), mean.size(), i), -farthest, farthest);
      use(i, (std::max)(eta, std::min<Real>(eta + variance - 0.5L, ceiling)), variance);
    }
  }

  /// eta at each of the caller's rows.
  [[nodiscard]] List<double> over(const Rows& rows, const List<double>& row_origins) const {
    List<double> eta(rows.count);
    rows.for_each_block(row_origins, [&](RowReader& reader) {
      at(rows.where, reader,
         [&](Index i, Real value, Real /*variance*/) { eta[reader.row(i)] = static_cast<double>(value); });
    });
    return eta;
  }

  /// That which it follows, if its basis is not one of the inputs.
  [[nodiscard]] const FittedValue& fitted_value() const {
    return *static_cast<const FittedValue*>((basis.for_any_rows ? *basis.for_any_rows : basis).any.get());
  }

  /// One that follows the fitted value, where the caller's rows have these `values`; or if there are none, those
  /// of the basis's curve.
  [[nodiscard]] SpreadCurve at_values(List<double> values) const {
    FittedValue value = fitted_value();
    value.given = values.empty() ? nullptr : share_unseen<const List<double>>(std::move(values));
    SpreadCurve other = *this;
    other.basis = value.basis();
    return other;
  }

  static List<double> weights(List<double> eta) {
    for (double& value : eta) value = std::exp(-2 * value);
    return eta;
  }
};

class SpreadScale final : public RowScale {
 public:
  /// @param figures the least, typical and largest eta over the rows, and its effective parameters.
  /// @param own_tails whether the doubt about eta shows in the tails of a new observation.
  /// @param shared whether a fitted value includes shared noise.
  SpreadScale(SpreadCurve curve, List<double> row_origins, List<double> figures, bool own_tails, bool shared)
      : eta_(std::move(curve)),
        row_origins_(std::move(row_origins)),
        figures_(std::move(figures)),
        own_tails_(own_tails),
        shared_(shared) {
    if (const auto lasting = eta_.basis.for_any_rows) eta_.basis = *lasting;
  }

  /// @param basis that of `record`, or none if the spread follows the fitted value.
  static std::shared_ptr<const RowScale> load(const Record& record, const Moments& plain,
                                              std::optional<SpreadBasis> basis) {
    if (!basis) basis = FittedValue{record.words(plain.features()), SpreadForm::load(record)}.basis();
    const Index size = basis->layout->size;
    SpreadCurve curve{*basis, record.get("origins", basis->layout->origins), record.get("mean", size),
                      record.get("root", record.get("root").empty() ? 0 : size * (size + 1) / 2)};
    if (record.has("ceiling")) curve.ceiling = record.number("ceiling");
    const bool shared = record.has("marks");
    const bool own_tails = record.has("doubts") || (shared && !curve.root.empty());
    return share_unseen<const SpreadScale>(curve, plain.origins, record.get("figures", 4), own_tails,
                                           record.has("terms") || record.has("grouping 0 columns"));
  }

  void save(Record& record) const override {
    record.numbers.insert({{"origins", eta_.origins}, {"mean", eta_.mean}, {"root", eta_.root}, {"figures", figures_}});
    record.put("ceiling", eta_.ceiling);
    if (eta_.basis.type != nullptr) {
      record.basis = eta_.basis.any;
      record.basis_type = eta_.basis.type;
      return;
    }
    record.put_words(eta_.fitted_value().curve);
    eta_.fitted_value().form.save(record);
  }

  /// A variance V of eta is that of an estimate with 1 / 2V degrees of freedom. A fit from a file of version 1 has the
  /// mean of exp(2 eta) instead.
  void scale(const Rows& rows, List<Forecast>& forecasts) const override {
    SpreadCurve curve = eta_;
    if (shared_ && eta_.basis.type == nullptr) {
      List<double> means;
      for (const Forecast& forecast : forecasts) means.emplace_back(static_cast<double>(forecast.mean));
      curve = eta_.at_values(std::move(means));
    }
    rows.for_each_block(row_origins_, [&](RowReader& reader) {
      curve.at(rows.where, reader, [&](Index i, Real eta, Real doubt) {
        if (curve.basis.type == nullptr) {
          const FittedValue& value = curve.fitted_value();
          doubt += square(Real{value.form.shortfall(value.at(reader, i), curve.mean)});
          if (own_tails_) eta = std::max<Real>(eta, figures_[0]);  // A noise that falls may have a floor just ahead.
        }
        Scatter<Real>& noise = forecasts[reader.row(i)].noise;
        const Real raised = own_tails_ ? eta : eta + std::min<Real>(doubt, SpreadCurve::farthest);
        noise = {noise.squared_scale * std::exp(2 * raised), own_tails_ ? dof_from(2 * doubt) : noise.dof};
      });
    });
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    return SpreadCurve::weights(eta_.over(rows, row_origins_));
  }

  void describe(LearnedNoise& noise) const override {
    const auto sd = [&, variance = noise.variance](Index k) {
      return std::sqrt(variance) * std::exp(Real{figures_[k]});
    };
    noise.inputs = (std::max)(noise.inputs, eta_.basis.inputs);
    noise.categories = eta_.basis.layout->categories;
    noise.variance = square(sd(1));
    noise.parameters.append(
        {{"least sd", sd(0)}, {"typical sd", sd(1)}, {"largest sd", sd(2)}, {"effective parameters", figures_[3]}});
  }

 private:
  SpreadCurve eta_;
  List<double> row_origins_;
  List<double> figures_;
  bool own_tails_;
  bool shared_;
};

}  // namespace bayeslin::detail
