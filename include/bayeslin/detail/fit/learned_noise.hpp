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

/// Random numbers from the caller's engine.
struct Chance {
  FunctionRef<double()> uniform;
  FunctionRef<double()> normal;
};

class LearnedNoise {
 public:
  virtual ~LearnedNoise() = default;

  /// Calls `use(index, prediction)` for each of `rows`, which have no targets.
  virtual void predict(const Rows& rows, FunctionRef<void(Index, const Forecast&)> use) const = 0;

  /// The doubt about c . w, for a column of working features, with that about the noise in it. Nothing if the fit takes
  /// the noise as it was learned, so that its posterior says all.
  [[nodiscard]] virtual std::optional<Scatter<Real>> scatter_of(const WideMatrix& c) const = 0;

  /// Makes standard normals `z` allow for the doubt about the noise, as `scatter_of` does. The draw of the coefficients
  /// is the posterior's mean plus its root times `scale` z.
  virtual void redraw(const Chance& chance, Real scale, List<double>& z) const = 0;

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
