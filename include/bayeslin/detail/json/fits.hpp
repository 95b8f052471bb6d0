// The saved form of a fit: its basis, sums, prior and noise. Loading solves again, in O(D^3).
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "bayeslin/detail/json/statistics.hpp"
#include "bayeslin/regression/bayesian.hpp"
#include "bayeslin/regression/conjugate.hpp"
#include "bayeslin/regression/evidence.hpp"
#include "bayeslin/regression/map.hpp"
#include "bayeslin/regression/mle.hpp"

namespace bayeslin::detail::json {

inline Json write_penalty(const Penalty& penalty) {
  const auto write_rows = [](const List<Reals>& rows) {
    return array_of(rows.size(), [&](Index i) { return numbers(rows[i]); });
  };
  Json content{{"first", penalty.first}, {"size", penalty.size}};
  if (!penalty.mean.empty()) content["mean"] = numbers(penalty.mean);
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
  if (field.has("precisions")) {
    penalty.precisions = field["precisions"].numbers(penalty.size, Range::not_negative);
  } else {
    penalty.rows = field["root"].rows(field["root"].size(penalty.size), penalty.size);
    penalty.flat = field["flat"].rows(penalty.size - penalty.rows.size(), penalty.size);
    penalty.log_det = field["log_determinant"].number();
  }
  return penalty;
}

inline Json write_prior(const PriorMoments& prior) {
  return array_of(prior.parts.size(), [&](Index k) { return write_penalty(prior.parts[k]); });
}

inline std::shared_ptr<const PriorMoments> read_prior(const Field& field, const std::shared_ptr<const Layout>& layout,
                                                      const List<double>& origins = {}) {
  List<Penalty> parts;
  for (Index k = 0, begin = 0; k < field.size(); ++k) {
    parts.push_back(read_penalty(field.at(k), begin, layout->size));
    begin = parts.back().first + parts.back().size;
  }
  return std::make_shared<const PriorMoments>(loading, std::move(parts), layout, origins);
}

/// The statistics of a fit, which must be those of a basis with this layout.
inline Moments read_data(const Field& field, Layout layout, bool single_precision) {
  Moments data = read_moments(field, single_precision);
  if (data.targets() != 1) field.refuse({"have no targets"});
  const Layout& saved = *data.layout;
  if (saved.size != layout.size || saved.origins != layout.origins || saved.chains != layout.chains) {
    field.refuse({"were made with another basis"});
  }
  data.layout = std::make_shared<const Layout>(std::move(layout));
  return data;
}

template <class Fit>
Json write_fit(const Fit& fit) {
  const auto& state = Access::state(fit);
  return {{"basis", json::write(state.predictor.basis)},
          {"statistics", write_moments(state.solved.data())},
          {"coefficients", numbers(state.coefficients)}};
}

template <class Fit>
Json write_fit_with_prior(const Fit& fit) {
  Json content = write_fit(fit);
  const PriorMoments& prior = *Access::assumptions(fit).prior;
  if (prior.moments.origins == List<double>(prior.moments.origins.size())) {
    content["prior"] = write_prior(prior);
  } else {  // Under a name of its own, so that a release that knows nothing of origins refuses the file.
    content["centred_prior"] = {{"origins", numbers(prior.moments.origins)}, {"blocks", write_prior(prior)}};
  }
  return content;
}

/// What every fit is made from.
template <class Basis>
struct SavedFit {
  Field field;
  Basis basis;
  Moments data;

  explicit SavedFit(const Field& saved)
      : field(saved),
        basis(json::read<Basis>(saved["basis"])),
        data(read_data(saved["statistics"], layout_of(basis), std::is_same_v<typename Basis::Scalar, float>)) {}

  [[nodiscard]] Assumptions assumptions(Real noise_variance) const {
    if (!field.has("centred_prior")) return {read_prior(field["prior"], data.layout), noise_variance};
    const Field prior = field["centred_prior"];
    return {read_prior(prior["blocks"], data.layout, prior["origins"].numbers<double>(data.origins.size())),
            noise_variance};
  }
  [[nodiscard]] Real noise_variance() const { return field["noise_variance"].number(Range::positive); }

