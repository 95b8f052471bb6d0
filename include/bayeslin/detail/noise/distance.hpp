// Generalised distance regression, for errors in the inputs.
//
// About a point c on the curve, y - f'(c) (x - c) = f(c) + e, where e has the variance of y plus f'(c)^2 times that of
// x. That is a fit under known noise. It alternates with a search for the point of the curve that is nearest to each
// row, which together is Gauss and Newton's method (ISO/TS 28037, clause 7). The last such fit has the covariance and
// the chi-squared of the whole problem, to first order in the uncertainties.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bayeslin/detail/core/unseen.hpp"
#include "bayeslin/detail/noise/known_process.hpp"
#include "bayeslin/detail/noise/shared_fit.hpp"

namespace bayeslin::detail {

class DistanceFit {
 public:
  DistanceFit(const NoiseProblem& problem, const NoiseTerms& terms)
      : problem_(problem), terms_(terms), rows_(problem.rows), weights_(rows_.count), y_variances_(rows_.count) {
    if (terms.known) checked_known(rows_, *terms.known);
    for (const InputSettings& given : terms.errors) inputs_.push_back(checked(given));
    rows_.for_each_block(problem.plain.origins, [&](RowReader& reader) {
      for (Input& input : inputs_) {
        const double* x = reader.input(input.column);
        for (Index i = 0; i < reader.block().rows(); ++i) {
          weights_[reader.row(i)] = weight_of(reader, i);
          input.given[reader.row(i)] = x[i];
          input.least = (std::min)(input.least, x[i]);
          input.most = (std::max)(input.most, x[i]);
        }
      }
    });
    for (Input& input : inputs_) {
      input.adjusted = input.given;
      if (!problem.plain.layout->supports.empty()) continue;  // A spline may refuse to go further than the rows.
      input.least = -infinity<double>();
      input.most = infinity<double>();
    }
  }

  [[nodiscard]] Estimate learn() {
    constexpr int most_steps = 200;
    const List<double>& origins = problem_.plain.origins;
    WideMatrix curve = (terms_.known ? learn_known(problem_, terms_) : problem_.learn()).posterior.mean(origins);
    List<double> misses = follow(curve);
    List<double> last_step(rows_.count);
    double stride = 1;
    double last_size = infinity<double>();
    for (int step = 0; step < most_steps; ++step) {
      Estimate fit = linearised_fit();
      WideMatrix next = constrained(fit).posterior.mean(origins);
      const List<double> moved = misses_at(next, moves());
      double size = 0;  // Of the largest change in the curve, in standard deviations of a row.
      double along = 0;
      double squares = 0;
      for (Index i = 0; i < rows_.count; ++i) {
        if (weights_[i] == 0) continue;
        const double change = (moved[i] - misses[i]) / std::sqrt(variance_of(i));
        size = (std::max)(size, std::abs(change));
        along += change * last_step[i];
        squares += square(std::exchange(last_step[i], change));
      }
      // What is learned is found only so nearly, and then the steps stop shrinking.
      if (step > 0 && (size < 1e-10 || (size < 1e-3 && size >= last_size)))
        return constrained(to_second_order(std::move(fit)));
      if (step > 0) last_size = size;  // The first fit is at the given inputs, and so may not move at all.
      if (along < -0.7 * squares) stride /= 2;
      add_scaled(next.col(0), widen(-1.0), curve.col(0), curve.rows());
      add_scaled(curve.col(0), widen(stride), next.col(0), curve.rows());
      misses = project(curve);
    }
    refuse_value(rows_.where, {"the uncertainties of the inputs are so large, against their spread and the bends of ",
                               "the curve, that no one curve is nearest to the rows; use a simpler basis"});
  }

 private:
  struct Input {
    Index column;
    List<double> spreads;
    List<double> given = List<double>(spreads.size());
    List<double> adjusted = given;
    List<double> slopes = given;
    double least = infinity<double>();  // Beyond these, the curve goes on as a line.
    double most = -infinity<double>();

    [[nodiscard]] double inside(double x) const { return std::clamp(x, least, most); }

