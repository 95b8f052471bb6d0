// The saved form of a fit: its basis, sums, prior and noise. Loading solves again, in O(D^3).
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/json/noise.hpp"
#include "bayeslin/detail/json/statistics.hpp"
#include "bayeslin/inference/constraints.hpp"
#include "bayeslin/regression/bayesian.hpp"
#include "bayeslin/regression/conjugate.hpp"
#include "bayeslin/regression/evidence.hpp"
#include "bayeslin/regression/map.hpp"
#include "bayeslin/regression/mle.hpp"
#include "bayeslin/regression/regression.hpp"

namespace bayeslin::detail::json {

inline constexpr std::array<const char*, 3> measure_names{"none", "standardized", "natural"};

inline Json write_penalty(const Penalty& penalty) {
  const auto write_rows = [](const List<Reals>& rows) {
    return array_of(rows.size(), [&](Index i) { return numbers(rows[i]); });
  };
  Json content{{"first", penalty.first}, {"size", penalty.size}};
  if (!penalty.mean.empty()) content["mean"] = numbers(penalty.mean);
  if (!penalty.held.empty()) content["held"] = integers(penalty.held);
  if (penalty.measure != Penalty::Measure::none)
    content["measure"] = measure_names.at(static_cast<std::size_t>(penalty.measure));
  if (penalty.shared) content["shared"] = true;
  if (!penalty.precisions.empty()) {
    content["precisions"] = numbers(penalty.precisions);
  } else {
    content["root"] = write_rows(penalty.rows);
    content["flat"] = write_rows(penalty.flat);
    content["log_determinant"] = number(penalty.log_det);
  }
  return content;
}

/// On some of the features from `begin` to before `end`.
inline Penalty read_penalty(const Field& field, Index begin, Index end) {
  Penalty penalty;
  penalty.first = field["first"].integer(begin, end);
  penalty.size = field["size"].integer(0, end - penalty.first);
  if (field.has("mean")) penalty.mean = field["mean"].numbers(penalty.size);
  if (field.has("measure")) penalty.measure = static_cast<Penalty::Measure>(field["measure"].choice(measure_names));
  if (field.has("precisions")) {
    penalty.precisions = field["precisions"].numbers(penalty.size, Range::not_negative);
  } else {
    penalty.rows = field["root"].rows(field["root"].size(penalty.size), penalty.size);
    penalty.shared = field.has("shared") && field["shared"].boolean();
    const Index nullity = penalty.size - penalty.rows.size();
    penalty.flat = field["flat"].rows(penalty.shared ? field["flat"].size(nullity) : nullity, penalty.size);
    penalty.log_det = field["log_determinant"].number();
  }
  if (field.has("held")) {
    Penalty all = penalty;
    all.hold_all();
    penalty.held = field["held"].integers(0, penalty.size - 1);
    if (!std::is_sorted(penalty.held.begin(), penalty.held.end()) ||
        !std::includes(all.held.begin(), all.held.end(), penalty.held.begin(), penalty.held.end()))
      field["held"].refuse({"must list rows of the prior, in order"});
  }
  return penalty;
}

/// The prior of a saved fit of these sums.
inline std::shared_ptr<const Penalties> read_prior(const Field& fit, const Moments& data) {
  const bool centred = fit.has("centred_prior");  // As version 1 has it.
  const Field field = centred ? fit["centred_prior"]["blocks"] : fit["prior"];
  // Files from before `held` list the coefficients that are 0, and give their blocks a variance of 0.
  const List<Index> pruned = fit.has("pruned") ? fit["pruned"].integers(0, data.features() - 1) : List<Index>();
  List<Penalty> blocks;
  for (Index k = 0, begin = 0; k < field.size(); ++k) {
    const bool again = k > 0 && blocks.back().shared && field.at(k)["first"].integer() == blocks.back().first;
    Penalty block = read_penalty(field.at(k), again ? blocks.back().first : begin, data.features());
    if (again && (!block.shared || block.size != blocks.back().size))
      field.at(k).refuse({"overlaps the block before it"});
    for (Index j = 0; !centred && !field.at(k).has("held") && j < block.precisions.size(); ++j) {
      if (block.precisions[j] == 0 || std::count(pruned.begin(), pruned.end(), block.first + j) == 0) continue;
      const Field variances = fit["prior_variances"];
      const Index place = variances.size() == field.size() ? k : block.first + j;
      if (place < variances.size() && variances.at(place).number(Range::any) == 0) block.held.push_back(j);
    }
    begin = block.first + block.size;
    blocks.push_back(std::move(block));
  }
  List<double> origins;
  if (centred || fit.has("prior_origins")) {
    const Field given = centred ? fit["centred_prior"]["origins"] : fit["prior_origins"];
    const bool interacts = !is_version_1(fit) && given.size() > data.layout->origins;
    origins = interacts ? given.numbers<double>(data.layout->interactions.centres.size())
                        : read_origins(fit, given, *data.layout);
  }
  return std::make_shared<const Penalties>(loading, std::move(blocks), std::move(origins));
}

/// The statistics of a fit, which must be those of a basis with this layout.
inline Moments read_data(const Field& field, Layout layout, bool single_precision) {
  Moments data = read_moments(field, single_precision);
  if (data.targets() != 1) field.refuse({"have no targets"});
  const Layout& saved = *data.layout;
  std::optional<List<double>> origins = layout.origins_from(saved, data.origins);
  if (saved.size != layout.size || !origins || saved.first_difference(layout) >= 0)
    field.refuse({"were made with another basis"});
  data.origins = std::move(*origins);
  data.layout = std::make_shared<const Layout>(std::move(layout));
  return data;
}

/// The sums of a fit and what it assumed.
inline Json write_estimate(const Estimate& estimate) {
  const Assumptions& assumed = estimate.assumptions;
  Json content{{"statistics", write_moments(estimate.posterior.own_sums())}};
  if (assumed.prior == nullptr) return content;
  content["prior"] =
      array_of(assumed.prior->blocks().size(), [&](Index k) { return write_penalty(assumed.prior->blocks()[k]); });
  if (!assumed.prior->centres().empty()) content["prior_origins"] = numbers(assumed.prior->centres());
  if (assumed.noise == Assumptions::NoiseIs::known) content["noise_variance"] = number(assumed.weight);
  if (assumed.noise == Assumptions::NoiseIs::known && !assumed.is_tuned) content["noise_given"] = true;
  if (assumed.noise == Assumptions::NoiseIs::integrated)
    content["noise_prior"] = {{"shape", number(assumed.shape)}, {"scale", number(assumed.scale)}};
  return content;
}

/// For readers that cannot solve the sums. It adds nothing if the noise is unknown, or the covariance would be large.
inline void write_errors(const Estimate& estimate, Json& content) {
  constexpr Index most = 64;
  if (estimate.posterior.size() > most || estimate.noise.dof <= 0 ||
      estimate.assumptions.noise == Assumptions::NoiseIs::unstated)
    return;
  const auto shortened = [](Real value) {
    return number(std::isnormal(static_cast<double>(value)) ? Real{static_cast<double>(value)} : value);
  };
  const List<Scatter<Real>> own = estimate.learned_noise ? coefficient_scatters(estimate) : List<Scatter<Real>>();
  List<Reals> root;
  for_each_root_row(own.empty() ? estimate.posterior : estimate.central, estimate.noise.variance, own,
                    [&](Index /*j*/, const Reals& row) { root.push_back(row); });
  const Index size = root.size();
  content["standard_errors"] = array_of(size, [&](Index j) { return shortened(std::sqrt(inner(root[j], root[j]))); });
  content["degrees_of_freedom"] =
      array_of(size, [&](Index j) { return shortened(own.empty() ? estimate.noise.dof : own[j].dof); });
  content["covariance"] = array_of(
      size, [&](Index i) { return array_of(size, [&](Index j) { return shortened(inner(root[i], root[j])); }); });
}

/// A mean and a root that the sums alone do not give.
inline Json write_posterior(const Posterior& posterior) {
  const auto words = [&](WidePointer<const double> column, Index count) {
    return Json{{"high", numbers(column.hi, count)}, {"low", numbers(column.lo(), count)}};
  };
  return {{"mean", words(posterior.working_mean(), posterior.size())},
          {"root", array_of(posterior.size(), [&](Index k) { return words(posterior.working_root(k), k + 1); })}};
}

/// Puts those in place of the ones in `solution`.
inline Posterior read_posterior(const Field& field, Solution solution) {
  const auto read_words = [](const Field& column, Index count, const auto& set) {
    const List<double> high = column["high"].numbers<double>(count);
    const List<double> low = column["low"].numbers<double>(count);
    for (Index j = 0; j < count; ++j) set(j, widen(high[j], low[j]));
  };
  const Index size = solution.size();
  read_words(field["mean"], size, [&](Index j, DoubleDouble value) { solution.means.set(j, 0, value); });
  for (Index k = 0; k < size; ++k)
    read_words(field["root"].sized(size).at(k), k + 1, [&](Index j, DoubleDouble u) { solution.set_root(j, k, u); });
  return Posterior(std::move(solution));
}

// Each of these gives the `name` of a kind of fit, and reads and writes its `Estimate`.

struct SavedMle {
  static constexpr const char* name = "MleFit";
  static Json write(const Estimate& estimate) { return write_estimate(estimate); }
  static Estimate read(const Field& /*field*/, const Moments& data) { return Assumptions().estimate(loading, data); }
};

struct SavedBayesian : SavedMle {
  static constexpr const char* name = "BayesianFit";
  static Estimate read(const Field& field, const Moments& data) {
    const Real variance = field["noise_variance"].number(Range::positive);
    Assumptions assumed{read_prior(field, data), Assumptions::NoiseIs::known, variance};
    // Before version 3, only the type says whether the noise could have been learned.
    const std::string type = field["type"].text();
    assumed.is_tuned =
        !field.has("noise_given") && (field["version"].integer() >= 3 || (type != name && type != "MapFit"));
    return assumed.estimate(loading, data);
  }
};

/// A ridge fit has no noise variance, and its prior is the penalty itself.
struct SavedMap : SavedMle {
  static constexpr const char* name = "MapFit";
  static Estimate read(const Field& field, const Moments& data) {
    if (field.has("noise_variance")) return SavedBayesian::read(field, data);
    return Assumptions{read_prior(field, data), Assumptions::NoiseIs::unstated}.estimate(loading, data);
  }
};

struct SavedConjugate : SavedMle {
  static constexpr const char* name = "ConjugateFit";
  static Estimate read(const Field& field, const Moments& data) {
    const Real shape = field["noise_prior"]["shape"].number(Range::not_negative);
    const Real scale = field["noise_prior"]["scale"].number(Range::not_negative);
    if ((shape == 0) != (scale == 0))
      refuse_value(loading, {"the shape and scale of noise_prior must be both positive, or both 0"});
    return Assumptions{read_prior(field, data), Assumptions::NoiseIs::integrated, 1, shape, scale}.estimate(loading,
                                                                                                            data);
  }
};

/// The prior and the noise are those that were learned, so the search is not repeated.
struct SavedEvidence {
  static constexpr const char* name = "EvidenceFit";

