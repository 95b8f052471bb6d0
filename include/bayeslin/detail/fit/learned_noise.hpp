// What a fit knows of a noise that is not white. The kinds themselves are in noise/.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"
#include "bayeslin/regression/prediction.hpp"

namespace bayeslin::detail {

struct Estimate;
struct Record;

/// A predictive distribution, before it is rounded.
struct Predicted {
  Real mean = 0;
  Real epistemic = 0;
  Real aleatoric = 0;
};

/// The same where each part has tails of its own.
struct Forecast {
  Real mean;
  Scatter<Real> curve;
  Scatter<Real> noise;
  Scatter<Real> both;
};

class LearnedNoise {
 public:
  virtual ~LearnedNoise() = default;

  /// Calls `use(index, prediction)` for each of `rows`, which have no targets.
  virtual void predict(const Rows& rows, FunctionRef<void(Index, const Forecast&)> use) const = 0;

  /// The doubt about c . w, for a column of working features, with that about the noise in it. Nothing if the fit takes
  /// the noise as it was learned, so that its posterior says all.
  [[nodiscard]] virtual std::optional<Scatter<Real>> scatter_of(const WideMatrix& c) const = 0;

  /// Whether the posterior is a mixture, and if so turns standard normals `z` into a draw from the member that has the
  /// share `place` of the weight before it. The draw stays in the coordinates of the posterior's root, over `scale`.
  [[nodiscard]] virtual bool is_mixture() const { return false; }
  virtual void redraw(double /*place*/, Real /*scale*/, List<double>& /*z*/) const {}

  /// Calls `use` with the rows of the fit, made independent and even.
  virtual void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const = 0;

  /// Adds all that is needed to make it again beside its estimate.
  virtual void save(Record& record) const = 0;

  const char* kind = "";
  Index inputs = 0;                               // The columns of x that it needs.
  Moments plain;                                  // The sums of the rows as they were given.
  Real variance = 0;                              // What the fit reports as its noise variance.
  List<Index> labels;                             // The columns of x that it takes as the labels of groups,
  List<Index> categories;                         // and as those of a few levels.
  List<std::pair<const char*, Real>> parameters;  // In the units of the data.
};

}  // namespace bayeslin::detail
