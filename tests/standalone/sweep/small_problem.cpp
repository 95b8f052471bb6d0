// Draws a small problem in moderate units, often with something in it that varies only by rounding.
#include <algorithm>
#include <cmath>

#include "prior_matrix.hpp"

namespace sweep {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

class SmallMaker : Draws {
 public:
  SmallMaker(Family family, std::uint64_t seed) : Draws(seed) { p_.family = family; }

  Problem make() && {
    choose_basis();
    choose_shape();
    draw_inputs();
    draw_targets();
    draw_weights();
    draw_prior();
    p_.undetermined = p_.prior == Prior::none ? p_.dependent : distinct_ > 0 && distinct_ < p_.order;
    choose_route();
    p_.description = text.str();
    return std::move(p_);
  }

 private:
  static constexpr Index queries = 3;

  [[nodiscard]] bool is(Family family) const { return p_.family == family; }
  [[nodiscard]] bool has(Basis basis) const { return p_.basis == basis; }
  Basis one_of(std::initializer_list<Basis> bases) {
    return bases.begin()[seeded.below(static_cast<Index>(bases.size()))];
  }

  /// `value` in the inputs' type, moved by so many units in the last place.
  [[nodiscard]] double rounded(double value, Index units = 0) const {
    const auto move = [units](auto x) { return units == 0 || x == 0 ? x : std::nextafter(x, units > 0 ? 2 * x : 0); };
    return p_.float_inputs ? move(static_cast<float>(value)) : move(value);
  }
  double jittered(double value) { return rounded(value, between(-1, 1)); }

  /// How far from 0 an input lies, in units of its spread. Most of its digits may go on that, as in a timestamp.
  double draw_offset() { return noted("offset", chance(0.5) ? 0 : decades(0, p_.epsilon() == FLT_EPSILON ? 3.5 : 9)); }

  void choose_basis() {
    using B = Basis;
    if (is(Family::rounding)) p_.basis = one_of({B::linear, B::intercept, B::intercept, B::polynomial});
    if (is(Family::single)) p_.basis = one_of({B::intercept, B::polynomial});
    if (is(Family::spline)) p_.basis = B::spline;
    if (is(Family::fourier)) p_.basis = B::fourier;
    if (is(Family::concat)) p_.basis = B::concat;
    if (is(Family::prior_matrix) || is(Family::online)) p_.basis = one_of({B::intercept, B::intercept, B::spline});
    if (is(Family::learned)) p_.basis = one_of({B::intercept, B::intercept, B::spline, B::fourier});
    if (is(Family::ard)) p_.basis = one_of({B::intercept, B::intercept, B::fourier});
    if (is(Family::removed)) p_.basis = one_of({B::intercept, B::spline, B::concat});

    const bool plain = has(B::linear) || has(B::intercept) || has(B::polynomial);
    p_.float_basis = is(Family::single) || (is(Family::prior_matrix) && plain && chance(0.5));
    p_.float_inputs =
        p_.float_basis ? chance(0.7) : plain && !is(Family::online) && !is(Family::prior_matrix) && chance(0.4);
    constexpr std::array names{"Linear", "with_intercept", "Polynomial", "BSpline", "Fourier", "concat"};
    text << names[static_cast<std::size_t>(p_.basis)] << (p_.float_basis ? "<float>" : "")
         << (p_.float_inputs ? " of floats" : "");
  }

  void choose_shape() {
    const bool wide = is(Family::prior_matrix) && chance(0.04);  // Only long runs of differences are ill conditioned.
    p_.size = wide ? between(20, 50) : between(2, has(Basis::polynomial) ? 4 : 7);
    if (has(Basis::spline) || has(Basis::concat)) {
      p_.degree = noted("degree", between(1, 3));
      p_.knots.resize(static_cast<std::size_t>(wide ? p_.size : between(3, has(Basis::spline) ? 9 : 4)));
      p_.size = p_.splines();
    }
    if (has(Basis::fourier) || has(Basis::concat)) {
      p_.harmonics = noted("harmonics", between(1, has(Basis::fourier) ? 4 : 2));
      p_.size = 2 * p_.harmonics + (has(Basis::fourier) ? 1 : p_.splines() + 2);
    }
    rows_ = noted("size", p_.size) + between(5, 30);
    if (is(Family::removed)) p_.removed = noted("removed", between(1, rows_));
    rows_ = noted("rows", rows_ + p_.removed);
  }

