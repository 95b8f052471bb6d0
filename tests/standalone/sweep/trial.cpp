// Holds answers and refusals to the promise of docs/accuracy.md.
#include "trial.hpp"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <limits>

#include "learned.hpp"

namespace sweep {
namespace {

constexpr Real wide_error = 1e-29L;
constexpr Real rank_limit = 1e24L;
constexpr Real float_rank_limit = 1e12L;
constexpr Index refined_size = 32;
constexpr Index large_batch = 4096;
constexpr Real clear_signal = 10;  // So many times the resolution of the inputs is not rounding.

bool says(const Answer& answer, const char* words) { return answer.refusal.find(words) != std::string::npos; }

/// The x0 of the promise. Where the fit does not show it, it is that of the rows, unless a prior leaves those powers
/// past the rank limit.
double origin_of(const Problem& p, const Answers& answers) {
  if (answers.origin.values.size() == 0) return 0;
  const double origin = answers.origin.values(0);
  if (p.prior == Prior::none || !answers.coefficients.refusal.empty()) return origin;
  const Real kappa = ask_oracle(p, origin).kappa;
  return kappa > rank_limit && ask_oracle(p, 0).kappa < kappa ? 0 : origin;
}

Problem first_rows(Problem p, Index count) {
  p.x.conservativeResize(count, Eigen::NoChange);  // The oracle reads as many targets and weights.
  return p;
}

/// The three terms that the bounds are made of.
struct Slack {
  Real d = 0;      // The relative error of a variance.
  Real r = 0;      // The error of E.
  Real shift = 0;  // The error of any v'c, in units of sqrt(v'V v).
};

class Trial {
 public:
  Trial(const Problem& problem, const Answers& answers) : asked_(problem), got_(answers) {}

  Verdict run() && {
    verdict_.kappa = t_.kappa;
    if (refused_) {
      judge_refused_fit();
    } else if (p_.undetermined || (p_.dependent && p_.learns() && rounding_share(t_) > 1)) {
      fail("answered from what varies only by rounding");
    } else if (t_.kappa > rank_limit * kappa_doubt() && !rigid_) {
      fail("accepted past the rank limit");
    } else {
      judge_fit();
      if (p_.learns()) judge_scales();
    }
    if (!verdict_.faults.empty()) verdict_.outcome = Outcome::wrong;
    return std::move(verdict_);
  }

 private:
  void fail(const std::string& cause) { verdict_.faults.push_back(cause); }

  void note_share(const char* name, Real share) {
    verdict_.shares[name] = share;
    if (share > 1) fail(std::string(name) + ": the error is 10^" + std::to_string(std::log10(share)) + " bounds");
  }

  /// Whether a result, which may be off by `bound`, is no normal number of the basis's type.
  [[nodiscard]] bool out_of_range(Real value, Real bound = 0) const {
    const Real size = std::abs(value) + bound;
    return size > most_ || (size != 0 && std::abs(value) < least_ + std::min(bound, 1e3L * least_));
  }

  /// The factor by which the library's kappa may be off. It adds the squares of the terms that move a polynomial's
  /// sums or prior to another origin, and each degree can double what that leaves out.
  [[nodiscard]] Real kappa_doubt() const {
    const bool moved = p_.basis == Basis::polynomial && (p_.chunk_ends.size() > 1 || p_.prior != Prior::none);
    return moved ? std::exp2(static_cast<Real>(p_.size)) : 2;
  }

  /// Whether all that the promise allows for some coefficient is below the normal numbers, as it may be for a true 0.
  [[nodiscard]] bool may_underflow() const {
    const Reals bounds = slack().shift * t_.working_inverse_diagonal.cwiseSqrt();
    return (bounds.array() > 0 && (t_.working_coefficients.cwiseAbs() + bounds).array() < least_).any();
  }

  /// About how much of the least determined combination of features could be the rounding of the inputs.
  [[nodiscard]] Real rounding_share(const Truth& t) const {
    Reals norms = p_.resolution() * t.slope_norms;
    for (Index j = 0; j < p_.size && p_.prior != Prior::none; ++j) {
      if (t.centred_norms(j) <= 1e-22L * t.norms(j)) norms(j) = 0;  // An exact constant leaves the prior to decide.
    }
    return std::sqrt(norms.cwiseAbs2().dot(t.working_inverse_diagonal));
  }

