// Noise whose log standard deviation is a curve eta of the inputs.
//
// A row with the scaled residual e and the leverage h has e^2 close to s2 (1 - h) times a chi-square variable. A step
// of Fisher's scoring for eta is then a regression of eta + (e^2 / (s2 (1 - h)) - 1) / 2 with the known variance 1 / (2
// (1 - h)) (Smyth, 2002). Such steps alternate with fits of the mean.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/fit/averaged.hpp"
#include "bayeslin/detail/fit/comparable.hpp"
#include "bayeslin/detail/noise/reweighted.hpp"

namespace bayeslin::detail {

/// The basis of eta, with its type erased.
struct SpreadBasis {
  std::shared_ptr<const void> any;  // An `AnyBasis` that spans the constant,
  const void* type;                 // and its `type_tag`.
  std::shared_ptr<const Layout> layout;
  Index inputs;
  /// Puts the features of the inputs of `reader` in place of the columns of `out`, which has as many rows.
  void (*expand)(const void* any, Where where, RowReader& reader, Origins origins, Block<double>& out);
};

/// The posterior of eta.
struct SpreadCurve {
  /// Further than this from 0, the weights would cost the fit its digits.
  static constexpr double farthest = 18;

  SpreadBasis basis;
  List<double> origins;
  List<double> mean;
  List<double> root{};  // The upper triangle, column by column. Empty if eta is taken as known.

