// A fit as a table for people to read.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "bayeslin/detail/special/standard_f.hpp"
#include "bayeslin/regression/conjugate.hpp"
#include "bayeslin/regression/evidence.hpp"
#include "bayeslin/regression/map.hpp"
#include "bayeslin/regression/mle.hpp"
#include "bayeslin/regression/regression.hpp"

namespace bayeslin {
namespace detail {

/// As `figure`, but with all the digits of a whole number under a million, where those would need an exponent.
inline std::string rough_figure(Real value, int digits) {
  const Real size = std::abs(value);
  return size >= std::pow(10.0L, digits) - 0.5L && size < 999'999 ? figure(std::round(value)) : figure(value, digits);
}

/// The name of a parameter of a noise, with each of x0, x1, ... as `inputs` has it, if it does.
inline std::string with_input_names(const std::string& name, const std::vector<std::string>& inputs) {
  std::string result;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::size_t digits =
        name[at] == 'x' ? (std::min)(name.find_first_not_of("0123456789", at + 1), name.size()) - at - 1 : 0;
    const std::size_t k = digits > 0 ? std::stoul(name.substr(at + 1, digits)) : inputs.size();
    result += k < inputs.size() ? inputs[k] : name.substr(at, 1);
    if (k < inputs.size()) at += digits;
  }
  return result;
}

/// Columns of text with a row for each feature, and lines to go under them.
class Report {
 public:
  explicit Report(const Names& features) : names_(features), lines_(1), hidden_(names_.size() + 1) {
    lines_.append(features.begin(), features.end());
    std::size_t widest = 0;
    for (const std::string& line : lines_) widest = (std::max)(widest, width(line));
    for (std::string& line : lines_) line.append(widest - width(line), ' ');
  }

  /// Adds a column, aligned on the right, whose entry for feature j is `cell(j)`.
  template <class Cell>
  void add_column(const char* heading, const Cell& cell) {
    List<std::string> cells(1, heading);
    std::size_t widest = cells[0].size();
    for (Index j = 0; j + 1 < lines_.size(); ++j) {
      cells.push_back(cell(j));
      widest = (std::max)(widest, cells.back().size());
    }
    for (Index i = 0; i < lines_.size(); ++i) lines_[i].append(2 + widest - cells[i].size(), ' ').append(cells[i]);
  }

  template <class Values>
  void add_numbers(const char* heading, const Values& values) {
    add_column(heading, [&](Index j) { return shown(j, values(j)); });
  }

  /// A figure of feature j.
  [[nodiscard]] std::string shown(Index j, Real value) const {
    return figure(!zeros.empty() && zeros[j] != 0 ? 0 : value);
  }

  std::vector<std::string> inputs;  // Their names, if they were given.
  List<char> zeros;                 // The features whose figures are shown as 0; empty for none.

  /// Leaves out the row of feature j.
  void hide(Index j) { hidden_[j + 1] = 1; }

  [[nodiscard]] const std::string& name(Index j) const { return names_[j]; }

  void add_note(Pieces pieces) { notes_ += join(pieces) + '\n'; }

  [[nodiscard]] std::string text() const {
    std::string text;
    if (std::count(hidden_.begin(), hidden_.end(), 1) == names_.size()) return notes_;
    for (Index i = 0; i < lines_.size(); ++i) {
      if (hidden_[i] == 0) text += lines_[i].substr(0, lines_[i].find_last_not_of(' ') + 1) + '\n';
    }
    return text + '\n' + notes_;
  }

 private:
  /// The number of characters in UTF-8 text.
  static std::size_t width(const std::string& text) {
    const auto starts_one = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_one));
  }

  List<std::string> names_;
  List<std::string> lines_;
  List<char> hidden_;
  std::string notes_;
};

inline std::string p_value(Real p) { return p < 1e-300L ? "<1e-300" : figure(p, 3); }

inline const char* stars(Real p) {
  if (p < 0.01L) return p < 0.001L ? "***" : "** ";
  if (p < 0.1L) return p < 0.05L ? "*  " : ".  ";
  return "   ";
}

/// R-squared, and the F test against a constant, or against 0 if the features span none.
inline void describe_explained(const Posterior& posterior, Noise noise, Report& report) {
  const Real total = posterior.total_sum();
  const auto tested = static_cast<Real>(posterior.size() - (posterior.spans_constant() ? 1 : 0));
  if (total == 0 || tested == 0) return;
  const Real explained = std::max<Real>(total - posterior.misfit(), 0);
  report.add_note({posterior.spans_constant() ? "R-squared: " : "R-squared about 0: ", figure(explained / total),
                   ", adjusted: ", figure(1 - noise.variance * (noise.dof + tested) / total)});
  if (noise.variance == 0) return;
  const Real f = explained / tested / noise.variance;
  report.add_note({"F statistic: ", figure(f), " on ", tested, " and ", noise.dof,
                   " degrees of freedom, p-value: ", p_value(f_tail(f, tested, noise.dof))});
}