  static Json write(const Estimate& estimate) {
    List<Index> pruned;
    for (Index j = 0; j < estimate.posterior.size(); ++j) {
      if (estimate.posterior.is_held(j)) pruned.push_back(j);
    }
    Json content = write_estimate(estimate);
    content["prior_variances"] = numbers(estimate.learned.variances);
    content["pruned"] = integers(pruned);
    content["effective_parameters"] = number(estimate.learned.effective_parameters);
    content["converged"] = estimate.learned.converged;
    return content;
  }

  static Estimate read(const Field& field, const Moments& data) {
    Estimate estimate = SavedBayesian::read(field, data);
    estimate.learned = {field["prior_variances"].numbers(field["prior_variances"].size(), Range::any),
                        field["effective_parameters"].number(), field["converged"].boolean()};
    for (const Real variance : estimate.learned.variances) {
      if (is_nan(variance) || variance < 0) refuse_value(loading, {"prior_variances holds ", variance});
    }
    return estimate;
  }
};

/// The prior is at its most probable scales. The average over the scales is saved as it stands.
struct SavedRegression {
  static constexpr const char* name = "RegressionFit";

  static Json write(const Estimate& estimate) {
    Json content = write_estimate(estimate);
    content["effective_parameters"] = number(estimate.learned.effective_parameters);
    content["block_parameters"] = numbers(estimate.learned.by_block);
    content["converged"] = estimate.learned.converged;
    if (!estimate.learned.log_evidence) return content;
    content["average"] = write_posterior(estimate.posterior);
    content["average"]["noise_variance"] = number(estimate.noise.variance);
    content["average"]["log_evidence"] = number(*estimate.learned.log_evidence);
    return content;
  }

