// Gaussian noise that is shared among rows, of covariance s2 V(theta).
//
// Let u(c) be the expected noise at a new input, were a column c of the rows all noise. It is linear in c. Given the
// coefficients w, a new observation then has the mean u(y) + (features - u(features)) . w, so prediction is that of a
// white fit from a row less its u. A fit that averages does this at each of its points, and matches a Student-t to
// their mixture.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/noise/kind.hpp"
#include "bayeslin/detail/noise/scale_mixture.hpp"
#include "bayeslin/detail/noise/table.hpp"

namespace bayeslin::detail {

/// What the rows say of the noise elsewhere, at one theta. Variances are in units of s2.
class Conditional {
 public:
  virtual ~Conditional() = default;

  /// Takes u from a row of the frame that has this time or label, and returns the variance that the shared noise keeps.
  virtual double explain(double key, double* row) const = 0;

  double white = 0;  // The variance that a new observation of weight 1 has to itself.
};

class Process : public Whitening {
 public:
  Process(const char* name, Frame coordinates) : kind(name), frame(std::move(coordinates)) {}

  /// It need serve only the keys that are `averaged_at`, unless `everywhere`.
  [[nodiscard]] virtual std::shared_ptr<const Conditional> given(const Reals& theta, bool everywhere) const = 0;
  [[nodiscard]] virtual bool averaged_at(double /*key*/) const { return true; }

  /// Multiplies any columns, of the rows that were fitted, by V^-1/2.
  virtual void whiten(const Reals& theta, Table& table) const = 0;

  /// Refuses the most probable theta if it is one that only a fault in the data could favour.
  virtual void check(const Reals& /*theta*/) const {}

  /// Sets the `variance`, the `parameters` and the `labels`.
  virtual void describe(const Reals& theta, Real s2, LearnedNoise& noise) const = 0;
  virtual void save(Record& record) const = 0;

  const char* kind;
  Frame frame;
  Index column = -1;              // That of the keys in x,
  const char* meaning = nullptr;  // and what they are.
};

class LearnedProcess final : public LearnedNoise {
 public:
  /// Gives `estimate` what it has learned of `process`. `plain` is about the origins of the frame.
  static void attach(Where where, std::shared_ptr<const Process> process, Moments plain, Estimate& estimate,
                     bool own_tails = true) {
    estimate.learned_noise =
        std::make_shared<const LearnedProcess>(where, std::move(process), std::move(plain), estimate, own_tails);
  }

  /// The same for a saved one.
  static void load(std::shared_ptr<const Process> process, const Record& record, Moments plain, Estimate& estimate) {
    const Index blocks = estimate.assumptions.prior->blocks().size();
    const Index size = 1 + blocks + process->parameters.size();
    const List<double>& points = record.get("points");
    Record::require(points.size() % size == 0 && points.size() <= most_points * size, "points");
    estimate.learned.theta = record.reals("theta", process->parameters.size());
    for (auto at = points.begin(); at != points.end(); at += size) {
      Record::require(std::all_of(at, at + 1 + blocks, [](double value) { return value > 0; }), "points");
      estimate.learned.points.push_back(
          {*at, std::vector<Real>(at + 1, at + 1 + blocks), std::vector<Real>(at + 1 + blocks, at + size)});
    }
    attach("from_json", std::move(process), std::move(plain), estimate, record.has("own_tails"));
  }

  BAYESLIN_DECL LearnedProcess(Where where, std::shared_ptr<const Process> process, Moments plain_sums,
                               const Estimate& estimate, bool own_tails);

  void predict(const Rows& rows, FunctionRef<void(Index, const Forecast&)> use) const override {
    const Index width = process_->frame.width();
    List<double> rest(width);
    List<Predicted> each;
    process_->frame.read(rows, [&](RowReader& reader, const double* values) {
      const double* keys = inputs > 0 ? checked_keys(rows.where, reader, process_->column, process_->meaning) : nullptr;
      for (Index i = 0; i < reader.block().rows(); ++i) {
        const double key = keys != nullptr ? keys[i] : 0;
        const List<Member>& members = !averaged_.empty() && process_->averaged_at(key) ? averaged_ : central_;
        each.clear();
        for (const Member& member : members) {
          std::copy_n(values + i * width, width, rest.begin());
          const double shared = member.noise->explain(key, rest.data());
          Predicted& own = each.emplace_back(member.curve.at(rest.data()));
          own.epistemic += member.curve.variance * shared;
          own.aleatoric = member.curve.variance * member.noise->white;
        }
        use(reader.row(i), mixed(members, each));
      }
    });
  }

