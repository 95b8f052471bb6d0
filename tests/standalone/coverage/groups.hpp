// Coverage where the groups are few, or few of them show an effect.
#pragma once

#include <string>

#include "rates.hpp"

namespace coverage {

inline void study_few() {
  const bl::Regression line(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)));
  study_awkward("a slope across 30 groups, of which all but two have one row", line.with_noise(bl::GroupedNoise(1)),
                [](Seeded& seeded) {
                  Draw draw{seeded.normal(32 + fresh_rows, 2), seeded.normal(32 + fresh_rows, 1), VectorXd::Ones(1)};
                  const VectorXd offsets = 2 * seeded.normal(draw.y.size(), 1);
                  for (Index i = 0; i < draw.y.size(); ++i) {
                    const Index group = i < 4 ? i / 2 : i;
                    draw.x(i, 1) = static_cast<double>(group);
                    draw.y(i) += draw.x(i, 0) + offsets(group);
                  }
                  return draw;
                });
  for (const Index groups : {4, 6, 10}) {
    study_awkward(
        "an effect between " + std::to_string(groups) + " groups of 8, whose sd is twice the noise's",
        line.with_noise(bl::GroupedNoise(1)), [&](Seeded& seeded) {
          Draw draw{MatrixXd(8 * groups + fresh_rows, 2), seeded.normal(8 * groups + fresh_rows, 1), VectorXd::Ones(1)};
          const VectorXd offsets = 2 * seeded.normal(groups + fresh_rows, 1);
          for (Index i = 0; i < draw.y.size(); ++i) {
            const Index group =
                i < 8 * groups || i % 2 == 0 ? i % groups : i - 7 * groups;  // Half of the new rows are in new groups.
            draw.x.row(i) << static_cast<double>(group % 2), static_cast<double>(group);
            draw.y(i) += draw.x(i, 0) + offsets(group);
          }
          return draw;
        });
  }
}

/// Four runs through seven standards, whose gains differ by 5%. Half of the new rows are in new runs.
inline void study_gains() {
  const auto model = bl::Regression(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)))
                         .with_noise(bl::GroupedNoise(1).with_slopes({0}));
  const auto study = [](const char* name, const bl::Regression<Any>& fitted, double floor, double share) {
    study_awkward(name, fitted, [=](Seeded& seeded) {
      const VectorXd standards = (VectorXd(7) << 1, 2, 5, 10, 20, 50, 100).finished();
      Draw draw{MatrixXd(28 + fresh_rows, 2), seeded.normal(28 + fresh_rows, 1), VectorXd::Ones(1)};
      const VectorXd gains = 1 + 0.05 * seeded.normal(draw.y.size(), 1).array();
      for (Index i = 0; i < draw.y.size(); ++i) {
        const Index run = i < 28 || i % 2 == 0 ? i % 28 / 7 : i;
        const double x = standards(i % 7);
        draw.x.row(i) << x, static_cast<double>(run);
        draw.y(i) = gains(run) * x + (floor + share * x) * draw.y(i);
      }
      return draw;
    });
  };
  study("4 runs through standards from 1 to 100, which differ only in gain", model, 1, 0);
  study("the same with a noise of 3%", model.with_noise(bl::VaryingNoise()), 0, 0.03);
}

/// Precise readings of `sloped` groups at six inputs, and of `single` others at the first of those. New rows are of the
/// former, or of new groups.
inline void study_shown_slope(Index sloped, Index single) {
  const auto model = bl::Regression(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)))
                         .with_noise(bl::GroupedNoise(1).with_slopes({0}));
  const std::string name = "a slope that " + std::to_string(sloped) + " groups show precisely, beside " +
                           std::to_string(single) + " of one row";
  study_awkward(name, model, [=](Seeded& seeded) {
    const Index rows = 6 * sloped + single;
    Draw draw{MatrixXd(rows + fresh_rows, 2), 0.05 * seeded.normal(rows + fresh_rows, 1), VectorXd::Ones(1)};
    const MatrixXd effects = seeded.normal(draw.y.size(), 2);
    for (Index i = 0; i < draw.y.size(); ++i) {
      const Index group = i < 6 * sloped || (i >= rows && i % 2 == 0) ? i / 6 % sloped : i;
      const double x = i < 6 * sloped || i >= rows ? static_cast<double>(i % 6) : 0;
      draw.x.row(i) << x, static_cast<double>(group);
      draw.y(i) += 2 * effects(group, 0) + (1 + effects(group, 1)) * x;
    }
    return draw;
  });
}

/// Each group has 8 rows and a slope of its own, and the arms take turns. Every second new row is of a new group.
inline void study_arms(Index groups) {
  const auto model = bl::Regression(affine(2)).with_noise(bl::GroupedNoise(2).with_slopes({0}));
  study_awkward("an effect between " + std::to_string(groups) + " groups with slopes, both of 10 noise sds", model,
                [=](Seeded& seeded) {
                  const Index rows = 8 * groups;
                  Draw draw{MatrixXd(rows + fresh_rows, 3), seeded.normal(rows + fresh_rows, 1), VectorXd::Zero(1)};
                  const MatrixXd effects = 10 * seeded.normal(draw.y.size(), 2);
                  for (Index i = 0; i < draw.y.size(); ++i) {
                    const Index group = i < rows || i % 2 == 0 ? i / 8 % groups : i;
                    const double time = static_cast<double>(i % 8) / 3.5 - 1;
                    draw.x.row(i) << time, static_cast<double>(group % 2), static_cast<double>(group);
                    draw.y(i) += effects(group, 0) + effects(group, 1) * time;
                  }
                  return draw;
                });
}

/// The curves of the fitted groups, each of which has its own offset, slope and spread.
inline void study_own_curves(Index groups, Index rows) {
  const auto model = bl::Regression(Any(bl::select_columns(bl::Polynomial(1), {0}, 2)))
                         .with_noise(bl::GroupedNoise(1).with_slopes({0}))
                         .with_noise(bl::VaryingNoise(bl::select_columns(bl::Categorical<double>(groups), {1}, 2)));
  Seeded seeded(5);
  Rate observations, curves;
  for (int run = 0; run < (runs + 9) / 10; ++run) {
    const MatrixXd effects = seeded.normal(groups, 3);
    MatrixXd x(groups * rows, 2);
    VectorXd curve(x.rows()), y(x.rows()), again(x.rows());
    for (Index i = 0; i < x.rows(); ++i) {
      const Index group = i / rows;
      x.row(i) << static_cast<double>(i % rows), static_cast<double>(group);
      curve(i) = 5 * effects(group, 0) + 2 * effects(group, 1) * x(i, 0);
      y(i) = curve(i) + std::exp(effects(group, 2) / 2) * seeded.normal();
      again(i) = curve(i) + std::exp(effects(group, 2) / 2) * seeded.normal();
    }
    const auto predictions = model.fit(x, y).predict(x);
    observations.add(predictions.interval(0.95), again);
    curves.add(predictions.mean_interval(0.95), curve);
  }
  std::printf("| the curves of %td groups of %td, each with its own slope and spread |", groups, rows);
  observations.print(93, 98);
  curves.print(93, 98);
  std::printf("\n");
}

}  // namespace coverage
