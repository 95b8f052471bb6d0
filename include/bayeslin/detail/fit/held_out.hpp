// What a fit would have said of each row had it not seen it. With the leverage h and the residual e, the residual
// without the row is e / (1 - h), of variance s2 / (w (1 - h)), and the misfit falls by w e^2 / (1 - h).
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "bayeslin/detail/fit/residuals.hpp"
#include "bayeslin/detail/special/standard_t.hpp"

namespace bayeslin::detail {

/// The rows of a fit, each checked to be dispensable.
class HeldOut {
 public:
  HeldOut(const Rows& given, const Estimate& estimate) {
    const Noise noise = Estimate(estimate.central, estimate.assumptions).noise;
    if (noise.dof <= 1) why_no_density = "one row fewer leaves no degrees of freedom for the noise; add data";
    if (!is_finite(noise.dof) && noise.variance <= 0)
      why_no_density = "a Ridge gives no noise level; give a prior and the noise";
    const Real least = 1e4L * epsilon<Real>;
    if (estimate.learned_noise) {
      rows = estimate.learned_noise->leave_out(given, estimate);
      for (const LeftOut& row : rows) note_if_exact(row.index, row.spread.squared_scale <= 0);
      return;
    }
    const Residuals residuals(given, estimate.central);
    const bool known = !is_finite(noise.dof);
    const Real misfit = known ? 0 : noise.variance * noise.dof;
    const Real rounding =
        (std::max)(residuals.sum_error(), least) * misfit + 1e-28L * estimate.central.norm(estimate.central.y());
    for (const Residual& row : residuals.rows()) {
      if (residuals.is_indispensable(row)) refuse_indispensable(given.where, row.index);
      const Real left = misfit - square(row.scaled) / row.slack;
      note_if_exact(row.index, !known && left <= rounding);
      const Real s2 = known || noise.dof <= 1 ? noise.variance : left / (noise.dof - 1);
      const Real weight = square(row.root_weight);
      rows.push_back({row.index,
                      weight,
                      row.scaled / row.slack / row.root_weight,
                      1 - row.slack,
                      {s2 / row.slack / weight, known ? noise.dof : noise.dof - 1}});
    }
  }

  /// Calls `use(index, log p(y_index | the other rows))`.
  template <class Use>
  void for_each_log_density(const Use& use) const {
    std::optional<StandardT<Real>> standard;
    for (Index i = 0; i < rows.size(); ++i) {
      if (i == 0 || rows[i].spread.dof != rows[i - 1].spread.dof) standard.emplace(rows[i].spread.dof);
      const Real scale = std::sqrt(rows[i].spread.squared_scale);
      use(rows[i].index, standard->log_pdf(rows[i].residual / scale) - std::log(scale));
    }
  }

  List<LeftOut> rows;
  std::string why_no_density;  // Empty if every row has one.

 private:
  void note_if_exact(Index row, bool exact) {
    if (exact && why_no_density.empty())
      why_no_density = join({"without row ", row, " the fit is exact to rounding, so there is no density"});
  }
};

}  // namespace bayeslin::detail
