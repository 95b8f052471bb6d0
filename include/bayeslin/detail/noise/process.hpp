// Gaussian noise that is shared among rows, of covariance s2 V(theta).
//
// Let u(c) be the expected noise at a new input, were a column c of the rows all noise. It is linear in c. Given the
// coefficients w, a new observation then has the mean u(y) + (features - u(features)) . w, so prediction is that of a
// white fit from a row less its u.
#pragma once

#include <memory>
#include <utility>

#include "bayeslin/detail/noise/chain.hpp"
#include "bayeslin/detail/noise/row_table.hpp"
#include "bayeslin/detail/search/whitening.hpp"

namespace bayeslin::detail {

/// What the rows say of the shared noise elsewhere, at one theta. Variances are in units of s2.
class Conditional {
 public:
  /// Is told that the noise at a place has this multiple of an independent standard source. Source -1 is its own.
  using Load = FunctionRef<void(Index, Index, double)>;

  virtual ~Conditional() = default;

  /// For `count` of the `places` from `first` on, which have these rows of the frame: takes u from each row, and says
  /// what is left of the noise. A series says it to `chain`, unless that is null.
  virtual void explain(const RowTable& places, Index first, Index count, double* rows, Load load,
                       SeriesChain* chain) const = 0;
};

class Process : public Whitening {
 public:
  /// Is given the caller's index of a row, that row of V^-1 times the table, the diagonal entry of V^-1, and the
  /// variance of the row's own noise.
  using Inverted = FunctionRef<void(Index, const double*, double, double)>;

  explicit Process(Frame coordinates) : frame(std::move(coordinates)) {}

  /// The rows that were fitted, as the next two need them.
  [[nodiscard]] virtual RowTable read(const Rows& rows) const = 0;
  /// Multiplies any columns of those by a root of V^-1.
  virtual void whiten(const Reals& theta, RowTable& table) const = 0;
  virtual void invert(const Reals& theta, RowTable table, Inverted use) const = 0;

  /// The variance that a new observation of weight 1 has to itself.
  [[nodiscard]] virtual double white(const Reals& /*theta*/) const { return 0; }

  /// Whether a series has a term that comes back, and so was not added by `Leaning`.
  [[nodiscard]] virtual bool comes_back(const Reals& /*theta*/) const { return false; }

  /// Null if nothing is known of the noise at new inputs. The next five then do not matter.
  [[nodiscard]] virtual std::shared_ptr<const Conditional> given(const Reals& /*theta*/,
                                                                 const Frame::Curve& /*curve*/) const {
    return nullptr;
  }
  /// The same under the weights of each of the `Doubts` but the first; none if it has not kept those.
  [[nodiscard]] virtual List<std::shared_ptr<const Conditional>> given_doubted(const Reals& /*theta*/,
                                                                               const Frame::Curve& /*curve*/) const {
    return {};
  }
  /// How many of those are worth their memory and time.
  [[nodiscard]] virtual Index affordable() const { return 1000; }

  /// A row of no columns for each site, in the order that a `Conditional` needs. It has none if no term counts there.
  /// @param first the caller's index of the first site.
  [[nodiscard]] virtual RowTable places(Where /*where*/, const Sites& /*sites*/, Index /*first*/) const {
    return RowTable(0);
  }
  /// As `LearnedNoise::along`. `at` is already the middle of the range, with its length for a factor.
  [[nodiscard]] virtual Sites along(Where /*where*/, const Reals& /*theta*/, Sites at, Index /*input*/, double /*from*/,
                                    double /*to*/) const {
    return at;
  }
  /// The same process with one more `row` of the frame, which has no noise of its own.
  [[nodiscard]] virtual std::shared_ptr<const Process> through(Where /*where*/, const Sites& /*site*/,
                                                               const List<double>& /*row*/) const {
    return nullptr;
  }

  /// Sets the `variance`, the `parameters`, and the columns that it reads.
  virtual void describe(const Reals& theta, Real s2, LearnedNoise& noise) const = 0;
  virtual void save(Record& record) const = 0;

  Frame frame;
  List<double> factors;  // Of the weight of each of the caller's rows; empty for none.
  List<double> shifts;   // What is added to the y of each; likewise.
  List<double> gains;    // On the lingering terms of each; likewise. `read` divides a row by its own.
  double s2_factor = 1;  // On s2 at each point that is averaged over.
  double averaged_after = -infinity<double>();  // Up to this time, an older file predicts at the most probable theta.
};

}  // namespace bayeslin::detail