    /// A little to one side of x, in row i.
    [[nodiscard]] double beside(double x, Index i, double way) const {
      return inside(x + way * (spreads[i] / 256 + 4 * epsilon<double> * std::abs(x)));
    }
  };

  [[nodiscard]] Input checked(const InputSettings& given) const {
    const List<Index>& labels = problem_.plain.layout->categories;
    if (given.column >= rows_.inputs || std::count(labels.begin(), labels.end(), given.column) > 0)
      refuse_shape(rows_.where, {"InputNoise is for column ", given.column, ", but x has no such input with a slope"});
    if (given.spreads && given.spreads->size() != rows_.count)
      refuse_shape(rows_.where,
                   {"InputNoise has ", given.spreads->size(), " uncertainties, but there are ", rows_.count, " rows"});
    return {given.column, given.spreads ? *given.spreads : List<double>(rows_.count, given.common)};
  }

  /// To the adjusted inputs.
  [[nodiscard]] Moves moves() const {
    Moves result{{}, List<List<double>>(inputs_.back().column + 1)};
    for (const Input& input : inputs_) {
      result.columns.push_back(input.column);
      result.inputs[input.column] = input.adjusted;
      for (double& x : result.inputs[input.column]) x = input.inside(x);
    }
    return result;
  }

  /// y less the curve, at the moved inputs.
  [[nodiscard]] List<double> misses_at(const WideMatrix& curve, const Moves& moves) const {
    List<double> misses(rows_.count);
    moves.apply(rows_, [&](const Rows& moved) {
      moved.for_each_block(problem_.plain.origins, [&](RowReader& reader) {
        const Block<double>& block = reader.block();
        for (Index i = 0; i < block.rows(); ++i) {
          misses[reader.row(i)] = static_cast<double>(block.columns.back().hi[i] - curve_at(block, i, curve));
          if (!is_finite(misses[reader.row(i)])) reader.refuse(0);
        }
      });
    });
    return misses;
  }

  /// Returns the misses at the adjusted inputs, and sets the slopes there. Those are differences over a small part of
  /// the uncertainty, so any basis will do, and their rounding matters no more than that of y.
  List<double> follow(const WideMatrix& curve) {
    Moves at = moves();
    for (Input& input : inputs_) {
      List<double>& x = at.inputs[input.column];
      const List<double> centre = x;
      const auto misses_beside = [&](double way) {
        for (Index i = 0; i < x.size(); ++i) x[i] = input.beside(centre[i], i, way);
        return misses_at(curve, at);
      };
      const List<double> before = misses_beside(-1);
      const List<double> left = x;
      const List<double> after = misses_beside(1);
      for (Index i = 0; i < x.size(); ++i)
        input.slopes[i] = x[i] > left[i] && input.spreads[i] > 0 ? (before[i] - after[i]) / (x[i] - left[i]) : 0;
      x = centre;
    }
    return misses_at(curve, at);
  }

  /// What the errors in the inputs add to the variance of row i.
  [[nodiscard]] double borrowed_variance(Index i) const {
    double sum = 0;
    for (const Input& input : inputs_) sum += square(input.slopes[i] * input.spreads[i]);
    return sum;
  }

  [[nodiscard]] double variance_of(Index i) const { return y_variances_[i] + borrowed_variance(i); }

  /// How far the tangent rises, from where it touches to the `adjusted` or the `given` inputs of row i.
  [[nodiscard]] double rise(Index i, List<double> Input::*to) const {
    double sum = 0;
    for (const Input& input : inputs_) sum += input.slopes[i] * ((input.*to)[i] - input.inside(input.adjusted[i]));
    return sum;
  }

