// What a fit knows of a noise that is not white. `FittedNoise`, in detail/noise/, answers all of this.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/pass/moments.hpp"
#include "bayeslin/detail/pass/rows.hpp"
#include "bayeslin/regression/prediction.hpp"

namespace bayeslin::detail {

struct Estimate;
struct KeptRows;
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
  Real doubt = 0;  // The part of 1 / dof of the `curve` that comes from doubts about the weights.
};

/// Random numbers from the caller's engine.
struct Chance {
  FunctionRef<double()> uniform;
  FunctionRef<double()> normal;
  FunctionRef<Real(Real)> t_factor;  // What makes a normal a Student-t of these degrees of freedom.
};

/// The coefficients are the posterior's mean plus its root times `scale` z.
struct CoefficientDraw {
  List<double> z;
  Real scale = 0;
  Index member = 0;      // Of the mixture that it came from.
  List<double> doubt{};  // The part of z that is owed to doubts about the weights; empty for none.
};

/// Inputs at which the noise that rows share is summed, each times a factor. A term that reads a column beyond `inputs`
/// is left out.
struct Sites {
  Index inputs = 0;
  List<double> values{};  // Site after site.
  List<double> factors{};
  Index slope_along = -1;     // A column, if it is the slopes along it that are summed.
  Index grouping = -1;        // The only one that counts, if not all the terms do.
  List<double> followed{};    // The value of `LearnedNoise::followed` at each site, if there is such a curve;
  double followed_slope = 0;  // and its slope along that column, at the only one.
};

/// A joint distribution: `mean` plus `root`, row after row, times so many standard `sources`.
struct JointForecast {
  Reals mean;
  List<double> root;
  Index sources;
  Real dof;
};

/// What the other rows say of one.
struct LeftOut {
  Index index;
  Real weight;
  Real residual;
  Real leverage;
  Scatter<Real> spread;  // Of that residual.
};

/// A grouping of the rows, by the columns of x that hold its labels and its slopes.
struct GroupColumns {
  List<Index> labels;
  List<Index> slopes;
  List<double> levels;  // The labels of each group in turn.
};

/// The public classes that add a term to a noise.
enum class NoiseKind { known, input, grouped, serial, student, varying };

inline const char* name_of(NoiseKind kind) {
  constexpr std::array names{"KnownNoise", "InputNoise", "GroupedNoise", "SerialNoise", "StudentNoise", "VaryingNoise"};
  return names.data()[static_cast<int>(kind)];
}

class LearnedNoise {
 public:
  virtual ~LearnedNoise() = default;

  // The `rows` of these have no targets.

  [[nodiscard]] virtual List<Forecast> predict(const Rows& rows) const = 0;
  /// Of their sum. `c` is that of their features.
  [[nodiscard]] virtual Forecast total(const Rows& rows, const WideMatrix& c) const = 0;
  /// Its marginals have the scales of `predict`, or if it is to be `gaussian` the variances.
  [[nodiscard]] virtual JointForecast joint(const Rows& rows, bool with_noise, bool gaussian) const = 0;
  /// Calls `use(draw, row, value)` for the whole curve of each of `draws`.
  virtual void draw(const Rows& rows, const List<CoefficientDraw>& draws, const Chance& chance, bool with_noise,
                    FunctionRef<void(Index, Index, Real)> use) const = 0;

  /// Of c . w, for a column of working features, plus the shared noise at `sites`. Nothing if the posterior says all.
  [[nodiscard]] virtual std::optional<Forecast> answer(Where where, const WideMatrix& c, const Sites& sites) const = 0;
  /// Of the noise of one new observation, if it `is_even`.
  [[nodiscard]] virtual Forecast observation() const = 0;
  /// Those of an integral along a column, through one site.
  [[nodiscard]] virtual Sites along(Where where, Sites at, Index input, double from, double to) const = 0;

  /// Makes a draw from the posterior allow for the doubt about the noise, as `answer` does.
  virtual void redraw(const Chance& chance, CoefficientDraw& draw) const = 0;

  /// Calls `use` with the rows of the fit, made independent and even.
  virtual void whiten(const Rows& rows, FunctionRef<void(const Rows&)> use) const = 0;
  /// For those same rows, of which `estimate` is the fit.
  [[nodiscard]] virtual List<LeftOut> leave_out(const Rows& rows, const Estimate& estimate) const = 0;

  /// The same noise for `result`, which has been conditioned on each of `constraints`: a column c and then c . w.
  [[nodiscard]] virtual std::shared_ptr<const LearnedNoise> constrained(const List<WideMatrix>& constraints,
                                                                        const Estimate& result) const = 0;
  /// `given`, once what `answer` is of is known to be `value`. Nothing if no shared noise is in that.
  [[nodiscard]] virtual std::unique_ptr<Estimate> through(Where where, const Estimate& given, const WideMatrix& c,
                                                          const Sites& site, Real value) const = 0;

  /// Adds all that is needed to make it again beside its estimate.
  virtual void save(Record& record) const = 0;

  [[nodiscard]] bool has(NoiseKind term) const { return kind.find(name_of(term)) != std::string::npos; }

  /// Whether all of it is independent, and a new observation has the same noise everywhere.
  [[nodiscard]] bool is_even() const { return inputs == 0 && !has(NoiseKind::student) && !has(NoiseKind::varying); }

  std::string kind;            // The names of its kinds.
  Index inputs = 0;            // The columns of x that it needs.
  Moments plain;               // The sums of the rows as they were given.
  Real variance = 0;           // What the fit reports as its noise variance.
  bool has_own_tails = false;  // Whether each answer has degrees of freedom of its own.
  bool is_given = false;       // Whether nothing of it was learned.
  List<GroupColumns> groupings;
  List<Index> labels;                             // The columns of x that it takes as the labels of groups or series,
  List<Index> categories;                         // and as those of a few levels.
  List<std::pair<std::string, Real>> parameters;  // In the units of the data.
  List<double> adjusted;                          // The inputs that have errors, column after column.
  Index adjusted_columns = 0;
  /// If it has a season: what its log evidence gains when no input may explain any of the season's pattern.
  std::optional<Real> evidence_by_departures;
  /// The coefficients of a curve of the basis with which the lingering terms grow, about the origins of `plain`.
  std::optional<WideMatrix> followed;
  std::shared_ptr<const KeptRows> kept;  // Null once it has been saved, or can be fitted no more.
};

}  // namespace bayeslin::detail