  static Estimate read(const Field& field, const Moments& data) {
    Assumptions assumed{read_prior(field, data)};
    if (field.has("noise_variance"))
      assumed = {assumed.prior, Assumptions::NoiseIs::known, field["noise_variance"].number(Range::positive)};
    Solution solution = solve(loading, data, assumed.weighted_prior());
    Estimate estimate{Posterior(Solution(solution)), assumed};
    estimate.learned = {{},
                        field["effective_parameters"].number(),
                        field["converged"].boolean(),
                        field["block_parameters"].numbers(assumed.prior->blocks().size())};
    if (!field.has("average")) return estimate;
    const Field average = field["average"];
    estimate.posterior = read_posterior(average, std::move(solution));
    estimate.noise.variance = average["noise_variance"].number(Range::positive);
    estimate.learned.log_evidence = average["log_evidence"].number();
    return estimate;
  }
};

/// The constraints are not kept, but only the posterior that they left.
struct SavedConstrained {
  static constexpr const char* name = "ConstrainedFit";

  static Json write(const Estimate& estimate) {
    Json content = write_estimate(estimate);
    List<Index> zeros;
    const WideMatrix mean = estimate.posterior.mean();
    for (Index j = 0; j < mean.rows(); ++j) {
      if (estimate.posterior.is_held(j) && mean(j).hi.v == 0) zeros.push_back(j);
    }
    content["posterior"] = write_posterior(estimate.posterior);
    content["posterior"].update({{"constraints", estimate.assumptions.constraints},
                                 {"zeros", integers(zeros)},
                                 {"misfit", number(estimate.posterior.misfit())},
                                 {"noise_variance", number(estimate.noise.variance)}});
    return content;
  }