  /// Moves each row's adjusted inputs to the nearest point of the curve, and returns what `follow` does there. A step
  /// goes toward the nearest point of the tangent, and is taken back and shortened if the row is then further away.
  List<double> project(const WideMatrix& curve) {
    constexpr int most_sweeps = 60;
    List<Input> best = inputs_;
    List<List<double>> aims(inputs_.size(), List<double>(rows_.count));
    List<double> distances(rows_.count, infinity<double>());
    List<double> strides(rows_.count, 1);
    for (int sweep = 0;; ++sweep) {
      List<double> misses = follow(curve);
      bool settled = true;
      for (Index i = 0; i < rows_.count; ++i) {
        if (weights_[i] == 0) continue;
        double distance = square(misses[i] - rise(i, &Input::adjusted)) / y_variances_[i];
        for (const Input& input : inputs_)
          distance += input.spreads[i] > 0 ? square((input.adjusted[i] - input.given[i]) / input.spreads[i]) : 0;
        const bool nearer = distance <= distances[i] * (1 + 1e-12);
        strides[i] = nearer ? (std::min)(1.0, 1.5 * strides[i]) : strides[i] / 4;
        const double pull = (misses[i] - rise(i, &Input::given)) / variance_of(i);
        for (Index k = 0; k < inputs_.size(); ++k) {
          Input& input = inputs_[k];
          if (nearer) {
            distances[i] = distance;
            best[k].adjusted[i] = input.adjusted[i];
            aims[k][i] = input.given[i] + square(input.spreads[i]) * input.slopes[i] * pull;
          }
          const double step = strides[i] * (aims[k][i] - best[k].adjusted[i]);
          input.adjusted[i] = best[k].adjusted[i] + step;
          settled = settled && std::abs(step) <= 1e-8 * input.spreads[i] + epsilon<double> * std::abs(input.given[i]);
        }
      }
      if (settled || sweep == most_sweeps) return follow(curve);
    }
  }

  /// The fit along the tangents. It also sets the variance of each y.
  Estimate linearised_fit() {
    const auto moved = share_unseen<Moves>(moves());
    List<double> known(rows_.count, 1);
    for (const Input& input : inputs_) moved->adjusted.append(input.adjusted.begin(), input.adjusted.end());
    const auto own = [&](Index i) { return terms_.known ? square((*terms_.known)[i]) : 0; };
    double typical = 0;
    for (Index i = 0; i < rows_.count; ++i) {
      moved->shifts.push_back(weights_[i] > 0 ? -rise(i, &Input::given) : 0);
      if (weights_[i] == 0) continue;
      known[i] = std::sqrt(own(i) + weights_[i] * borrowed_variance(i));
      typical += borrowed_variance(i) / static_cast<double>(problem_.plain.count);
    }
    const std::shared_ptr<NoiseTerms> terms = copy_of(&terms_);
    terms->known = share_unseen<const List<double>>(std::move(known));
    const bool given = is_given();
    std::optional<Estimate> fit;
    moved->apply(rows_, [&](const Rows& rows) {
      const NoiseProblem problem{
          rows, problem_.threads, problem_.plain, problem_.learner, problem_.averaged, problem_.kind, problem_.kept, {},
          moved};
      fit = given ? learn_known(problem, *terms) : learn_shared(problem, *terms);
    });
    const double excess = given ? 0 : static_cast<double>(constrained(*fit).learned_noise->variance);
    // A y that is all but exact still needs a variance, for distances to be finite.
    const double least = terms_.known ? 0 : (std::max)(1e-8 * typical, 1e-290);
    for (Index i = 0; i < rows_.count; ++i)
      y_variances_[i] = weights_[i] > 0 ? (std::max)((own(i) + excess) / weights_[i], least) : 1;
    return std::move(*fit);
  }

  [[nodiscard]] bool is_given() const { return terms_.known && !terms_.excess; }

  [[nodiscard]] Estimate constrained(const Estimate& fit) const {
    return terms_.constrain ? terms_.constrain(fit) : fit;
  }