template <class Basis>
void describe(const MleFit<Basis>& fit, Report& report) {
  const Noise noise = Access::state(fit).estimate().noise;
  report.add_numbers("Estimate", fit.coefficients());
  if (noise.dof <= 0) return report.add_note({"No degrees of freedom are left to estimate the noise."});
  const auto errors = fit.standard_errors();
  report.add_numbers("Std. Error", errors);
  if (noise.variance == 0) {
    report.add_note({"The fit is exact, so there is nothing to test."});
  } else {
    const auto t = [&](Index j) { return Real{fit.coefficients()(j)} / errors(j); };
    const auto p = [&](Index j) { return 2 * t_cdf<Real>(-std::abs(t(j)), noise.dof); };
    report.add_column("t value", [&](Index j) { return figure(t(j), 4); });
    report.add_column("Pr(>|t|)", [&](Index j) { return p_value(p(j)); });
    report.add_column("", [&](Index j) { return stars(p(j)); });
    report.add_note({"Significance: *** 0.001, ** 0.01, * 0.05, . 0.1"});
  }
  report.add_note(
      {"Residual standard error: ", figure(std::sqrt(noise.variance)), " on ", noise.dof, " degrees of freedom"});
  describe_explained(Access::state(fit).estimate().posterior, noise, report);
}

template <class Basis>
void describe(const MapFit<Basis>& fit, Report& report) {
  report.add_numbers("Estimate", fit.coefficients());
  report.add_note({"Residual sum of squares: ", figure(Access::state(fit).estimate().posterior.residual_sum())});
}

inline void describe_noise(const Estimate& estimate, Report& report) {
  if (!estimate.learned_noise)
    return report.add_note({"Noise standard deviation: ", figure(std::sqrt(estimate.noise.variance))});
  std::string list;
  for (const auto& [name, value] : estimate.learned_noise->parameters)
    list += join({list.empty() ? "" : ", ", with_input_names(name, report.inputs), " ", figure(value, 4)});
  report.add_note({estimate.learned_noise->kind, ": ", list});
}

template <class Basis>
void describe_posterior(const UncertainFit<Basis>& fit, const char* spread, Report& report) {
  const Posterior& posterior = Access::state(fit).estimate().posterior;
  const WideMatrix mean = posterior.mean();
  const auto add = [&](const char* heading, const auto& values, const char* if_pruned) {
    report.add_column(heading, [&](Index j) {
      return posterior.is_held(j) && mean(j).hi.v == 0 ? if_pruned : report.shown(j, values(j));
    });
  };
  const auto intervals = fit.coefficient_intervals(static_cast<typename Basis::Scalar>(0.95L));
  add(spread, fit.standard_errors(), "pruned");
  const auto dof = fit.coefficient_degrees_of_freedom();
  if ((dof.array() != fit.degrees_of_freedom()).any())
    report.add_column("df", [&](Index j) { return rough_figure(dof(j), 3); });
  add("2.5%", intervals.lower, "");
  add("97.5%", intervals.upper, "");
  describe_noise(Access::state(fit).estimate(), report);
}

/// The evidence is shown only where no unit of x is in it, since it would invite comparisons that those units decide.
inline void describe_evidence(const Estimate& estimate, Report& report) {
  const List<Index>& constant = estimate.posterior.layout().constant;
  const bool intercept =
      estimate.flat() == 1 && constant.size() == 1 && estimate.assumptions.prior->is_flat_along(sum_of(constant));
  if (estimate.flat() == 0 || intercept) report.add_note({"Log evidence: ", figure(estimate.log_evidence(), 9)});
}

template <class Basis>
void describe(const BayesianFit<Basis>& fit, Report& report) {
  report.add_numbers("Mean", fit.coefficients());
  describe_posterior(fit, "Std. Dev.", report);
  describe_evidence(Access::state(fit).estimate(), report);
}

template <class Basis>
void describe(const EvidenceFit<Basis>& fit, Report& report) {
  const auto variances = fit.prior_variances();
  describe(static_cast<const BayesianFit<Basis>&>(fit), report);
  std::string list;
  for (const Real variance : variances)
    list += (list.empty() ? "" : ", ") + (is_finite(variance) ? figure(variance) : "flat");
  report.add_note({"Prior variance", plural(variances.size()), ": ", list});
  report.add_note({"Effective parameters: ", figure(fit.effective_parameters(), 4), " of ", fit.coefficients().size()});
  report.add_note({"The search for the highest evidence ", fit.converged() ? "converged." : "did not converge."});
}

template <class Basis>
void describe(const ConjugateFit<Basis>& fit, Report& report) {
  const Noise noise = Access::state(fit).estimate().noise;
  report.add_numbers("Mean", fit.coefficients());
  if (noise.dof <= 0) return report.add_note({"No degrees of freedom are left to estimate the noise."});
  describe_posterior(fit, "Scale", report);
  report.add_note({"Student-t degrees of freedom: ", figure(noise.dof, 12)});
  if (noise.variance > 0) describe_evidence(Access::state(fit).estimate(), report);
}