  /// `more` goes to the constructor.
  template <class Fit, class... More>
  [[nodiscard]] Fit fit(Solution solution, const More&... more) const {
    return Access::make<Fit>(Where(loading), basis, Solved{std::make_shared<const Solution>(std::move(solution))},
                             more...);
  }
};

template <class Basis>
struct Format<MleFit<Basis>> {
  static constexpr const char* name = "MleFit";
  static Json write(const MleFit<Basis>& fit) { return write_fit(fit); }
  static MleFit<Basis> read(const Field& field) {
    const SavedFit<Basis> saved(field);
    return saved.template fit<MleFit<Basis>>(solve(loading, saved.data, {}));
  }
};

/// A ridge fit has no noise variance, and its prior is the penalty itself.
template <class Basis>
struct Format<MapFit<Basis>> {
  static constexpr const char* name = "MapFit";
  static Json write(const MapFit<Basis>& fit) {
    Json content = write_fit_with_prior(fit);
    const Real noise_variance = Access::state(fit).noise.variance;
    if (noise_variance > 0) content["noise_variance"] = number(noise_variance);
    return content;
  }
  static MapFit<Basis> read(const Field& field) {
    const SavedFit<Basis> saved(field);
    const bool noise_known = field.has("noise_variance");
    const Assumptions assumptions = saved.assumptions(noise_known ? saved.noise_variance() : 1);
    return saved.template fit<MapFit<Basis>>(assumptions.solve(loading, saved.data), assumptions, noise_known);
  }
};

template <class Basis>
struct Format<BayesianFit<Basis>> {
  static constexpr const char* name = "BayesianFit";
  static Json write(const BayesianFit<Basis>& fit) {
    Json content = write_fit_with_prior(fit);
    content["noise_variance"] = number(Access::assumptions(fit).noise_variance);
    return content;
  }
  static BayesianFit<Basis> read(const Field& field) {
    const SavedFit<Basis> saved(field);
    const Assumptions assumptions = saved.assumptions(saved.noise_variance());
    return saved.template fit<BayesianFit<Basis>>(assumptions.solve(loading, saved.data), assumptions);
  }
};

/// The prior and the noise are those that were learned, so the search is not repeated.
template <class Basis>
struct Format<EvidenceFit<Basis>> {
  static constexpr const char* name = "EvidenceFit";
  static Json write(const EvidenceFit<Basis>& fit) {
    List<Index> pruned;
    for (Index j = 0; j < fit.coefficients().size(); ++j) {
      if (fit.coefficients()(j) == 0) pruned.push_back(j);
    }
    Json content = Format<BayesianFit<Basis>>::write(fit);
    content["prior_variances"] = numbers(Access::learned_variances(fit));
    content["pruned"] = integers(pruned);
    content["effective_parameters"] = number(fit.effective_parameters());
    content["converged"] = fit.converged();
    return content;
  }
  static EvidenceFit<Basis> read(const Field& field) {
    const SavedFit<Basis> saved(field);
    const Assumptions assumptions = saved.assumptions(saved.noise_variance());
    Tuning tuning;
    tuning.prior_variances = field["prior_variances"].numbers(field["prior_variances"].size(), Range::any);
    for (const Real variance : tuning.prior_variances) {
      if (is_nan(variance) || variance < 0) refuse_value(loading, {"prior_variances holds ", variance});
    }
    tuning.pruned = field["pruned"].integers(0, saved.data.features() - 1);
    tuning.effective_parameters = field["effective_parameters"].number();
    tuning.converged = field["converged"].boolean();
    return saved.template fit<EvidenceFit<Basis>>(assumptions.solve(loading, saved.data), assumptions, tuning);
  }
};

template <class Basis>
struct Format<ConjugateFit<Basis>> {
  static constexpr const char* name = "ConjugateFit";
  static Json write(const ConjugateFit<Basis>& fit) {
    const NoisePrior& noise = Access::noise_prior(fit);
    Json content = write_fit_with_prior(fit);
    content["noise_prior"] = {{"shape", number(noise.shape)}, {"scale", number(noise.scale)}};
    return content;
  }
  static ConjugateFit<Basis> read(const Field& field) {
    const SavedFit<Basis> saved(field);
    const Assumptions assumptions = saved.assumptions(1);
    const NoisePrior noise{field["noise_prior"]["shape"].number(Range::not_negative),
                           field["noise_prior"]["scale"].number(Range::not_negative)};
    if ((noise.shape == 0) != (noise.scale == 0)) {
      refuse_value(loading, {"the shape and scale of noise_prior must be both positive, or both 0"});
    }
    return saved.template fit<ConjugateFit<Basis>>(assumptions.solve(loading, saved.data), assumptions, noise);
  }
};

}  // namespace bayeslin::detail::json