  /// Whether the library may find that a coefficient is not determined.
  [[nodiscard]] bool lacks_rank() const {
    const Real limit = p_.float_basis ? float_rank_limit : rank_limit;
    if (t_.kappa > limit / 2) {
      return p_.prior == Prior::none || p_.basis != Basis::polynomial ||
             ask_oracle(p_, 0).kappa > limit / kappa_doubt();
    }
    if (p_.family == Family::online) {
      if (p_.batch > 0 && rounding_share(ask_oracle(first_rows(p_, p_.batch), 0)) * clear_signal > 1) return true;
      // A row must keep 5 digits in plain double, even while the prior alone determines the coefficients.
      return t_.diagonal.head(p_.size).dot(p_.precision.diagonal().cwiseInverse()) > 1e21L * p_.noise_variance;
    }
    return rounding_share(t_) * clear_signal > 1;
  }

  /// Whether real signal is so faint that, under a wide prior, the solver loses the rank or the residuals.
  [[nodiscard]] bool wide_priors_are_past_the_solver() const {
    if (p_.dependent || p_.constant_feature >= 0 || p_.splines() > 0) return false;
    Problem least_squares = asked_;
    least_squares.prior = Prior::none;
    const Truth t = ask_oracle(least_squares, 0);
    return t.kappa > rank_limit / 2 || t.misfit < wide_error * t.total;
  }

  void judge_refused_fit() {
    const Answer& answer = got_.coefficients;
    const auto tiny = [](Real value) { return value != 0 && std::abs(value) < 2e-289L; };
    const auto unusable = [&](Real peak) { return tiny(peak) || peak > 1e307L; };
    const auto any_out = [&](const Reals& v) {
      return std::any_of(v.begin(), v.end(), [&](Real c) { return out_of_range(c); });
    };
    bool justified = std::any_of(t_.feature_peaks.begin(), t_.feature_peaks.end(), unusable);
    verdict_.outcome = Outcome::refused_range;
    if (says(answer, "rescale") || says(answer, "not finite")) {
      justified = justified || t_.kappa > rank_limit || any_out(t_.coefficients) || any_out(t_.working_coefficients) ||
                  may_underflow() ||
                  (p_.basis == Basis::polynomial &&
                   std::any_of(t_.working_coefficients.begin(), t_.working_coefficients.end(), tiny));
    } else if (!justified) {
      verdict_.outcome = Outcome::refused_rank;
      if (says(answer, "from_precision")) {
        justified = p_.prior_condition * p_.epsilon() > 1e-3L;  // A real eigenvalue is near rounding.
      } else if (says(answer, "dwarf the rest in feature")) {
        justified = (t_.removed_norms.array() > std::sqrt(rank_limit) * t_.norms.array()).any();
      } else {
        justified = p_.undetermined || lacks_rank() || (p_.removed > 0 && t_.misfit < 2e-26L * t_.total) ||
                    (p_.learns() && wide_priors_are_past_the_solver());
      }
    }
    if (!justified) fail(answer.refusal);
  }

  /// @param excused whether something else that the result needs is out of range.
  void judge(const char* name, const Answer& answer, const Reals& truth, const Reals& bounds, bool excused = false) {
    if (!answer.refusal.empty()) {
      for (Index i = 0; i < truth.size(); ++i) excused = excused || out_of_range(truth(i), bounds(i));
      if (!excused || !says(answer, "rescale")) fail(answer.refusal);
      verdict_.outcome = Outcome::partly;
      return;
    }
    if (answer.values.size() != truth.size()) return fail(std::string(name) + " have the wrong size");
    Real share = 0;
    for (Index i = 0; i < truth.size(); ++i) {
      const Real part = std::abs(answer.values(i) - truth(i)) / (bounds(i) + u_ * std::abs(truth(i)) + least_);
      share = std::isnan(part) ? std::numeric_limits<Real>::infinity() : std::max(share, part);
    }
    note_share(name, share);
  }

  /// How far the library's features may be from the oracle's, for one row or as the lengths of whole columns.
  [[nodiscard]] Reals feature_errors(const Reals& sizes, const Reals& slopes) const {
    Reals errors = Reals::Zero(p_.size);
    const Index curves = p_.splines() + 2 * p_.harmonics + (p_.basis == Basis::fourier ? 1 : 0);
    errors.head(curves) = u_ * sizes.head(curves);
    if (p_.float_basis && !p_.float_inputs) errors += FLT_EPSILON / 2 * slopes;
    return errors;
  }

  /// How far each column moves if, short of clear signal, the library takes it for 0 or for a constant.
  [[nodiscard]] Reals flattening(const Truth& t) const {
    Reals moves(p_.size);
    for (Index j = 0; j < p_.size; ++j) {
      const Real margin = clear_signal * p_.resolution() * t.slope_norms(j);
      moves(j) = t.norms(j) <= margin ? t.norms(j) : t.centred_norms(j) <= margin ? t.centred_norms(j) : 0;
    }
    return moves;
  }

