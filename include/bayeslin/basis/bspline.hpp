// Piecewise polynomials that join smoothly.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/reals.hpp"
#include "bayeslin/detail/features/basis.hpp"
#include "bayeslin/detail/features/de_boor.hpp"
#include "bayeslin/detail/pass/block_sums.hpp"

#if BAYESLIN_BODIES
#include "bayeslin/detail/pass/banded_accumulator.hpp"
#endif

namespace bayeslin {

/// The B-splines of one input. They sum to 1, so they need no intercept.
///
/// K knots, counting both ends, give K - 1 + degree features, or K - 1 if periodic. Past each end the knots go on at
/// the spacing of the last piece, so on even knots `Prior::differences(2)` leaves exactly the straight lines free.
template <class Scalar = double, int Size = Eigen::Dynamic>
class BSpline : public detail::BasisInterface<BSpline<Scalar, Size>, Scalar, Size, detail::BasisTraits<true>> {
 public:
  /// On these knots, in increasing order. Each repeat of an inner knot takes away one order of smoothness there.
  /// @param degree 0 to 15.
  explicit BSpline(std::vector<Scalar> knots, Index degree = 3, Extension extension = Extension::refuse)
      : BSpline("BSpline", {std::move(knots), degree, extension}) {}

  /// The same from an Eigen vector, or any other container.
  template <class Values, detail::IfData<Values> = 0>
  explicit BSpline(const Values& knots, Index degree = 3, Extension extension = Extension::refuse)
      : BSpline("BSpline", {detail::finite_entries_of<Scalar>("BSpline", "knots", detail::as_matrix(knots),
                                                              detail::as_matrix(knots).size()),
                            degree, extension}) {}

  /// `size` features, on evenly spaced knots from `lo` to `hi`.
  [[nodiscard]] static BSpline uniform(Scalar lo, Scalar hi, Index size = Size, Index degree = 3,
                                       Extension extension = Extension::refuse) {
    const char* where = "BSpline::uniform";
    const Index pieces = pieces_for(where, size, degree, extension);
    detail::check_finite(where, "lo", lo);
    detail::check_finite(where, "hi", hi);
    if (lo >= hi) detail::refuse_value(where, {"the domain from ", lo, " to ", hi, " is empty"});
    detail::List<Scalar> knots(pieces + 1, hi);
    for (Index k = 0; k < pieces; ++k) {
      knots[k] = between(lo, hi, k, pieces);
      if (knots[k] != hi && (k == 0 || knots[k] != knots[k - 1])) continue;
      detail::refuse_value(where, {"the scalar type cannot tell ", pieces + 1, " knots apart near ", lo, "; shift x"});
    }
    return BSpline(where, {std::move(knots), degree, extension});
  }

  /// `size` features, on knots from the least of `x` to the greatest that leave an equal share of it in each piece.
  /// If ties would make two knots equal, it is the distinct values that are shared out.
  /// @throws std::domain_error if `x` is constant, or varies only by rounding.
  template <class X, detail::IfData<X> = 0>
  [[nodiscard]] static BSpline quantile(const X& x, Index size = Size, Index degree = 3,
                                        Extension extension = Extension::refuse) {
    const char* where = "BSpline::quantile";
    const Index pieces = pieces_for(where, size, degree, extension);
    detail::List<Scalar> sorted =
        detail::finite_entries_of<Scalar>(where, "x", detail::as_matrix(x), detail::as_matrix(x).size());
    detail::check_at_least(where, "the size of x", sorted.size(), 2);
    std::sort(sorted.begin(), sorted.end());
    const auto tied = [](detail::Real a, detail::Real b) {
      return detail::only_rounding(detail::square(a - b), a * a, detail::resolution_of<detail::EntryType<X>, Scalar>);
    };
    if (tied(sorted.front(), sorted.back())) {
      detail::refuse_value(where, {"x is always ", sorted.front(), ", so the domain is empty"});
    }
    detail::List<Scalar> knots = quantiles(sorted, pieces);
    if (std::adjacent_find(knots.begin(), knots.end(), tied) != knots.end()) {
      const Scalar greatest = sorted.back();
      sorted.erase(std::unique(sorted.begin(), sorted.end(), tied), sorted.end());
      sorted.back() = greatest;
      knots = quantiles(sorted, pieces);
    }
    if (std::adjacent_find(knots.begin(), knots.end()) != knots.end())
      detail::refuse_value(where,
                           {"the scalar type cannot tell ", pieces + 1, " knots apart near ", knots[0], "; shift x"});
    return BSpline(where, {std::move(knots), degree, extension});
  }