  [[nodiscard]] std::optional<Scatter<Real>> scatter_of(const WideMatrix& c) const override {
    if (!is_mixture()) return std::nullopt;
    const List<double> row = process_->frame.row_of(c);
    List<Predicted> each;
    for (const Member& member : averaged_) each.push_back(member.curve.at(row.data()));
    return mixed(averaged_, each).curve;
  }

  /// The draw is from one member of the mixture.
  void redraw(const Chance& chance, Real scale, List<double>& z) const override {
    if (!is_mixture()) return;
    const double place = chance.uniform();
    Real rest = 0;
    for (const Member& member : averaged_) rest += place * member.weight;
    Index k = 0;
    while (k + 1 < averaged_.size() && (rest -= averaged_[k].weight) > 0) ++k;
    const Frame::Curve& own = averaged_[k].curve;
    Reals step(z.size());
    own.add_mean_less(overall_, 1 / scale, step);
    own.add_root_times(z, std::sqrt(own.variance / overall_.variance), step);
    z = overall_.in_root(std::move(step));
  }

  void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const override {
    const Frame& frame = process_->frame;
    Table table(frame, rows, process_->column, process_->meaning);
    if (static_cast<Real>(table.size()) != plain.count) refuse_other_rows(rows.where, table.size(), plain.count);
    const Table keyed = table.with_columns(0);
    process_->whiten(theta_, table);
    List<List<double>> x(rows.inputs + 1, List<double>(rows.count));  // The last is the fitted curve.
    rows.for_each_block(frame.origins(), [&](RowReader& reader) {
      for (Index k = 0; k <= rows.inputs; ++k) {
        const double* values = k < rows.inputs ? reader.input(k) : nullptr;
        for (Index i = 0; i < reader.block().rows(); ++i)
          x[k][reader.row(i)] = values != nullptr ? values[i] : static_cast<double>(curve_at(reader.block(), i, mean_));
      }
    });
    const auto open = [&](bool /*takes_bands*/) {
      return std::unique_ptr<RowReader>(new TableReader(rows.where, frame, table, x));
    };
    const auto whitened = [&](Index columns, FunctionRef<void(Index, double*)> fill) {
      Table other = keyed.with_columns(columns);
      for (Index i = 0; i < other.size(); ++i) fill(other.rows[i], other.row(i));
      process_->whiten(theta_, other);
      List<double> result;
      for (Index i = 0; i < other.size(); ++i) result.insert(result.end(), other.row(i), other.row(i) + columns);
      return result;
    };
    const Mixing mixing{x, whitened};
    use({rows.where, rows.layout, rows.count, rows.inputs, 1, false, rows.digits, 0, open, &mixing});
  }

  void save(Record& record) const override {
    record.put("theta", theta_);
    record.put("points", points_);
    if (own_tails_) record.put("own_tails", {});
    process_->frame.save(record);
    process_->save(record);
  }

 private:
  static constexpr Real negligible_share = 1e-4L;  // Of the heaviest point.
  static constexpr Index most_points = 1000;

  struct Member {
    Real weight;
    Frame::Curve curve;
    std::shared_ptr<const Conditional> noise;
  };

  [[nodiscard]] bool is_mixture() const { return own_tails_ && !averaged_.empty(); }