  /// The errors of the sums and of the solver, and to first order those of the features and of the prior.
  [[nodiscard]] Slack slack() const {
    const Real eta = p_.chunk_ends.empty() ? 1e-11L : 1e-17L;
    const bool moved = p_.basis == Basis::polynomial && p_.chunk_ends.size() > 1;
    const Real epsilon = wide_error * (moved ? std::pow(Real{9}, p_.size - 1) : 1);
    Slack s{epsilon * t_.kappa + eta, epsilon * t_.total + eta * t_.misfit};
    s.shift = std::sqrt(s.d * s.r);
    if (p_.size >= refined_size && p_.chunk_ends.empty()) s.d += 1e-13L;
    if (p_.family == Family::general) return s;

    // Errors in the columns tilt the space that they span, and move the fitted values.
    const Reals roots = t_.working_inverse_diagonal.cwiseSqrt();
    Reals errors = feature_errors(t_.size_norms, t_.slope_norms) + flattening(t_);
    if (p_.batch > 0) errors += flattening(ask_oracle(first_rows(p_, p_.batch), 0));
    // The oracle makes this feature constant too. What is left of sums after a removal may be too coarse to show that
    // it is.
    if (p_.constant_feature >= 0)
      errors(p_.constant_feature) = p_.removed > 0 ? p_.resolution() * t_.norms(p_.constant_feature) : 0;
    if (p_.family == Family::online) errors += u_ * t_.diagonal.head(p_.size).cwiseSqrt();
    const Real tilt = errors.dot(roots);
    const Real move =
        errors.dot(t_.working_coefficients.cwiseAbs()) + (p_.family == Family::online ? u_ * std::sqrt(t_.total) : 0);
    s.d += 2 * tilt;
    s.r += move * (2 * std::sqrt(t_.misfit) + move) + std::pow(tilt, 2) * t_.misfit;
    s.shift += move + tilt * std::sqrt(t_.misfit);

    const Reals prior_roots = (p_.noise_variance * p_.precision.diagonal()).cwiseSqrt();
    const Real width = prior_roots.dot(t_.inverse_diagonal.cwiseSqrt());
    const Real pull = prior_roots.dot(t_.coefficients.cwiseAbs());
    s.d += prior_error_ * width * width;
    s.r += prior_error_ * pull * pull;
    s.shift += prior_error_ * width * pull;

    s.d += scale_error_ * static_cast<Real>(p_.size);
    s.r += scale_error_ * t_.misfit;
    s.shift += scale_error_ * std::sqrt(t_.misfit);
    return s;
  }

  /// The promise. `judge` adds u times the result to each bound.
  void judge_fit() {
    const auto [d, r, shift] = slack();
    if (p_.family != Family::general && d > 0.5L) {
      verdict_.outcome = Outcome::unbounded;
      return;
    }
    const auto one = [](Real value) -> Reals { return Reals::Constant(1, value); };
    const Reals roots = t_.inverse_diagonal.cwiseSqrt();

    // Which of the values of a nearly constant feature the library takes for the constant is its own choice.
    Reals rescaling = Reals::Zero(p_.size);
    if (p_.constant != 0) rescaling(p_.constant_feature) = p_.resolution();

    judge("coefficients", got_.coefficients, t_.coefficients,
          shift * roots + rescaling.cwiseProduct(t_.coefficients.cwiseAbs()));

    const Index queries = t_.means.size();
    Reals mean_bounds(queries);
    Reals rounding(queries);
    bool far_query = false;
    for (Index i = 0; i < queries; ++i) {
      const Reals& reach = t_.reaches[static_cast<std::size_t>(i)];
      const Features query = features_of(p_, p_.queries.row(i), origin_);
      Reals errors = u_ * reach + feature_errors(query.sizes, query.slopes) + rescaling.cwiseProduct(query.sizes);
      if (p_.family == Family::online) errors += u_ * query.values.cwiseAbs();
      mean_bounds(i) = shift * std::sqrt(t_.leverages(i)) + errors.dot(t_.working_coefficients.cwiseAbs()) +
                       u_ * std::sqrt(Real(p_.size)) * std::abs(t_.means(i));
      const Real root_error = errors.dot(t_.working_inverse_diagonal.cwiseSqrt());
      rounding(i) = root_error * std::sqrt(t_.leverages(i));
      if (p_.family != Family::general) rounding(i) = 2 * rounding(i) + root_error * root_error;
      far_query = far_query || reach.maxCoeff() > most_;
    }
    judge("predictive means", got_.means, t_.means, mean_bounds, far_query);

    Real s2 = p_.noise_variance;
    Real s2_bound = 0;
    if (p_.prior == Prior::none) {
      judge("residual sum", got_.residual_sum, one(t_.misfit), one(r));
      const Real dof = t_.count - static_cast<Real>(p_.size);
      if (dof == 0) {
        if (!says(got_.standard_errors, "no degrees of freedom")) fail("an interpolation has standard errors");
        return;
      }
      s2 = t_.misfit / dof;
      s2_bound = r / dof;
      if (p_.family == Family::general && p_.basis != Basis::polynomial && p_.x.rows() < large_batch)
        judge_beside_qr(std::sqrt(s2) * roots);
    } else if (p_.family != Family::online) {
      const Real terms = t_.count + static_cast<Real>(p_.size) + t_.log_weight_size;
      const Real determinant = prior_error_ * p_.prior_condition * static_cast<Real>(p_.size);
      judge("log evidence", got_.log_evidence, one(t_.log_evidence), one(d + r / s2 + u_ * terms + determinant));
    }

    const Real slack = d * s2 + s2_bound;
    const Reals variances = s2 * t_.leverages;
    const Reals bounds = slack * t_.leverages + s2 * rounding;
    judge("predictive variances", got_.variances, variances.replicate(2, 1), bounds.replicate(2, 1),
          far_query || out_of_range(s2, s2_bound));
    if (p_.family == Family::online || pruned_) return;
    const Real root_slack = std::sqrt(slack) * std::min(Real{1}, std::sqrt(slack / s2));
    judge("standard errors", got_.standard_errors, std::sqrt(s2) * roots,
          root_slack * roots + std::sqrt(s2) * rescaling.cwiseProduct(roots));
  }

