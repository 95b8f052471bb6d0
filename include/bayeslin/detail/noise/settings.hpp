// What the user chose of each kind of noise, and the function that learns the rest.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "bayeslin/detail/fit/sample.hpp"

namespace bayeslin::detail {

struct NoiseProblem;

/// The terms of a series. The first five are those of `SerialTerm`.
struct SerialSettings {
  enum Term : Index {
    white,
    exponential,
    walk,
    slope_walk,
    cycle,
    season,
    drift,
    detail,  // These two come with the details of a season.
    detail_drift,
    offset,  // And these with a `Gain`. They are an exponential term and a walk that it spares.
    offset_walk,
    terms
  };
  static constexpr double learned = -1;
  static constexpr double weighed = -2;  // Learned, if the evidence favours having it.

  Index column = 0;                // That of the times, or -1 for a white term alone.
  Reals variances = Reals(terms);  // In the units of the data; 0 for a term that is absent.
  Real time_scale = learned;
  Real period = 0;
  List<Index> within{};  // The columns whose labels tell one series from another.
};

struct GroupSettings {
  static constexpr Index most_effects = 8;  // Of one group.

  List<Index> labels;  // Its own column, and then those that it is nested within.
  List<Index> slopes{};
  bool correlated = true;
};

struct StudentSettings {
  Real dof;  // 0 to learn them.
};

struct InputSettings {
  Index column;
  std::shared_ptr<const List<double>> spreads{};  // The standard deviation of each row,
  double common = 0;                              // or of all.
};

/// The lower triangle of a symmetric matrix, row after row.
struct Triangle {
  Index size = 0;
  List<double> entries;

  [[nodiscard]] double operator()(Index i, Index j) const {
    return entries[(std::max)(i, j) * ((std::max)(i, j) + 1) / 2 + (std::min)(i, j)];
  }
};

/// The basis of a log standard deviation, with its type erased.
struct SpreadBasis {
  std::shared_ptr<const void> any;  // An `AnyBasis` that spans the constant, or a `FittedValue` or its table;
  const void* type;                 // and the `type_tag` of the first, or null.
  std::shared_ptr<const Layout> layout;
  Index inputs;
  /// Puts the features of the inputs of `reader` in place of the columns of `out`, which has as many rows.
  void (*expand)(const void* any, Where where, RowReader& reader, Origins origins, Block<double>& out);
  double headroom = 0;  // How far above any that a row shows the log sd may lie, where no row shows it.
  /// The coefficients c are expected to keep to a . c <= b. Each of these is such an a, and then its b.
  List<List<double>> limits{};
  /// If this is a table for the rows that are being fitted: the basis that the fit is to keep.
  std::shared_ptr<const SpreadBasis> for_any_rows{};
};

/// All that a model's calls of `with_noise` have said:
///
///     y = Phi w + groups + series + e,    var e = known + s2 / (weight * Student's factor * the spread's factor)
///
/// A spread may also give the series its `Paces`, and a `Gain`.
class NoiseTerms : public NoiseModel {
 public:
  /// Gives an estimate with its `learned_noise`. Each kind names its own, so that a program compiles no other.
  using Method = Estimate (*)(const NoiseProblem&, const NoiseTerms&);

  /// Each method also learns the kinds that are listed before its own.
  enum class Rank { known, shared, tails, spread, inputs };

  /// Notes a kind whose settings have just been put here, and refuses a sum that means nothing.
  /// @param columns those of x that it reads.
  BAYESLIN_DECL void add(const char* name, Rank rank, Method method, const List<Index>& columns);

  /// Refuses a kind that `is_there` already.
  static void require_first(const char* name, bool is_there) {
    if (is_there)
      refuse_shape("with_noise", {"the model has that ", name, " already; give it once, with all its terms"});
  }

  [[nodiscard]] bool has_shared() const { return !groups.empty() || series; }

  List<GroupSettings> groups;
  std::optional<SerialSettings> series;
  std::optional<StudentSettings> tails;
  std::optional<SpreadBasis> spread;  // With no `expand`, it follows the fitted value.
  std::shared_ptr<const Triangle> covariance;
  std::shared_ptr<const List<double>> known;  // The standard deviation of each row.
  bool excess = false;                        // Whether a white noise is learned beside that.
  List<InputSettings> errors;                 // In order of their columns.

 protected:
  Rank rank_ = Rank::known;
  Method method_ = nullptr;
};

BAYESLIN_DECL Estimate learn_known(const NoiseProblem& problem, const NoiseTerms& terms);
BAYESLIN_DECL Estimate learn_shared(const NoiseProblem& problem, const NoiseTerms& terms);
BAYESLIN_DECL Estimate learn_tails(const NoiseProblem& problem, const NoiseTerms& terms);
BAYESLIN_DECL Estimate learn_spread(const NoiseProblem& problem, const NoiseTerms& terms);
BAYESLIN_DECL Estimate learn_distances(const NoiseProblem& problem, const NoiseTerms& terms);

/// A copy of `terms`, which may be null, for a kind of noise to add itself to.
BAYESLIN_DECL std::shared_ptr<NoiseTerms> copy_of(const NoiseModel* terms);

/// The index of a column of x that holds times or labels.
inline Index checked_column(Where where, Index column) {
  check_at_least(where, "column", column, 0);
  return column;
}

/// Adds one to `columns`, unless it is among them or among the `others`.
inline void add_column(Where where, List<Index>& columns, Index column, const List<Index>& others) {
  for (const List<Index>* used : {&std::as_const(columns), &others}) {
    if (std::count(used->begin(), used->end(), column) > 0)
      refuse_shape(where, {"this noise reads column ", column, " already; give another"});
  }
  columns.push_back(checked_column(where, column));
}

#if BAYESLIN_BODIES

BAYESLIN_DECL void NoiseTerms::add(const char* name, Rank rank, Method method, const List<Index>& columns) {
  const char* where = "with_noise";
  const bool scaled = tails || spread;
  if (covariance && method_ != nullptr)
    refuse_shape(where,
                 {"a KnownNoise matrix says all of the noise; add the rest to it, or use KnownNoise::independent"});
  if (!errors.empty() && (scaled || has_shared()))
    refuse_shape(where, {"InputNoise goes only with KnownNoise::independent and with weights; leave out the rest"});
  if (known && scaled)
    refuse_shape(where, {"StudentNoise and VaryingNoise learn the size of each row's noise, which KnownNoise gives; ",
                         "leave that out, and give the weights 1 / u^2"});
  if (series && scaled && series->variances[SerialSettings::white] != SerialSettings::learned)
    refuse_shape(where, {"StudentNoise and VaryingNoise act on the white term of a series, which must be learned; ",
                         "add SerialTerm::white"});
  if (kind.find(name) == std::string::npos) kind += join({kind.empty() ? "" : " + ", name});
  for (const Index column : columns) inputs = (std::max)(inputs, column + 1);
  if (rank < rank_) return;
  rank_ = rank;
  method_ = method;
}

#endif

}  // namespace bayeslin::detail