  static Estimate read(const Field& field, const Moments& data) {
    const Field saved = field["posterior"];
    const bool has_prior = field.has("prior") || field.has("centred_prior");
    const Estimate free = field.has("noise_prior") ? SavedConjugate::read(field, data)
                          : has_prior              ? SavedMap::read(field, data)
                                                   : SavedMle::read(field, data);
    Solution solution = free.posterior.own_solution();
    solution.misfits[0] = saved["misfit"].number(Range::not_negative);
    solution.zeros = saved["zeros"].integers(0, data.features() - 1);
    solution.zeros_origins = data.no_origins();
    Assumptions assumed = free.assumptions;
    assumed.constraints = saved["constraints"].integer(0, field.has("noise") ? 1'000'000 : data.features());
    Estimate estimate(read_posterior(saved, std::move(solution)), assumed);
    estimate.noise.variance = saved["noise_variance"].number(Range::not_negative);
    return estimate;
  }
};

struct SavedBounded : SavedConstrained {
  static constexpr const char* name = "BoundedFit";
};

template <template <class> class Fit, class Basis, class Saved>
struct FitFormat {
  static constexpr const char* name = Saved::name;

  static Json write(const Fit<Basis>& fit) {
    Json content = Saved::write(Access::state(fit).estimate());
    content["basis"] = json::write(Access::state(fit).basis);
    if constexpr (std::is_base_of_v<UncertainFit<Basis>, Fit<Basis>>)
      write_errors(Access::state(fit).estimate(), content);
    // A fit on the stack may differ in its last digits from what a loaded one solves for.
    const auto& state = Access::state(fit);
    using Scalar = typename Basis::Scalar;
    content["coefficients"] = numbers(state.on_stack.plain ? rounded_column<Scalar, Basis::SizeAtCompileTime>(
                                                                 "to_json", state.estimate().posterior.mean())
                                                           : fit.coefficients());
    return content;
  }