  /// The last rows become queries.
  void draw_inputs() {
    const Index inputs = has(Basis::linear)      ? p_.size
                         : has(Basis::intercept) ? p_.size - 1
                         : has(Basis::concat)    ? 4
                                                 : 1;
    p_.x = seeded.uniform(rows_ + queries, inputs, 0, 1);
    if (chance(0.5)) std::sort(p_.x.data(), p_.x.data() + rows_);
    signal_ = (3 * p_.x.topRows(rows_)).array().sin().matrix().lazyProduct(seeded.normal(inputs, 1));

    Index column = 0;
    if (has(Basis::polynomial)) draw_polynomial_input(column++);
    if (p_.splines() > 0) draw_spline_input(column++);
    if (p_.harmonics > 0) draw_times(column++);
    if (column < inputs) draw_columns(column);
    if (p_.float_inputs) p_.x = p_.x.cast<float>().cast<double>();
    p_.queries = p_.x.bottomRows(queries);
    p_.x.conservativeResize(rows_, Eigen::NoChange);
  }

  /// Leaves input 0 with fewer values than there are features to tell apart, up to rounding.
  void keep_few_values(Index features) {
    distinct_ = noted("distinct values", between(1, features - 1));
    const VectorXd values = p_.x.col(0).head(distinct_);
    for (Index i = p_.removed; i < rows_; ++i) p_.x(i, 0) = jittered(values(i % distinct_));
    p_.dependent = true;
  }

  void draw_polynomial_input(Index column) {
    const double offset = draw_offset();
    p_.x.col(column) = noted("unit", decades(-2, 2)) * (p_.x.col(column).array() + offset);
    if (chance(0.25)) keep_few_values(p_.size);
  }

  /// The knots are whole multiples of a power of 2, so that those past the ends are exact too.
  void draw_spline_input(Index column) {
    const double unit = noted("unit", std::exp2(static_cast<double>(between(-40, 40))));
    const bool even = chance(0.5);
    double knot = std::floor(10 * draw_offset());
    for (double& each : p_.knots) each = unit * (knot += even ? 2 : static_cast<double>(between(1, 4)));
    const double span = p_.knots.back() - p_.knots.front();
    p_.x.col(column) = p_.knots.front() + span * (0.001 + 0.998 * p_.x.col(column).array());
    if (chance(0.15)) keep_few_values(p_.splines());
  }

  /// Times at random, or the steps of a season, such as 2020 + m / 12.
  void draw_times(Index column) {
    p_.period = noted("period", chance(0.3) ? 1 : decades(-6, 6));
    const double start = std::floor(draw_offset());
    auto times = p_.x.col(column);
    times = p_.period * (start + (chance(0.2) ? 0.3 : 3) * times.array());
    if (chance(0.5)) return;
    const Index steps =
        noted("steps a season", std::max<Index>(2, 2 * p_.harmonics + between(p_.learns() ? 0 : -1, 2)));
    for (Index i = 0; i < rows_; ++i)
      times(i) = p_.period * (start + static_cast<double>(i) / static_cast<double>(steps));
    p_.dependent = p_.dependent || steps <= 2 * p_.harmonics;
    if (steps == 2 * p_.harmonics) p_.constant_feature = (has(Basis::fourier) ? 1 : p_.splines()) + steps - 2;
  }

  /// The inputs from `first` on, which are features as they stand.
  void draw_columns(Index first) {
    const Index last = p_.x.cols() - 1;
    const double offset = draw_offset();
    const double most = p_.epsilon() == FLT_EPSILON ? 5 : 30;
    const double unit = noted("unit", decades(-most, most));
    p_.x.rightCols(last + 1 - first) = unit * (p_.x.rightCols(last + 1 - first).array() + offset);
    if (p_.removed > 0 && chance(0.3))
      p_.x.block(0, first, p_.removed, 1) *= noted("removed rows times", decades(0, 8));

    auto kept = p_.x.col(last).segment(p_.removed, rows_ - p_.removed);
    const double level = rounded(unit * decades(-1, 1));
    const Index flaw = seeded.below(p_.constant_feature < 0 ? 5 : 1);
    if (flaw == 1) {
      text << ", constant up to rounding";
      for (double& value : kept) value = jittered(level);
      p_.constant_feature = p_.size - 1;
      p_.constant = level;
      // A learned variance of 0 is only 1e-16 of what the data allow, which would show 1e8 times as far out.
      if (p_.learns()) p_.x.col(last).tail(queries) = level * seeded.uniform(queries, 1, 0, 2);
    } else if (flaw == 2) {
      const double spread = noted("faint, in resolutions", decades(2, 6)) * static_cast<double>(p_.resolution());
      p_.x.col(last) = level * (1 + spread * seeded.uniform(p_.x.rows(), 1, -1, 1).array());
    } else if (flaw == 3 && last > first) {
      text << ", dependent up to rounding";
      const VectorXd shares = seeded.uniform(last - first, 1, 0.1, 1);
      const double total = has(Basis::linear) ? 0 : level;
      for (Index i = 0; i < kept.size(); ++i)
        kept(i) = rounded(total - p_.x.row(p_.removed + i).segment(first, last - first).dot(shares));
      p_.dependent = true;
    }
  }