  /// The knots, from one end of the domain to the other.
  [[nodiscard]] Vector<Scalar> knots() const { return Vector<Scalar>::Map(state_->knots.data(), pieces() + 1); }
  /// The degree of each piece.
  [[nodiscard]] Index degree() const { return state_->degree; }
  /// What it does outside the knots.
  [[nodiscard]] Extension extension() const { return state_->extension; }
  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(pieces() + overhang(degree(), extension())); }
  /// The number of inputs: 1.
  [[nodiscard]] Index input_size() const { return 1; }

 private:
  friend detail::Access;
  using Working = detail::AtLeastDouble<Scalar>;

  struct State {
    detail::List<Scalar> knots;
    Index degree;
    Extension extension;
  };

  BSpline(const char* where, State state) : state_(std::move(state)) {
    detail::check_at_least(where, "the number of knots", state_->knots.size(), 2);
    check_degree(where, degree());
    pieces_for(where, pieces() + overhang(degree(), extension()), degree(), extension());
    check_knots(where);
    extend_knots();
    if (!detail::is_finite(extended_.back() - extended_.front())) {
      detail::refuse_value(where, {detail::Because::out_of_range, "the span of the knots overflows; rescale x"});
    }
  }

  /// How many more features there are than pieces.
  static Index overhang(Index degree, Extension extension) { return extension == Extension::periodic ? 0 : degree; }

  static void check_degree(const char* where, Index degree) {
    if (degree >= 0 && degree <= detail::max_spline_degree) return;
    detail::refuse_shape(where, {"degree is ", degree, " but must be 0 to ", detail::max_spline_degree});
  }

  static Index pieces_for(const char* where, Index size, Index degree, Extension extension) {
    check_degree(where, degree);
    if (size <= degree) {
      detail::refuse_shape(where, {"degree ", degree, " needs at least ", degree + 1, " features, but has ", size});
    }
    detail::check_dimension(where, "the number of features", size, Size);
    return size - overhang(degree, extension);
  }

  static Scalar between(detail::Real a, detail::Real b, Index steps, Index of) {
    return static_cast<Scalar>(a + (b - a) * static_cast<detail::Real>(steps) / static_cast<detail::Real>(of));
  }

  static detail::List<Scalar> quantiles(const detail::List<Scalar>& sorted, Index pieces) {
    detail::List<Scalar> knots(pieces + 1);
    for (Index k = 0; k <= pieces; ++k) {
      const Index place = k * (sorted.size() - 1);
      const Index i = place / pieces;
      knots[k] = between(sorted[i], sorted[(std::min)(i + 1, sorted.size() - 1)], place % pieces, pieces);
    }
    return knots;
  }

  void check_knots(const char* where) const {
    const detail::List<Scalar>& t = state_->knots;
    detail::check_finite(where, "knots", Vector<Scalar>::Map(t.data(), t.size()));
    for (Index k = 1; k < t.size(); ++k) {
      if (t[k] >= t[k - 1]) continue;
      detail::refuse_value(where, {"the knots are not sorted: knots(", k, ") is ", t[k], ", after ", t[k - 1]});
    }
    if (t.front() == t.back()) detail::refuse_value(where, {"every knot is ", t[0], ", so the domain is empty"});
    for (Index k = 1; k < t.size(); ++k) {
      if (t[k] != t[k - 1]) {
        if (Working{t[k]} - t[k - 1] >= (std::numeric_limits<Working>::min)()) continue;
        detail::refuse_value(where, {detail::Because::out_of_range, "the gap between knots ", k - 1, " and ", k,
                                     " underflows; rescale x"});
      }
      if (k == 1 || k == pieces()) {
        detail::refuse_value(where, {"the end knot ", t[k], " is repeated; give each end once"});
      }
      if (k > degree() && t[k] == t[k - degree() - 1]) {
        detail::refuse_value(where, {"the knot ", t[k], " comes more than degree + 1 = ", degree() + 1, " times"});
      }
    }
  }

  void extend_knots() {
    const Index n = pieces();
    const bool periodic = extension() == Extension::periodic;
    extended_ = detail::List<Working>(n + 1 + 2 * degree());
    Working* t = extended_.data() + degree();
    std::copy(state_->knots.begin(), state_->knots.end(), t);
    for (Index k = 1; k <= degree(); ++k) {
      t[-k] = t[0] - (periodic ? t[n] - t[n - k] : static_cast<Working>(k) * (t[1] - t[0]));
      t[n + k] = t[n] + (periodic ? t[k] - t[0] : static_cast<Working>(k) * (t[n] - t[n - 1]));
    }
  }

