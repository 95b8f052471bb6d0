// The log standard deviation eta of an uneven noise, as a curve of the inputs or of the fitted value.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/noise/reweighted.hpp"
#include "bayeslin/detail/noise/settings.hpp"
#include "bayeslin/detail/noise/ties.hpp"

namespace bayeslin::detail {

/// The features 1 and asinh((m - centre) / spread), where m is a fitted curve. The noise is then nearly exponential in
/// m among the middle rows, and a power of m far from them.
struct FittedValue {
  WideMatrix curve;  // About the origins of the plain sums.
  double centre = 0;
  double spread = 0;  // 0 if m is as good as constant.

  static FittedValue of(const NoiseProblem& problem, const Estimate& fit) {
    FittedValue value{fit.posterior.mean(problem.plain.origins)};
    List<double> sample;
    for_some_rows(problem.rows, problem.plain.origins, 100'000, [&](RowReader& reader, Index i) {
      sample.emplace_back(static_cast<double>(curve_at(reader.block(), i, value.curve)));
    });
    value.centre = quantile_of(sample, 0.5);
    const double range = quantile_of(sample, 1) - quantile_of(sample, 0);
    const Real least = 1e-6L * std::sqrt(fit.noise.variance * problem.plain.count / problem.plain.weight_sum());
    if (range > least + 16 * epsilon<double> * std::abs(value.centre))
      value.spread = (std::max)(quantile_of(sample, 0.8) - quantile_of(sample, 0.2), range / 100) / 1.7;
    return value;
  }

  [[nodiscard]] SpreadBasis basis() const {
    Layout layout = Layout::unstructured(2, Feature::exact());
    layout.constant = layout.parts[0].constant = index_range(0, 1);
    const auto expand = [](const void* any, Where /*where*/, RowReader& reader, Origins /*origins*/,
                           Block<double>& out) {
      const auto& own = *static_cast<const FittedValue*>(any);
      double* column = out.scratch();
      for (Index i = 0; i < out.rows(); ++i)
        column[i] =
            own.spread > 0
                ? std::asinh(static_cast<double>((curve_at(reader.block(), i, own.curve) - own.centre) / own.spread))
                : 0;
      out.pad(column);
      out.columns.assign({{Block<double>::ones()}, {column}});
    };
    return {std::make_shared<const FittedValue>(*this), nullptr, std::make_shared<const Layout>(std::move(layout)), 0,
            expand};
  }
};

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

  static List<double> weights(List<double> eta) {
    for (double& value : eta) value = std::exp(-2 * value);
    return eta;
  }
};

class LearnedSpread final : public ReweightedNoise {
 public:
  /// @param figures the least, typical and largest eta over the rows, and its effective parameters.
  LearnedSpread(Moments plain_sums, const Estimate& estimate, SpreadCurve curve, List<double> figures)
      : ReweightedNoise("VaryingNoise", std::move(plain_sums), estimate),
        eta_(std::move(curve)),
        figures_(std::move(figures)) {
    const auto sd = [&](Index k) { return std::sqrt(curve_.variance) * std::exp(Real{figures_[k]}); };
    inputs = eta_.basis.inputs;
    categories = eta_.basis.layout->categories;
    variance = square(sd(1));
    parameters.assign(
        {{"least sd", sd(0)}, {"typical sd", sd(1)}, {"largest sd", sd(2)}, {"effective parameters", figures_[3]}});
  }

  /// The basis of one that follows the fitted value.
  static SpreadBasis load_fitted_value(const Record& record, const Moments& plain) {
    return FittedValue{record.words(plain.features()), record.number("centre"), record.number("spread")}.basis();
  }

  static std::shared_ptr<const LearnedNoise> load(const Record& record, const Moments& plain, const Estimate& estimate,
                                                  const SpreadBasis& basis) {
    const Index size = basis.layout->size;
    SpreadCurve curve{basis, record.get("origins", basis.layout->origins), record.get("mean", size),
                      record.get("root", record.get("root").empty() ? 0 : size * (size + 1) / 2)};
    if (record.has("ceiling")) curve.ceiling = record.number("ceiling");
    const auto noise = std::make_shared<LearnedSpread>(plain, estimate, curve, record.get("figures", 4));
    noise->load_common(record);
    return noise;
  }

  void save(Record& record) const override {
    record.numbers = {{"origins", eta_.origins}, {"mean", eta_.mean}, {"root", eta_.root}, {"figures", figures_}};
    record.put("ceiling", Reals(1, eta_.ceiling));
    save_common(record);
    if (eta_.basis.type != nullptr) {
      record.basis = eta_.basis.any;
      record.basis_type = eta_.basis.type;
      return;
    }
    const auto& value = *static_cast<const FittedValue*>(eta_.basis.any.get());
    record.put_words(value.curve);
    record.put("centre", Reals(1, value.centre));
    record.put("spread", Reals(1, value.spread));
  }

 private:
  /// A variance V of eta is that of an estimate with 1 / 2V degrees of freedom. A fit from a file of version 1 has the
  /// mean of exp(2 eta) instead.
  void noise_at(Where where, RowReader& reader, List<Scatter<Real>>& noises) const override {
    eta_.at(where, reader, [&](Index i, Real eta, Real doubt) {
      const Real raised = has_doubts() ? eta : eta + std::min<Real>(doubt, SpreadCurve::farthest);
      noises[i] = {curve_.variance * std::exp(2 * raised), has_doubts() ? dof_from(2 * doubt) : dof_};
    });
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    return SpreadCurve::weights(eta_.over(rows, plain.origins));
  }

  SpreadCurve eta_;
  List<double> figures_;
};

}  // namespace bayeslin::detail
