// What a fit knows of a noise that is not white. The kinds themselves are in noise/.
#pragma once

#include <string>
#include <utility>

#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"

namespace bayeslin::detail {

struct Estimate;
struct Record;

/// A predictive distribution, before it is rounded.
struct Predicted {
  Real mean = 0;
  Real epistemic = 0;
  Real aleatoric = 0;
};

class LearnedNoise {
 public:
  virtual ~LearnedNoise() = default;

  /// Calls `use(index, prediction)` for each of `rows`, which have no targets.
  virtual void predict(const Rows& rows, FunctionRef<void(Index, const Predicted&)> use) const = 0;

  /// Calls `use` with the rows of the fit, made independent and even.
  virtual void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const = 0;

  /// Adds all that is needed to make it again beside its estimate.
  virtual void save(Record& record) const = 0;

  const char* kind = "";
  Index inputs = 0;                               // The columns of x that it needs.
  Moments plain;                                  // The sums of the rows as they were given.
  Real variance = 0;                              // What the fit reports as its noise variance.
  Real tail_dof = infinity<Real>();               // Those of the noise itself.
  List<std::pair<const char*, Real>> parameters;  // In the units of the data.
};

}  // namespace bayeslin::detail
