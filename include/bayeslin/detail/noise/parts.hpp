// What a learned noise is made of.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "bayeslin/detail/fit/sample.hpp"
#include "bayeslin/detail/noise/doubts.hpp"
#include "bayeslin/detail/noise/moved_rows.hpp"
#include "bayeslin/detail/noise/process.hpp"

namespace bayeslin::detail {

/// A factor on the variance of each row's own noise.
class RowScale {
 public:
  virtual ~RowScale() = default;

  /// Changes the `noise` of the forecast for each of `rows`.
  virtual void scale(const Rows& rows, List<Forecast>& forecasts) const = 0;
  /// What the weight of each of the fit's rows was multiplied by. Beside a `Process`, that keeps them.
  [[nodiscard]] virtual List<double> factors(const Rows& rows) const = 0;
  /// Adds its parameters. `noise.variance` is that of a row's own noise, which it makes the typical one.
  virtual void describe(LearnedNoise& noise) const = 0;
  virtual void save(Record& record) const = 0;

  Real tail_dof = infinity<Real>();  // Those of the noise itself, were its size known.
};

struct NoiseParts {
  std::shared_ptr<const Process> process{};  // Null if the rows are independent.
  List<std::shared_ptr<const RowScale>> scales{};
  std::optional<Doubts> doubts{};
  Real hidden_squares = 0;               // As `Rows` has them.
  std::shared_ptr<const Moves> moves{};  // Null if the inputs are exact.
};

/// The rows under these factors of their weights.
inline void with_reweighted_rows(const Rows& rows, const List<double>& factors, Real hidden_squares,
                                 FunctionRef<void(const Rows&)> use) {
  const auto reweight = [&](ChangedReader& reader, Origins /*origins*/) { reader.reweight(reader.gathered(factors)); };
  with_changed_rows(rows, reweight, [&](Rows changed) {
    changed.hidden_squares = hidden_squares;
    use(changed);
  });
}

/// What the other rows say of one, under a `Process`. Variances are in units of s2.
struct Cavity {
  Index index;
  double residual;   // Of its y.
  double precision;  // Of that residual; 0 if the others cannot predict it.
  double own;        // The variance of its own noise.

  /// 1 - its leverage.
  [[nodiscard]] double slack() const { return own * precision; }
  /// The part of the residual that is expected to be its own noise.
  [[nodiscard]] double own_residual() const { return residual * slack(); }
};

/// With P = V^-1 - V^-1 Phi A^-1 Phi'V^-1, that residual is (P y)_i / P_ii, and its precision P_ii.
inline List<Cavity> cavities_of(const Process& process, const Reals& theta, const Rows& rows,
                                const Posterior& posterior) {
  const Frame::Curve curve(process.frame, posterior, 1);
  List<Cavity> all;
  process.invert(theta, process.read(rows), [&](Index index, const double* row, double precision, double own) {
    const Predicted miss = curve.at(row);
    const auto left = static_cast<double>(precision - miss.epistemic);
    const bool predicted = left > 1e-11 * precision;
    const double shift = process.shifts.empty() ? 0 : process.shifts[index];
    all.push_back({index, predicted ? static_cast<double>(-miss.mean / left) - shift : 0, predicted ? left : 0, own});
  });
  return all;
}

}  // namespace bayeslin::detail