/// A line for each block whose scale was learned. The coefficients of a smooth part mean little alone, and are hidden.
inline void describe_blocks(const Estimate& estimate, Report& report) {
  const Layout& layout = *estimate.posterior.sums().layout;
  for (Index k = 0; k < estimate.learned.by_block.size(); ++k) {
    const Penalty& block = estimate.assumptions.prior->blocks()[k];
    if (estimate.assumptions.prior->joint_rank(k) == 0) continue;
    const Index end = block.first + block.size;
    report.add_note({report.name(block.first), block.size > 1 ? " to " + report.name(end - 1) : "", ": ",
                     figure(estimate.learned.by_block[k], 3), " effective parameters of ", block.size});
    for (const Part& part : layout.parts) {
      for (Index j = (std::max)(part.first, block.first); j < (std::min)(part.first + part.size, end); ++j) {
        if (part.prior != NaturalPrior::flat && layout.constant != index_range(j, 1)) report.hide(j);
      }
    }
  }
}

template <class Basis>
void describe(const RegressionFit<Basis>& fit, Report& report) {
  const Estimate& estimate = Access::state(fit).estimate();
  report.add_numbers("Mean", fit.coefficients());
  describe_blocks(estimate, report);
  if (estimate.noise.dof <= 0) return report.add_note({"No degrees of freedom are left to estimate the noise."});
  describe_posterior(fit, "Std. Error", report);
  const bool least_squares = estimate.flat() == estimate.posterior.size() && !estimate.learned_noise;
  if (least_squares && estimate.noise.variance > 0) {
    const auto errors = fit.standard_errors();
    report.add_column("Pr(>|t|)", [&](Index j) {
      return p_value(2 * t_cdf<Real>(-std::abs(Real{fit.coefficients()(j)} / errors(j)), estimate.noise.dof));
    });
  }
  if (is_finite(estimate.noise.dof) && (fit.coefficient_degrees_of_freedom().array() == fit.degrees_of_freedom()).all())
    report.add_note({"Student-t degrees of freedom: ", figure(estimate.noise.dof, 12)});
  if (least_squares) describe_explained(estimate.posterior, estimate.noise, report);
  if (estimate.noise.variance == 0) return report.add_note({"The fit is exact."});
  if (!fit.converged()) report.add_note({"The search for the most probable prior and noise did not converge."});
}

/// Of an exact fit, the coefficients that the rounding of y would explain, and that add no more than that to the curve.
inline List<char> only_rounding_in(const Estimate& estimate) {
  if (estimate.noise.variance != 0 || estimate.noise.dof <= 0 ||
      estimate.assumptions.noise != Assumptions::NoiseIs::integrated)
    return {};
  Moments raw = estimate.posterior.own_sums();
  raw.unshift();
  raw.move_origins(List<double>(raw.origins.size()));
  const Real rounding = square(Real{16} * (raw.single_precision ? epsilon<float> : epsilon<double>)) *
                        raw.gram(raw.features(), raw.features());
  const WideMatrix mean = estimate.posterior.mean();
  List<char> found(raw.features());
  for_each_root_row(estimate.posterior, rounding / raw.count, {}, [&](Index j, const Reals& row) {
    const Real squared = square(rounded(mean(j)));
    found[j] = squared <= inner(row, row) && squared * raw.gram(j, j) <= 1e4L * rounding ? 1 : 0;
  });
  return found;
}

template <class Fit>
using IfDescribed = decltype(describe(std::declval<const Fit&>(), std::declval<Report&>()));

}  // namespace detail

/// A table of the coefficients of any fit, with what is known of their uncertainty, and figures for the whole fit.
/// The features are named after `input_names`, one for each column of x. The layout is for people, and may change.
template <class Fit, class = detail::IfDescribed<Fit>>
[[nodiscard]] std::string summary(const Fit& fit, const std::vector<std::string>& input_names = {}) {
  const auto& state = detail::Access::state(fit);
  const Index inputs = state.basis.input_size();
  const auto named = static_cast<Index>(input_names.size());
  const bool with_noise =
      state.estimate().learned_noise && named > inputs && named == state.estimate().learned_noise->inputs;
  if (named != 0 && named != inputs && !with_noise) {
    detail::refuse_shape("summary", {"input_names has size ", input_names.size(), " but the basis takes ", inputs,
                                     " input", detail::plural(inputs)});
  }
  detail::Report report(
      detail::names_of(state.basis, named == 0 ? detail::numbered("x", inputs)
                                               : detail::Names(input_names.begin(), input_names.begin() + inputs)));
  report.inputs = input_names;
  report.zeros = detail::only_rounding_in(state.estimate());
  describe(fit, report);  // `report` leads to the overloads in detail, those of later headers too.
  const char* name = state.name;
  const double count = fit.count();
  return detail::join({name, " of ", count, count == 1 ? " observation" : " observations", "\n\n"}) + report.text();
}

/// Writes `summary(fit)`. The stream's flags and precision are neither used nor changed.
template <class Traits, class Fit, class = detail::IfDescribed<Fit>>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Fit& fit) {
  return out << summary(fit).c_str();
}

}  // namespace bayeslin
