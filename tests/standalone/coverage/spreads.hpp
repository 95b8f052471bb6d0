// Coverage where a few rows must tell of a spread, or of which of them is a blunder.
#pragma once

#include <cmath>
#include <string>
#include <utility>

#include "rates.hpp"

namespace coverage {

/// Twelve levels of three rows, and then new rows of each in turn. Each level's mean is its label.
inline Draw triplicates(Seeded& seeded, double sd_of_last) {
  Draw draw{MatrixXd(36 + fresh_rows, 1), seeded.normal(36 + fresh_rows, 1), VectorXd::Constant(1, 11)};
  for (Index i = 0; i < draw.y.size(); ++i) {
    draw.x(i) = static_cast<double>(i % 12);
    draw.y(i) = draw.x(i) + (i % 12 == 11 ? sd_of_last : 1) * draw.y(i);
  }
  return draw;
}

inline void study_levels() {
  const bl::Categorical<double> levels(2);
  for (const Index few : {3, 5}) {
    for (const auto& [words, ratio] : {std::pair("four times", 4.0), {"twice", 2.0}, {"a quarter of", 0.25}}) {
      study_awkward(
          "30 rows against " + std::to_string(few) + " of " + words + " their spread",
          bl::Regression(Any(levels)).with_noise(bl::VaryingNoise(levels)),
          [few, ratio = ratio](Seeded& seeded) {
            Draw draw{MatrixXd(30 + few + fresh_rows, 1), seeded.normal(30 + few + fresh_rows, 1), VectorXd::Ones(1)};
            for (Index i = 0; i < draw.y.size(); ++i) {
              draw.x(i) = i >= 30 && (i < 30 + few || i % 2 == 0) ? 1 : 0;
              if (draw.x(i) == 1) draw.y(i) = 1 + ratio * draw.y(i);
            }
            return draw;
          },
          0.2);
    }
  }
  const bl::Categorical<double> twelve(12);
  const bl::Regression means{Any(twelve)};
  study_awkward("12 levels of three rows, the last with ten times the spread",
                means.with_noise(bl::VaryingNoise(twelve)), [](Seeded& seeded) { return triplicates(seeded, 10); });
  study_awkward("a slope across 12 such levels, all alike, each with a spread of its own",
                bl::Regression(affine(1)).with_noise(bl::VaryingNoise(twelve)), [](Seeded& seeded) {
                  Draw draw = triplicates(seeded, 1);
                  draw.slopes(0) = 1;
                  return draw;
                });
  study_awkward("12 such levels under Student noise, the last with a blunder", means.with_noise(bl::StudentNoise()),
                [](Seeded& seeded) {
                  Draw draw = triplicates(seeded, 1);
                  draw.y(11) += 1000;
                  draw.y(36) += 1000;
                  return draw;
                });
}

/// Fifteen pairs, in which one row in twenty is off by 4 to 12 sds. The second column is a time, or a block.
inline void study_pairs() {
  const auto study = [](const char* name, const bl::Regression<Any>& model, Index period) {
    study_awkward(name, model, [period](Seeded& seeded) {
      Draw draw{MatrixXd(30 + fresh_rows, 2), seeded.normal(30 + fresh_rows, 1), VectorXd::Zero(14)};
      const VectorXd blocks = seeded.normal(5, 1);
      for (Index i = 0; i < draw.y.size(); ++i) {
        const Index level = i % 30 / 2;
        draw.x.row(i) << static_cast<double>(level), static_cast<double>(i % period);
        if (period == 5) draw.y(i) += blocks(i % 5);
        if (seeded.below(20) == 0) draw.y(i) += std::copysign(4 + 8 * seeded.uniform(), seeded.normal());
      }
      return draw;
    });
  };
  const bl::Regression means =
      bl::Regression(Any(bl::select_columns(bl::Categorical<double>(15), {0}, 2))).with_noise(bl::StudentNoise());
  study("15 pairs under Student noise, with one row in 20 off by 4 to 12 sds, as are new rows", means, 1);
  study("the same in 5 blocks", means.with_noise(bl::GroupedNoise(1)), 5);
}

inline void study_spreads() {
  for (const Index inputs : {3, 8, 15}) {
    const auto draw = [&](Seeded& seeded) {
      Draw data = linear_draw(seeded, 50, inputs, 1);
      const VectorXd curve = data.x.rowwise().sum();
      data.y = curve.array() +
               (data.y - curve).array() * (0.5 * curve.array() / std::sqrt(static_cast<double>(inputs))).exp();
      return data;
    };
    const bl::Regression model(affine(inputs));
    study_awkward("50 rows, and a spread by " + std::to_string(inputs) + " inputs",
                  model.with_noise(bl::VaryingNoise(bl::Linear(inputs))), draw);
    study_awkward("the same, by the fitted value", model.with_noise(bl::VaryingNoise()), draw);
  }
}

/// The sd is any function of an input that is uniform from 0 to 100.
inline void study_shapes() {
  const auto study = [](const char* name, Index rows, double (*sd)(double)) {
    study_awkward(name, bl::Regression(affine(1)).with_noise(bl::VaryingNoise()), [&](Seeded& seeded) {
      const MatrixXd x = seeded.uniform(rows + fresh_rows, 1, 0, 100);
      return Draw{x, 2 * x + x.unaryExpr(sd).cwiseProduct(seeded.normal(x.rows(), 1)), VectorXd::Constant(1, 2)};
    });
  };
  study("100 rows whose spread rises along a fifth of the line, and then is level", 100,
        [](double x) { return std::min(0.1 + x / 10, 2.0); });
  study("30 rows whose spread is most in the middle, as a proportion's is", 30,
        [](double x) { return std::sqrt((x + 1) * (101 - x)) / 25; });
  study("30 rows whose spread in the middle is a tenth of that at the ends", 30,
        [](double x) { return std::hypot(0.1 * (x - 50), 0.5); });
}

inline void study_standards() {
  const auto study = [](const char* name, const VectorXd& standards, Index times, double floor) {
    study_awkward(name, bl::Regression(affine(1)).with_noise(bl::VaryingNoise()), [&](Seeded& seeded) {
      const Index rows = times * standards.size() + fresh_rows;
      Draw draw{MatrixXd(rows, 1), seeded.normal(rows, 1), VectorXd::Ones(1)};
      for (Index i = 0; i < rows; ++i) {
        draw.x(i) = standards(i % standards.size());
        draw.y(i) = draw.x(i) + std::hypot(floor, 0.05 * draw.x(i)) * draw.y(i);
      }
      return draw;
    });
  };
  const VectorXd close = (VectorXd(10) << 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000).finished();
  const VectorXd decades = Eigen::Vector4d(1, 10, 100, 1000);
  study("standards 1, 2, 5, ..., 1000, read three times with a noise of 5%", close, 3, 0);
  study("the same, above a floor of 1", close, 3, 1);
  study("standards 1, 10, 100 and 1000, read three times", decades, 3, 0);
  study("the same read once, beside ten blanks with a noise of 0.002",
        (VectorXd(14) << VectorXd::Zero(10), decades).finished(), 1, 0.002);
  study("standards 0, 200, ..., 1000, read three times above a floor of 0.02", VectorXd::LinSpaced(6, 0, 1000), 3,
        0.02);
  study("standards 0, and 1, 10, 100 and 1000 of each sign, above a floor of 0.05",
        (VectorXd(9) << -decades, 0, decades).finished(), 3, 0.05);
}

/// 60 steps of a walk in the logarithm, read to 5%, and then the steps to forecast. y also has a line in another input.
inline void study_sales() {
  const bl::Regression line(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)));
  study_awkward(
      "a walk in log y, read to 5%, under a spread by the fitted value",
      line.with_noise(bl::SerialNoise(1)).with_noise(bl::VaryingNoise()),
      [](Seeded& seeded) {
        Draw draw{seeded.normal(60 + fresh_rows, 2), VectorXd(60 + fresh_rows), VectorXd::Constant(1, 5)};
        double log_level = std::log(100);
        for (Index i = 0; i < draw.y.size(); ++i) {
          draw.x(i, 1) = static_cast<double>(i);
          log_level += 0.1 * seeded.normal();
          draw.y(i) = (std::exp(log_level) + 5 * draw.x(i, 0)) * (1 + 0.05 * seeded.normal());
        }
        return draw;
      },
      10);
  study_awkward(
      "standards from 1 to 1000 on an instrument whose gain drifts, under the same",
      line.with_noise(bl::SerialNoise(1)).with_noise(bl::VaryingNoise()),
      [](Seeded& seeded) {
        Draw draw{MatrixXd(60 + fresh_rows, 2), VectorXd(60 + fresh_rows), VectorXd::Constant(1, 1)};
        double drift = 0.03 * seeded.normal();
        for (Index i = 0; i < draw.y.size(); ++i) {
          draw.x.row(i) << std::pow(10, i % 4), static_cast<double>(i);
          drift = 0.8 * drift + 0.018 * seeded.normal();
          draw.y(i) = draw.x(i, 0) * (1 + drift + 0.01 * seeded.normal());
        }
        return draw;
      },
      10);
}

}  // namespace coverage