  /// Short of a large batch, least squares has 13 digits beside the larger of a coefficient and its standard error, or
  /// else at most one fewer than Householder's QR.
  void judge_beside_qr(const Reals& standard_errors) {
    RealMatrix rows(p_.x.rows(), p_.size + 1);
    for (Index i = 0; i < rows.rows(); ++i) {
      const Real weight = p_.weights.size() > 0 ? p_.weights(i) : 1;
      rows.row(i) << features_of(p_, p_.x.row(i), 0).values.transpose(), p_.y(i);
      rows.row(i) *= std::sqrt(weight);
      if (weight == 0) rows.row(i).setZero();
    }
    // Powers of two keep QR in range, and change none of its digits.
    const Reals units = rows.cwiseAbs().colwise().maxCoeff().unaryExpr(
        [](Real peak) { return peak > 0 ? std::ldexp(Real{1}, std::ilogb(peak)) : 1; });
    const Eigen::MatrixXd scaled = (rows * units.cwiseInverse().asDiagonal()).cast<double>();
    const Eigen::VectorXd by_qr = scaled.leftCols(p_.size).householderQr().solve(scaled.col(p_.size));
    const auto error_of = [&](const Reals& found) {
      const Reals sizes = t_.coefficients.cwiseAbs().cwiseMax(standard_errors).array() + least_ / u_;
      return (found - t_.coefficients).cwiseQuotient(sizes).cwiseAbs().maxCoeff();
    };
    const Real theirs = error_of(units(p_.size) * by_qr.cast<Real>().cwiseQuotient(units.head(p_.size)));
    note_share("coefficients beside QR",
               error_of(got_.coefficients.values.cast<Real>()) / std::max(1e-13L, 10 * theirs));
  }

  void judge_scales() {
    // A search that says it did not converge must still be at the top, unless that is out of its reach. Dependent
    // features can share their work in many ways, so the evidence has a ridge with no one summit.
    if (!got_.converged) verdict_.outcome = Outcome::partly;
    if (!got_.converged && (p_.dependent || wide_priors_are_past_the_solver())) return;
    note_share("evidence gained nearby", best_gain_nearby(asked_, got_) / 1e-8L);
  }

  const Problem& asked_;
  const Answers& got_;
  bool refused_ = !got_.coefficients.refusal.empty();
  Problem p_ = asked_.learns() && !refused_ ? at_learned_scales(asked_, got_) : asked_;
  double origin_ = origin_of(p_, got_);
  Truth t_ = ask_oracle(p_, origin_);
  Real u_ = p_.float_basis ? 5e-7L : 1e-15L;
  Real least_ = p_.float_basis ? FLT_MIN : DBL_MIN;
  Real most_ = p_.float_basis ? FLT_MAX : DBL_MAX;
  bool pruned_ = (got_.prior_variances.array() == 0).any();
  bool rigid_ = pruned_ && p_.prior == Prior::differences;  // The oracle's prior is then narrower than the library's.
  // Scaling a constant feature is the same as scaling its row and column of Q.
  Real prior_error_ = p_.prior_error + (p_.constant != 0 ? 2 * p_.resolution() : 0);
  // Learned scales come back rounded, and the library solves under a narrow prior for one of variance 0.
  Real scale_error_ = !p_.learns() ? 0 : rigid_ ? 1e-9L : u_;
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Problem& problem, const Answers& answers) { return Trial(problem, answers).run(); }

}  // namespace sweep
