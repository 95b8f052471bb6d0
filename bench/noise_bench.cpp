// Each kind of noise on all the rows, beside ten fits of a tenth each. Ten times the rows should cost at most 12 times
// as much, which is a ratio of 0.83 or more in the table. The peers in R and Python are in others/.
#include "support/problems.hpp"

namespace bench::noise {

/// Inputs are a time and a group of 20 rows. The noise has a little of everything.
template <class Noise>
void growth(Contest& contest, const Noise& noise) {
  const Index rows = contest.size().rows;
  const MatrixXd draws = random_matrix(rows, 3, 1);
  MatrixXd x(rows, 2);
  VectorXd y(rows);
  double lingering = 0;
  for (Index i = 0; i < rows; ++i) {
    x.row(i) << static_cast<double>(i), std::floor(static_cast<double>(i) / 20);
    lingering = 0.8 * lingering + draws(i, 0);
    y(i) = x(i, 0) + lingering + draws(i, 1) * std::exp(draws(i, 2));
  }
  const auto model = bl::Regression(bl::AnyBasis(bl::select_columns(bl::Polynomial(1), {0}, 2))).with_noise(noise);
  VectorXd slope;
  const auto tenths = [&] {
    for (Index first = 0; first < rows; first += rows / 10)
      slope = model.fit(MatrixXd(x.middleRows(first, rows / 10)), VectorXd(y.segment(first, rows / 10)))
                  .coefficients()
                  .tail(1);
  };
  const auto answer = [&] { return slope; };
  contest.run({"ours", [&] { slope = model.fit(x, y).coefficients().tail(1); }, answer},
              {{"ten tenths", tenths, answer}}, 1e-3);
}

const std::vector<Size> sizes{{1'000'000, 2}};
const Job serial("noise, serial", sizes, [](Contest& contest) { growth(contest, bl::SerialNoise(0)); });
const Job grouped("noise, grouped", sizes, [](Contest& contest) { growth(contest, bl::GroupedNoise(1)); });
const Job student("noise, Student", sizes, [](Contest& contest) { growth(contest, bl::StudentNoise()); });
const Job varying("noise, varying", sizes,
                  [](Contest& contest) { growth(contest, bl::VaryingNoise(bl::Polynomial(1))); });

}  // namespace bench::noise