  /// Calls `use(i, eta, its variance)` for each row of a block.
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
      use(i, std::clamp<Real>(product(mean.data(), mean.size(), i), -farthest, farthest), variance);
    }
  }

  /// eta at each of the caller's rows.
  [[nodiscard]] List<double> over(const Rows& rows, const List<double>& row_origins) const {
    const SpreadCurve alone{basis, origins, mean};
    List<double> eta(rows.count);
    rows.for_each_block(row_origins, [&](RowReader& reader) {
      alone.at(rows.where, reader,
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
        curve_(std::move(curve)),
        figures_(std::move(figures)),
        s2_(estimate.noise.variance) {
    const auto sd = [&](Index k) { return std::sqrt(s2_) * std::exp(Real{figures_[k]}); };
    inputs = curve_.basis.inputs;
    variance = square(sd(1));
    parameters.assign(
        {{"least sd", sd(0)}, {"typical sd", sd(1)}, {"largest sd", sd(2)}, {"effective parameters", figures_[3]}});
  }

  static std::shared_ptr<const LearnedNoise> load(const Record& record, const Moments& plain, const Estimate& estimate,
                                                  const SpreadBasis& basis) {
    const Index size = basis.layout->size;
    const SpreadCurve curve{basis, record.get("origins", basis.layout->origins), record.get("mean", size),
                            record.get("root", record.get("root").empty() ? 0 : size * (size + 1) / 2)};
    return std::make_shared<const LearnedSpread>(plain, estimate, curve, record.get("figures", 4));
  }

  void save(Record& record) const override {
    record.basis = curve_.basis.any;
    record.basis_type = curve_.basis.type;
    record.numbers = {{"origins", curve_.origins}, {"mean", curve_.mean}, {"root", curve_.root}, {"figures", figures_}};
  }

 private:
  /// The mean of exp(2 eta), for a Gaussian eta.
  void noise_variances(Where where, RowReader& reader, Reals& variances) const override {
    curve_.at(where, reader, [&](Index i, Real eta, Real doubt) {
      variances[i] = s2_ * std::exp(2 * (eta + std::min<Real>(doubt, SpreadCurve::farthest)));
    });
  }

  [[nodiscard]] List<double> factors(const Rows& rows) const override {
    return SpreadCurve::weights(curve_.over(rows, plain.origins));
  }

  SpreadCurve curve_;
  List<double> figures_;
  Real s2_;
};

class SpreadFit {
 public:
  SpreadFit(const NoiseProblem& problem, const SpreadBasis& basis)
      : problem_(problem),
        shape_(problem.rows.where, PriorRecipe::of(NaturalPriors{}), *basis.layout),
        fit_(problem.learn()),
        unit_(fit_.noise.variance),
        curve_{basis, List<double>(basis.layout->origins), List<double>(basis.layout->size)},
        eta_(problem.rows.count) {
    problem.require_rows(fit_, basis.layout->size - shape_.outline().rank() + 1);
  }

  [[nodiscard]] Estimate result() && {
    if (unit_ == 0)
      refuse_value(problem_.rows.where, {"the fit is exact, so there is no noise to vary; leave out with_noise"});
    double caution = 1;
    Real last = infinity<Real>();
    for (int step = 0;; ++step) {
      const Estimate scored = score();
      const Real moved = advance(scored, caution);
      if (moved >= last) caution = (std::max)(0.7 * caution, 0.1);
      last = moved;
      const bool done = moved < settled_within || step == most_steps;
      Moments sums = problem_.reweighted(SpreadCurve::weights(eta_));
      if (done) sums.log_weight_sum += 2 * cost_of_curve(scored);
      const Whitened noise(std::move(sums));
      fit_ = problem_.learn(&noise);
      if (done) return finished(scored, moved < settled_within);
    }
  }

 private:
  static constexpr int most_steps = 300;
  static constexpr Real settled_within = 1e-7L;  // The square of a step, in standard errors.

  /// The regression whose mean is the next eta.
  [[nodiscard]] Estimate score() {
    const Rows& rows = problem_.rows;
    List<double> targets(rows.count);
    List<double> precisions(rows.count);
    const List<double> weights = SpreadCurve::weights(eta_);
    const auto reweight = [&](ChangedReader& reader, Origins /*origins*/) {
      reader.reweight(reader.gathered(weights));
    };
    with_changed_rows(rows, reweight, [&](const Rows& weighted) {
      const Residuals residuals(weighted, fit_.central);
      for (const Residual& row : residuals.rows()) {
        const Real slack = (std::max)(row.slack, 1e-6L);
        targets[row.index] = static_cast<double>(eta_[row.index] + (square(row.scaled) / unit_ / slack - 1) / 2);
        precisions[row.index] = static_cast<double>(2 * slack);
      }
    });
    const auto working_rows = [&](ChangedReader& reader, Origins origins) {
      curve_.basis.expand(curve_.basis.any.get(), rows.where, reader, origins, reader.block());
      reader.block().columns.push_back({reader.gathered(targets)});
      reader.root_weights = {};
      reader.log_weight_sum = 0;
      reader.reweight(reader.gathered(precisions));
    };
    Moments sums;
    with_changed_rows(
        rows, working_rows,
        [&](const Rows& working) {
          sums = Sample{&working, problem_.threads, {}}.take_sums();
        },
        curve_.basis.layout, &problem_.plain.origins);
    const Whitened known(sums, 1);
    const Where where(rows.where.first, "fit, in the basis of VaryingNoise");
    return ScaleAverage(where, sums, *shape_.blocks(where, sums), &known).estimate();
  }

  /// Moves eta toward `scored`, by at most 1 in any row. Returns the square of the whole way, in standard errors.
  Real advance(const Estimate& scored, double caution) {
    if (!started_) curve_.origins = scored.posterior.origins();
    started_ = true;
    const WideMatrix goal = scored.posterior.mean(curve_.origins);
    const SpreadCurve next{curve_.basis, curve_.origins,
                           std::vector<double>(goal.col(0).hi, goal.col(0).hi + goal.rows())};
    const List<double> eta = next.over(problem_.rows, problem_.plain.origins);
    Real moved = 0;
    double largest = 1;
    for (Index i = 0; i < eta.size(); ++i) {
      moved += 2 * square(eta[i] - eta_[i]);
      largest = (std::max)(largest, std::abs(eta[i] - eta_[i]));
    }
    for (Index j = 0; j < goal.rows(); ++j) curve_.mean[j] += caution / largest * (next.mean[j] - curve_.mean[j]);
    eta_ = curve_.over(problem_.rows, problem_.plain.origins);
    return moved;
  }

  /// Laplace's approximation to what the freedom of eta costs the log evidence. Its constant is s2, which is counted
  /// already. Each other flat direction gets a proper prior, under which eta varies by about 1 over the rows.
  [[nodiscard]] static Real cost_of_curve(const Estimate& scored) {
    const Moments& sums = scored.central.sums();
    const auto flat = static_cast<Real>(scored.flat());
    const Real likelihood = (sums.log_weight_sum - sums.count * log_two_pi<Real> - scored.central.residual_sum()) / 2;
    return Candidate(scored).log_evidence() - likelihood -
           (flat * log_two_pi<Real> + (flat - 1) * std::log(sums.weight_sum())) / 2;
  }

  [[nodiscard]] Estimate finished(const Estimate& scored, bool settled) {
    List<double> figures(std::vector<double>{SpreadCurve::farthest, 0, -SpreadCurve::farthest,
                                             static_cast<double>(scored.learned.effective_parameters)});
    problem_.rows.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const double eta = eta_[reader.row(i)];
        figures[0] = (std::min)(figures[0], eta);
        figures[1] += eta / static_cast<double>(problem_.plain.count);
        figures[2] = (std::max)(figures[2], eta);
      }
    });
    const WideMatrix root = scored.posterior.root(curve_.origins);
    for (Index k = 0; problem_.averaged && k < root.cols(); ++k)
      curve_.root.insert(curve_.root.end(), root.col(k).hi, root.col(k).hi + k + 1);
    fit_.learned.converged = fit_.learned.converged && settled && figures[0] > -SpreadCurve::farthest;
    fit_.learned_noise =
        std::make_shared<const LearnedSpread>(problem_.plain, fit_, std::move(curve_), std::move(figures));
    return std::move(fit_);
  }

  const NoiseProblem& problem_;
  PriorShape shape_;
  Estimate fit_;
  Real unit_;  // The variance at which eta is 0.
  SpreadCurve curve_;
  List<double> eta_;
  bool started_ = false;
};

}  // namespace bayeslin::detail