  /// From the prediction of each member.
  [[nodiscard]] Forecast mixed(const List<Member>& members, const List<Predicted>& each) const {
    Real total = 0;
    Real shift = 0;
    for (Index k = 0; k < each.size(); ++k) {
      total += members[k].weight;
      shift += members[k].weight * (each[k].mean - each[0].mean);
    }
    Predicted moments{each[0].mean + shift / total};
    ScaleMixture curve;
    ScaleMixture both;
    for (Index k = 0; k < each.size(); ++k) {
      const Real weight = members[k].weight / total;
      const Real epistemic = each[k].epistemic + square(each[k].mean - moments.mean);
      moments.epistemic += weight * epistemic;
      moments.aleatoric += weight * each[k].aleatoric;
      curve.add(weight, epistemic);
      both.add(weight, epistemic + each[k].aleatoric);
    }
    const Scatter<Real> noise{moments.aleatoric, dof_};
    if (own_tails_ && each.size() > 1) return {moments.mean, curve.matched(dof_), noise, both.matched(dof_)};
    return {moments.mean, {moments.epistemic, dof_}, noise, {moments.epistemic + moments.aleatoric, dof_}};
  }

  /// As they will be once they are saved.
  static Reals in_double(Reals values) {
    for (Real& value : values) value = static_cast<double>(value);
    return values;
  }

  std::shared_ptr<const Process> process_;
  Reals theta_;
  Real dof_;
  bool own_tails_;  // False for a fit from a file of version 1, which matched the variance and had one `dof_` for all.
  Frame::Curve overall_;
  WideMatrix mean_;       // At the most probable theta.
  Reals points_;          // The weight, the scales and the theta of each of `averaged_`.
  List<Member> central_;  // Just one.
  List<Member> averaged_;
};

/// Learns the process that `make(frame, white fit)` gives.
template <class Make>
Estimate learn_process(const NoiseProblem& problem, const Make& make) {
  const Estimate white = problem.learn();
  const std::shared_ptr<const Process> process =
      make(Frame(problem.plain, white.posterior.mean(problem.plain.origins)), white);
  problem.require_rows(white, process->parameters.size() + (process->known_variance > 0 ? 0 : 1));
  Estimate estimate = problem.learn(process.get());
  if (problem.averaged && !estimate.learned.converged) {
    refuse_value(problem.rows.where, {"these rows favour no one size of the terms of the ", process->kind,
                                      "; fix or leave out a term, or leave out with_noise"});
  }
  if (white.noise.variance > 0) process->check(estimate.learned.theta);
  LearnedProcess::attach(problem.rows.where, process, problem.plain, estimate);
  return estimate;
}

#if BAYESLIN_BODIES

BAYESLIN_DECL LearnedProcess::LearnedProcess(Where where, std::shared_ptr<const Process> process, Moments plain_sums,
                                             const Estimate& estimate, bool own_tails)
    : process_(std::move(process)),
      theta_(in_double(estimate.learned.theta)),
      dof_(estimate.noise.dof),
      own_tails_(own_tails),
      overall_(process_->frame, estimate.posterior, estimate.noise.variance),
      mean_(estimate.central.mean(process_->frame.origins())) {
  const Assumptions& assumed = estimate.assumptions;
  const auto member = [&](Real weight, const Posterior& posterior, const Reals& theta, bool everywhere) {
    const Real s2 = Estimate(posterior, assumed).noise.variance;
    return Member{weight, {process_->frame, posterior, s2}, process_->given(theta, everywhere)};
  };
  central_.push_back(member(1, estimate.central, theta_, true));
  Real largest = 0;
  for (const AveragedPoint& point : estimate.learned.points) largest = (std::max)(largest, point.weight);
  for (const AveragedPoint& found : estimate.learned.points) {
    if (found.weight < negligible_share * largest) continue;
    const AveragedPoint point{static_cast<double>(found.weight), in_double(found.scales), in_double(found.theta)};
    WeightedPrior prior = assumed.weighted_prior();
    for (Index k = 0; k < prior.weights.size(); ++k) prior.weights[k] *= point.scales[k];
    const std::optional<Moments> sums = process_->sums(point.theta);
    if (!sums) refuse_singular_noise(where);
    averaged_.push_back(member(point.weight, Posterior(solve(where, *sums, prior)), point.theta, false));
    points_.push_back(point.weight);
    for (const Reals* part : {&point.scales, &point.theta}) points_.insert(points_.end(), part->begin(), part->end());
  }
  kind = process_->kind;
  inputs = process_->column + 1;
  plain = std::move(plain_sums);
  process_->describe(theta_, central_[0].curve.variance, *this);
}

#endif

}  // namespace bayeslin::detail
