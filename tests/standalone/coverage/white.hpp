// Coverage and false alarms under white noise.
#pragma once

#include "rates.hpp"

namespace coverage {

inline void study_slopes() {
  std::printf(
      "| rows | inputs | signal | new observations: `Regression` | evidence | least squares "
      "| slopes: `Regression` | evidence | least squares |\n|--:|--:|--:|--:|--:|--:|--:|--:|--:|\n");
  const auto prior = bl::Prior<double>::standardized();
  for (const Index rows : {10, 20, 50}) {
    for (const Index inputs : {1, 5}) {
      for (const double signal : {0.3, 1.0}) {
        Seeded seeded(1);
        Rates ours, evidence, least_squares;
        for (int run = 0; run < runs; ++run) {
          const Draw draw = linear_draw(seeded, rows, inputs, signal);
          ours.add(bl::Regression(affine(inputs), prior), draw);
          evidence.add(bl::EvidenceRegression(affine(inputs), prior), draw);
          least_squares.add(bl::MleRegression(affine(inputs)), draw);
        }
        std::printf("| %td | %td | %g |", rows, inputs, signal);
        ours.observations.print(93, 97);
        evidence.observations.print();
        least_squares.observations.print(95, 95);  // It is exact, and so checks the study.
        ours.slopes.print(89);
        evidence.slopes.print();
        least_squares.slopes.print(95, 95);
        std::printf("\n");
      }
    }
  }
}

inline void study_spline() {
  std::printf("\n| rows | new observations of a sine: `Regression` | evidence |\n|--:|--:|--:|\n");
  for (const Index rows : {10, 20, 50, 200}) {
    Seeded seeded(2);
    Rates ours, evidence;
    for (int run = 0; run < runs; ++run) {
      const Draw draw = sine_draw(seeded, rows);
      ours.add(bl::Regression(spline()), draw);
      evidence.add(bl::EvidenceRegression(spline(), bl::Prior<double>::differences(2)), draw);
    }
    std::printf("| %td |", rows);
    ours.observations.print(92);
    evidence.observations.print();
    std::printf("\n");
  }
}

inline void study_false_alarms() {
  std::printf(
      "\n| rows | runs with a warning: 1 input | 5 inputs | 5, standardized | spline |\n|--:|--:|--:|--:|--:|\n");
  for (const Index rows : {10, 20, 50, 300}) {
    const auto study = [&](const bl::Regression<Any>& model, Index inputs) {
      Seeded seeded(3);
      Rate alarms;
      for (int run = 0; run < runs; ++run) {
        const Draw draw = inputs > 0 ? linear_draw(seeded, rows, inputs, 1) : sine_draw(seeded, rows);
        const auto found = bl::diagnose(model.fit(draw.known_x(), draw.known_y()), draw.known_x(), draw.known_y());
        alarms.add(found.warnings().empty() ? 0 : 1);
      }
      alarms.print(0, 6);
    };
    std::printf("| %td |", rows);
    study(bl::Regression(affine(1)), 1);
    study(bl::Regression(affine(5)), 5);
    study(bl::Regression(affine(5), bl::Prior<double>::standardized()), 5);
    study(bl::Regression(spline()), 0);
    std::printf("\n");
  }
}

}  // namespace coverage
