// A linear functional of the curve: a value, a slope, an integral or a contrast. It is a column c of numbers, one for
// each working feature, so that its posterior is N(c'm, s2 |U'c|^2) and a far origin cancels nothing.
#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/features/jet_sink.hpp"
#include "bayeslin/detail/fit/fit.hpp"

namespace bayeslin::detail {

/// The nodes on [0, 1] and the weights of Gauss's rule, by Newton's method on Legendre's polynomial.
BAYESLIN_DECL List<std::pair<Real, Real>> gauss_rule(Index count);

/// The sum of each feature over the rows, about these origins.
inline WideMatrix sum_of_features(const Rows& rows, const List<double>& origins) {
  WideMatrix sums(rows.layout->size, 1);
  rows.for_each_block(origins, [&](RowReader& reader) {
    for (Index j = 0; j < sums.rows(); ++j) {
      const auto [hi, lo] = reader.block()[j];
      DoubleDouble sum = sums(j);
      for (Index i = 0; i < reader.block().rows(); ++i) sum = sum + widen(hi[i], lo != nullptr ? lo[i] : 0);
      if (!is_finite(sum.hi.v)) reader.refuse(j);
      sums.set(j, 0, sum);
    }
  });
  return sums;
}

/// c . w, plus the shared noise at the sites.
struct Question {
  WideMatrix c;
  Sites sites{};
};

/// Makes the functionals of a fit, and answers them.
template <class Basis>
class Functionals {
 public:
  using Scalar = typename Basis::Scalar;

  Functionals(Where where, const PointFit<Basis>& fit)
      : where_(where), state_(Access::state(fit)), posterior_(state_.estimate().posterior) {}

  /// A number, or a row or column with an entry for each input. Columns that only the noise reads may follow.
  template <class Input>
  [[nodiscard]] Reals point(const Input& x) const {
    Reals entries;
    if constexpr (std::is_arithmetic_v<Input>) {
      entries.push_back(static_cast<Real>(x));
    } else {
      entries = entries_of(where_, "x", as_matrix(x), as_matrix(x).size());
    }
    const Index inputs = state_.basis.input_size();
    const bool with_noise =
        state_.learned_noise != nullptr && entries.size() == (std::max)(inputs, state_.learned_noise->inputs);
    if (entries.size() != inputs && !with_noise)
      refuse_shape(where_, {"an input has ", entries.size(), " number", plural(entries.size()), " but the basis takes ",
                            inputs});
    return entries;
  }

  [[nodiscard]] Question value(const Reals& x) const { return {features_at(x), with_followed(site(x))}; }

  [[nodiscard]] Question slope(const Reals& x, Index input) const {
    List<Jet> moving = jets(x);
    along(moving, input).slope = 1;
    List<Jet> slopes = expanded(moving).features;
    for (Jet& feature : slopes) feature = Jet(feature.slope);
    Question result{column(slopes), with_followed(site(x))};
    result.sites.slope_along = input;
    if (is_followed()) result.sites.followed_slope = followed(result.c);
    return result;
  }

  [[nodiscard]] Question difference(const Reals& a, const Reals& b) const {
    if (a.size() != b.size()) refuse_shape(where_, {"one input has ", a.size(), " numbers and the other ", b.size()});
    Question result = value(a);
    add_scaled(result.c.col(0), widen(-1.0), value(b).c.col(0), result.c.rows());
    result.sites.values.append(b.begin(), b.end());
    result.sites.factors.push_back(-1);
    result.sites = with_followed(std::move(result.sites));
    return result;
  }

  /// By Gauss's rule on each stretch that is smooth, with nodes enough to be exact for polynomials, and for all else to
  /// rounding.
  [[nodiscard]] Question integral(const Reals& at, Index input, Real from, Real to) const {
    List<Jet> x = jets(at);
    constexpr Index most_stretches = 200'000;
    check_finite(where_, "from", from);
    check_finite(where_, "to", to);
    Jet& moving = along(x, input) = {(std::max)(from, to), 0, 1, 1};
    static_cast<void>(expanded(x));  // It refuses an end that is outside the basis's domain.
    moving.start = (std::min)(from, to);
    const Real length = std::abs(to - from);
    List<std::pair<Real, Real>> rule;
    List<Jet> sum(posterior_.size());
    Index stretches = 0;
    for (Real done = 0; done < length; ++stretches) {
      if (stretches == most_stretches)
        refuse_value(where_,
                     {"the features turn more than ", most_stretches, " times on the way; integrate over less"});
      moving.moved = done;
      const Real end = (std::min)(length, done + (std::min)(length, expanded(x).reach));
      moving.moved = (done + end) / 2;
      Index degree = 0;
      for (const Jet& feature : expanded(x).features) degree = std::clamp(feature.degree, degree, 2 * max_features);
      if (rule.size() < degree / 2 + 12) rule = gauss_rule(degree / 2 + 12);
      for (const auto& [node, weight] : rule) {
        moving.moved = done + node * (end - done);
        const List<Jet> features = expanded(x).features;
        for (Index j = 0; j < sum.size(); ++j)
          sum[j] = sum[j] + Jet((to > from ? weight : -weight) * (end - done)) * features[j];
      }
      done = end;
    }
    if (state_.learned_noise == nullptr) return {column(sum), {}};
    const auto [first, last] = std::pair(static_cast<double>(from), static_cast<double>(to));
    return {column(sum),
            with_followed(state_.learned_noise->along(where_, with_followed(site(at)), input, first, last))};
  }

