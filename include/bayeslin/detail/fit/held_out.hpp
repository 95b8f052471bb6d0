// What a fit would have said of each row had it not seen it. With the leverage h and the residual e, the residual
// without the row is e / (1 - h), of variance s2 / (w (1 - h)), and the misfit falls by w e^2 / (1 - h).
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// The rows of a fit, each checked to be dispensable.
class HeldOut {
 public:
  HeldOut(const Rows& given, const Estimate& estimate) : noise_(estimate.noise) {
    const Residuals residuals(given, estimate.posterior);
    for (const Residual& row : residuals.rows()) {
      if (!residuals.is_indispensable(row)) continue;
      refuse_value(given.where, {"row ", row.index,
                                 " has leverage 1, to rounding: it alone determines a coefficient, so the other rows ",
                                 "cannot predict it; drop that feature, add data, or give a narrower prior"});
    }
    rows_ = residuals.rows();
    sum_error_ = residuals.sum_error();
    misfit_error_ = 1e-28L * estimate.posterior.norm(estimate.posterior.y());
  }

  [[nodiscard]] const List<Residual>& rows() const { return rows_; }

  /// Empty if every row has a density.
  [[nodiscard]] std::string why_no_density() const {
    if (noise_.dof <= 1) return "one row fewer leaves no degrees of freedom for the noise; add data";
    if (!is_finite(noise_.dof))
      return noise_.variance > 0 ? "" : "a Ridge gives no noise level; give a prior and the noise";
    const Real least = (std::max)(sum_error_, 1e4L * epsilon<Real>)*noise_.variance * noise_.dof + misfit_error_;
    for (const Residual& row : rows_) {
      if (misfit_without(row) <= least)
        return join({"without row ", row.index, " the fit is exact to rounding, so there is no density"});
    }
    return "";
  }

  /// Calls `use(index, log p(y_index | the other rows))`.
  template <class Use>
  void for_each_log_density(const Use& use) const {
    const bool known = !is_finite(noise_.dof);
    const StandardT<Real> standard(known ? noise_.dof : noise_.dof - 1);
    for (const Residual& row : rows_) {
      const Real s2 = known ? noise_.variance : misfit_without(row) / (noise_.dof - 1);
      const Real scale = std::sqrt(s2 / row.slack);
      use(row.index, standard.log_pdf(row.scaled / row.slack / scale) - std::log(scale / row.root_weight));
    }
  }

 private:
  [[nodiscard]] Real misfit_without(const Residual& row) const {
    return noise_.variance * noise_.dof - square(row.scaled) / row.slack;
  }

  List<Residual> rows_;
  Noise noise_;
  Real sum_error_ = 0;
  Real misfit_error_ = 0;
};

}  // namespace bayeslin::detail