  void draw_targets() {
    const double noise = noted("noise", decades(p_.float_basis ? -3 : -5, 1));
    const double offset = noted("y offset", chance(0.7) ? 0 : decades(0, 3));
    y_unit_ = noted("y unit", p_.float_basis ? decades(-3, 3) : decades(-30, 30));
    p_.y = y_unit_ * ((signal_ + noise * seeded.normal(rows_, 1)).array() + offset);
    if (p_.removed > 0 && chance(0.2)) p_.y(0) *= noted("removed outlier", decades(0, 8));
    if (p_.float_basis) p_.y = p_.y.cast<float>().cast<double>();
  }

  void draw_weights() {
    if (chance(0.7)) return;
    text << ", weights";
    p_.weights.resize(rows_);
    for (double& weight : p_.weights) weight = static_cast<float>(decades(-1, 1));
  }

  /// The prior precision of a coefficient that moves y by about one of its units.
  [[nodiscard]] Real unit_precision(Index j) const {
    const Real size = features_of(p_, p_.queries.row(0), 0).sizes(j);
    return std::pow((size == 0 ? 1 : size) / y_unit_, 2);
  }

  void draw_prior() {
    p_.precision.setZero(p_.size, p_.size);
    p_.prior_mean.setZero(p_.size);
    if (!p_.learns() && !is(Family::prior_matrix) && !is(Family::online) && chance(0.5)) return;
    Real narrowness = 1;
    if (p_.learns()) {
      // The library gets only the shape, of unit precision. A refusal is judged as if that weighed as much as a row.
      p_.noise_variance = unit_precision(p_.size - 1) * y_unit_ * y_unit_;
    } else {
      p_.noise_variance = std::pow(Real{y_unit_} * noted("assumed noise", decades(-3, 1)), 2);
      narrowness = std::pow(noted("prior width", decades(-3, p_.float_basis ? 3 : 7)), -2);
    }
    if (is(Family::prior_matrix)) {
      p_.prior = Prior::dense;
      return draw_prior_matrix(*this, narrowness * unit_precision(p_.size - 1), p_);
    }

    p_.prior = Prior::diagonal;
    for (Index j = 0; j < p_.size; ++j) p_.precision(j, j) = p_.learns() ? 1 : double(narrowness * unit_precision(j));
    if (is(Family::online)) return;
    if (p_.splines() > 0 && (p_.learns() || chance(0.7))) {
      p_.prior = Prior::differences;
      p_.order = noted("differences", between(1, std::min<Index>(3, p_.splines() - 1)));
      p_.precision.topLeftCorner(p_.splines(), p_.splines()) =
          Real{p_.precision(0, 0)} * difference_penalty(p_.splines(), p_.order);
      if (has(Basis::concat)) p_.precision(p_.size - 2, p_.size - 2) = p_.precision(p_.size - 1, p_.size - 1);
    } else if (p_.splines() == 0 && !has(Basis::linear) && (p_.learns() || chance(0.5))) {
      text << ", flat intercept";
      p_.precision(0, 0) = 0;
    }
  }

  void choose_route() {
    if (is(Family::online)) {
      p_.batch = noted("batch", chance(0.7) ? 0 : between(1, rows_ - 1));
    } else if (is(Family::removed) || chance(0.2)) {
      p_.chunk_ends = {noted("first chunk", between(0, rows_)), rows_};
    }
  }

  Problem p_;
  Index rows_ = 0;
  Index distinct_ = 0;  // How many values input 0 takes up to rounding, if it takes few.
  VectorXd signal_;
  double y_unit_ = 1;
};

}  // namespace

Problem make_small_problem(Family family, std::uint64_t seed) { return SmallMaker(family, seed).make(); }

}  // namespace sweep