  static Fit<Basis> read(const Field& field) {
    const auto basis = json::read<Basis>(field["basis"]);
    const Moments data =
        read_data(field["statistics"], layout_of(basis), std::is_same_v<typename Basis::Scalar, float>);
    return Access::make<Fit<Basis>>(Where(loading), basis, Saved::read(field, data));
  }
};

/// A fit that may have a noise model. Its sums are then whitened, and version 1 has them under another name.
template <template <class> class Fit, class Basis, class Saved>
struct NoisyFitFormat : FitFormat<Fit, Basis, Saved> {
  using Scalar = typename Basis::Scalar;

  static Json write(const Fit<Basis>& fit) {
    Json content = FitFormat<Fit, Basis, Saved>::write(fit);
    if (!Access::state(fit).estimate().learned_noise) return content;
    content["noise"] = write_noise<Scalar>(Access::state(fit).estimate());
    return content;
  }

  static Fit<Basis> read(const Field& field) {
    if (!field.has("noise")) return FitFormat<Fit, Basis, Saved>::read(field);
    const auto basis = json::read<Basis>(field["basis"]);
    const auto sums = [&](const Field& saved) {
      return read_data(saved, layout_of(basis), std::is_same_v<Scalar, float>);
    };
    Estimate estimate = Saved::read(field, sums(field[is_version_1(field) ? "whitened_statistics" : "statistics"]));
    read_noise<Scalar>(field, sums(field["noise"]["statistics"]), estimate);
    return Access::make<Fit<Basis>>(Where(loading), basis, std::move(estimate));
  }
};

template <class Basis>
struct Format<MleFit<Basis>> : FitFormat<MleFit, Basis, SavedMle> {};
template <class Basis>
struct Format<ConstrainedFit<Basis>> : NoisyFitFormat<ConstrainedFit, Basis, SavedConstrained> {};
template <class Basis>
struct Format<BoundedFit<Basis>> : NoisyFitFormat<BoundedFit, Basis, SavedBounded> {};
template <class Basis>
struct Format<MapFit<Basis>> : FitFormat<MapFit, Basis, SavedMap> {};
template <class Basis>
struct Format<BayesianFit<Basis>> : FitFormat<BayesianFit, Basis, SavedBayesian> {
  static Json write(const BayesianFit<Basis>& fit) {
    Access::state(fit).estimate().require_white_noise("to_json", "save it as the EvidenceFit that it was");
    return FitFormat<BayesianFit, Basis, SavedBayesian>::write(fit);
  }
};
template <class Basis>
struct Format<ConjugateFit<Basis>> : FitFormat<ConjugateFit, Basis, SavedConjugate> {};
template <class Basis>
struct Format<EvidenceFit<Basis>> : NoisyFitFormat<EvidenceFit, Basis, SavedEvidence> {};
template <class Basis>
struct Format<RegressionFit<Basis>> : NoisyFitFormat<RegressionFit, Basis, SavedRegression> {};

}  // namespace bayeslin::detail::json