  [[nodiscard]] Index pieces() const { return state_->knots.size() - 1; }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    const Scalar lo = state_->knots.front();
    const Scalar hi = state_->knots.back();
    if (extension() == Extension::refuse) {
      sink.for_each(inputs(0), [&sink, lo, hi](auto x) {
        const auto rounded = static_cast<Scalar>(x);                            // As the knots are.
        if ((rounded >= lo && rounded <= hi) || !detail::is_finite(x)) return;  // The sink reports what is not finite.
        if constexpr (Sink::quiet) {
          sink.outside = true;
        } else {
          detail::refuse_value(sink.where(),
                               {"the input ", x, " is outside the spline's knots, ", lo, " to ", hi, ", by ",
                                x < lo ? lo - x : x - hi, "; widen them, or choose an Extension"});
        }
      });
    }
    sink.map_band(detail::DeBoor<Working>{{}, size(), degree(), pieces(), extension(), extended_.data() + degree()},
                  inputs);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables inputs) const {
    // A feature rises by about 1 over a piece.
    const detail::Real reach =
        (std::max)(inputs(0).size_at(state_->knots.front()), inputs(0).size_at(state_->knots.back()));
    const detail::Real piece =
        (detail::Real{state_->knots.back()} - state_->knots.front()) / static_cast<detail::Real>(pieces());
    const detail::Feature feature{detail::Feature::Kind::spline, 0, reach / piece, 1};
    detail::Layout layout = detail::Layout::unstructured(size(), feature, detail::NaturalPrior::smooth);
    // Whether the spline is continued, and how, changes nothing within the knots.
    auto family = detail::fingerprint_of("BSpline", inputs).with(degree(), extension() == Extension::periodic);
    for (const Scalar knot : state_->knots) family = family.with(knot);
    layout.number_features(family);
    layout.constant = detail::index_range(0, size());
    layout.parts[0].periodic = extension() == Extension::periodic;
    // The coefficients of a straight line are its values at the means of `degree` knots in a row (Greville's
    // abscissae).
    for (Index j = 0; j < size() - (layout.parts[0].periodic ? 0 : 1); ++j) {
      const Index last = degree() > 0 ? j + degree() + 1 : (std::min)(j + 2, pieces());
      layout.parts[0].gaps.push_back(detail::Real{extended_[last]} - extended_[degree() > 0 ? j + 1 : j]);
    }
    if (degree() == 0 && layout.parts[0].periodic)
      layout.parts[0].gaps.back() += detail::Real{extended_[1]} - extended_[0];
    if (degree() > 0 && !layout.parts[0].periodic) layout.spanned.push_back(line(inputs(0), layout));
    layout.supports.push_back(detail::Support::of(inputs(0), state_->knots.front(), state_->knots.back()));
    layout.banded_sums = &detail::make_banded_sums;
    return layout;
  }

  /// x itself, whose coefficients are those abscissae.
  [[nodiscard]] detail::SpannedInput line(const detail::Variable& x, const detail::Layout& layout) const {
    const auto first = static_cast<double>(state_->knots.front() / 2);
    const auto last = static_cast<double>(state_->knots.back() / 2);
    detail::SpannedInput result{x.print, first + last, last - first, {}};
    for (Index j = 0; j < size(); ++j) {
      detail::Real sum = 0;
      for (Index k = 1; k <= degree(); ++k) sum += detail::Real{extended_[j + k]} - result.centre;
      result.terms.emplace_back(layout.features[j].print, sum / static_cast<detail::Real>(degree()));
    }
    return result;
  }

  [[nodiscard]] BSpline<Scalar> loosened() const { return BSpline<Scalar>(state_->knots, degree(), extension()); }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    detail::Names names;
    for (Index j = 0; j < size(); ++j) names.push_back(detail::join({"B", j, "(", inputs[0], ")"}));
    return names;
  }

  detail::Owned<State> state_;
  detail::List<Working> extended_;  // The knots, with `degree` more past each end.
};

/// The scalar type is that of the knots, or double if they are integers.
template <class Derived, class... Rest, detail::IfData<Derived> = 0>
BSpline(const Derived&, Rest...) -> BSpline<detail::Floating<detail::EntryType<Derived>>>;

}  // namespace bayeslin