  /// The slopes of the features along one input, in each row, as loadings on the posterior's standard deviations.
  [[nodiscard]] List<double> loading_slopes(const Input& input, const Frame& frame, const Frame::Curve& curve,
                                            Real s2) const {
    List<double> slopes(rows_.count * frame.size());
    List<double> loadings(frame.size());
    Moves at = moves();
    const List<double> centre = at.inputs[input.column];
    for (const double way : {-1.0, 1.0}) {
      for (Index i = 0; i < rows_.count; ++i) at.inputs[input.column][i] = input.beside(centre[i], i, way);
      at.apply(rows_, [&](const Rows& moved) {
        frame.read(moved, [&](RowReader& reader, const double* values) {
          for (Index r = 0; r < reader.block().rows(); ++r) {
            const Index i = reader.row(r);
            const double width = input.beside(centre[i], i, 1) - input.beside(centre[i], i, -1);
            if (width == 0) continue;
            curve.loadings(values + r * frame.width(), loadings.data());
            plain_add(&slopes[i * frame.size()], way * static_cast<double>(std::sqrt(s2)) / width, loadings.data(),
                      frame.size());
          }
        });
      });
    }
    return slopes;
  }

  /// The tangents take the adjusted inputs for the true ones, but those are spread more widely, by the doubt about
  /// each. Let C be the share of the information that this doubt makes up, and h the pull on the coefficients of one
  /// standard error of a learned noise. The covariance is then (I - C)^-1 (I + h h') (I - C)^-1, where ISO's is I
  /// (Fuller, 1987, sections 1.2 and 3.2). ISO's stands while C is under 5%, so that a laboratory gets the standard's
  /// own figures.
  [[nodiscard]] Estimate to_second_order(Estimate fit) const {
    const auto& noise = static_cast<const FittedNoise&>(*fit.learned_noise);
    const Index size = noise.frame().size();
    Frame::Curve curve(noise.frame(), fit.central, 1);
    List<List<double>> slopes;
    for (const Input& input : inputs_)
      slopes.push_back(
          loading_slopes(input, noise.frame(), curve, Estimate(fit.central, fit.assumptions).noise.variance));
    List<Reals> c(size, Reals(size));
    Reals h(size);
    Real information = 0;  // About the learned variance.
    for (Index i = 0; i < rows_.count; ++i) {
      if (weights_[i] == 0) continue;
      const Real v = variance_of(i);
      const auto add_square = [&](Real factor, const Reals& vector) {
        for (Index j = 0; j < size; ++j) add_to(c[j], factor * vector[j] / v, vector);
      };
      Reals revealed(size);  // The errors of the inputs have the covariance diag(u^2) - (u^2 f')(u^2 f')' / v.
      for (Index k = 0; k < inputs_.size(); ++k) {
        const Reals own(&slopes[k][i * size], &slopes[k][i * size] + size);
        add_square(square(Real{inputs_[k].spreads[i]}), own);
        add_to(revealed, square(Real{inputs_[k].spreads[i]}) * inputs_[k].slopes[i], own);
      }
      add_square(-1 / v, revealed);
      add_to(h, 1 / (weights_[i] * v * v), revealed);
      information += 1 / square(weights_[i] * v) / 2;
    }
    for (Real& entry : h) entry *= is_given() ? 0 : 1 / std::sqrt(information);
    Real squares = square(inner(h, h) / 2);
    for (const Reals& row : c) squares += inner(row, row);
    const Real share = std::min<Real>(std::sqrt(squares) / 0.05L - 1, 1);
    if (!(share > 0)) return fit;
    for (Index j = 0; j < size; ++j) {
      for (Index k = 0; k < size; ++k) c[j][k] = (j == k ? 1 : 0) - share * c[j][k];
    }
    List<Reals> precision(size, Reals(size));
    for (Index j = 0; j < size; ++j) {
      for (Index k = 0; k <= j; ++k)
        precision[j][k] = inner(c[j], c[k]) - share * inner(c[j], h) * inner(c[k], h) / (1 + share * inner(h, h));
    }
    curve.take_precision(std::move(precision));
    fit.learned_noise = noise.widened(fit, curve);
    return fit;
  }

  const NoiseProblem& problem_;
  const NoiseTerms& terms_;
  const Rows& rows_;
  List<Input> inputs_;
  List<double> weights_;
  List<double> y_variances_;
};

#if BAYESLIN_BODIES

BAYESLIN_DECL Estimate learn_distances(const NoiseProblem& problem, const NoiseTerms& terms) {
  return DistanceFit(problem, terms).learn();
}

#endif

}  // namespace bayeslin::detail