  /// From a number for each of the basis's own coefficients.
  template <class Derived>
  [[nodiscard]] WideMatrix of_coefficients(const char* name, const Eigen::MatrixBase<Derived>& factors) const {
    const Reals given = finite_entries_of<Real>(where_, name, factors, posterior_.size());
    WideMatrix c(given.size(), 1);
    for (Index j = 0; j < given.size(); ++j) c.set(j, 0, widen(given[j]));
    posterior_.layout().move_features(c, posterior_.sums().no_origins(), posterior_.origins());
    return c;
  }

  /// @param observations how many new ones, each with its white noise, the answer is a sum of.
  [[nodiscard]] PointPrediction<Scalar> answer(const Question& question, Index observations = 0) const {
    const WideMatrix& c = question.c;
    if (state_.noise.dof <= 0)
      refuse_value(where_, {Because::too_few_rows,
                            "the noise is unknown, since the fit has no degrees of freedom left; add data"});
    Real norm = 0;
    for (Index k = 0; k < c.rows(); ++k) norm += square(rounded(dot(posterior_.working_root(k), c.col(0), k + 1)));
    const std::optional<Forecast> own =
        state_.learned_noise != nullptr ? state_.learned_noise->answer(where_, c, question.sites) : std::nullopt;
    const Scatter<Real> doubt = own ? own->curve : Scatter<Real>{state_.noise.variance * norm, state_.noise.dof};
    const Real mean =
        own && question.sites.inputs > 0 ? own->mean : rounded(dot(posterior_.working_mean(), c.col(0), c.rows()));
    return Access::make<PointPrediction<Scalar>>(
        round_to<Scalar>(where_, "the answer", mean), narrow<Scalar>(where_, "its variance", doubt.squared_scale),
        narrow<Scalar>(where_, "its noise", static_cast<Real>(observations) * state_.noise.variance),
        static_cast<Scalar>(doubt.dof));
  }

 private:
  /// One for each input. The basis reads only its own.
  static List<Jet> jets(const Reals& x) { return List<Jet>(x.begin(), x.end()); }

  static Sites site(const Reals& x) { return {x.size(), List<double>(x.begin(), x.end()), List<double>(1, 1)}; }

  [[nodiscard]] WideMatrix features_at(const Reals& x) const { return column(expanded(jets(x)).features); }

  /// Whether the noise follows a curve of the basis, and that curve for a column of features.
  [[nodiscard]] bool is_followed() const { return state_.learned_noise != nullptr && state_.learned_noise->followed; }
  [[nodiscard]] double followed(const WideMatrix& c) const {
    return static_cast<double>(rounded(dot(state_.learned_noise->followed->col(0), c.col(0), c.rows())));
  }

  [[nodiscard]] Sites with_followed(Sites sites) const {
    sites.followed.clear();
    for (const double* x = sites.values.begin(); is_followed() && x != sites.values.end(); x += sites.inputs)
      sites.followed.push_back(followed(features_at(Reals(x, x + sites.inputs))));
    return sites;
  }

  Jet& along(List<Jet>& x, Index input) const {
    if (input < 0 || input >= x.size())
      refuse_shape(where_, {"input is ", input, " but the inputs are 0 to ", x.size() - 1});
    return x[input];
  }

  [[nodiscard]] JetSink<Scalar> expanded(const List<Jet>& x) const {
    JetSink<Scalar> sink(where_, posterior_.origins().data());
    expand(
        state_.basis, [&x](Index k) { return x[k]; }, sink);
    return sink;
  }

  static WideMatrix column(const List<Jet>& features) {
    WideMatrix c(features.size(), 1);
    for (Index j = 0; j < features.size(); ++j) c.set(j, 0, widen(features[j].value()));
    return c;
  }

  Where where_;
  const FitState<Basis>& state_;
  const Posterior& posterior_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL List<std::pair<Real, Real>> gauss_rule(Index count) {
  List<std::pair<Real, Real>> rule;
  const auto n = static_cast<Real>(count);
  for (Index k = 0; k < count; ++k) {
    Real x = std::cos(pi<Real> * (static_cast<Real>(k) + 0.75L) / (n + 0.5L));
    Real slope = 1;
    for (int step = 0; step < 6; ++step) {
      Real before = 0;
      Real value = 1;
      for (Real j = 0; j < n; ++j) before = std::exchange(value, ((2 * j + 1) * x * value - j * before) / (j + 1));
      slope = n * (before - x * value) / (1 - x * x);
      x -= value / slope;
    }
    rule.push_back({(1 - x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return rule;
}

#endif

}  // namespace bayeslin::detail
