// Grunfeld's firms: each invests more as its value grows, but from a level of its own.
// Link with libcsv, and define BAYESLIN_DATA_DIR as the path of examples/data.
#include <bayeslin/bayeslin.hpp>
#include <cmath>
#include <iostream>
#include <map>
#include <string>

#include "support/csv.hpp"
#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

int main() {
  // Each row of x is the log of a firm's value in one year, and a number for the firm.
  const char* path = BAYESLIN_DATA_DIR "/grunfeld.csv";
  MatrixXd x = support::read_columns(path, {"value", "invest"}).array().log();
  const VectorXd y = x.col(1);
  std::map<std::string, double> firms;
  support::CsvReader file(path);
  file.read_header({"firm"});
  for (Index i = 0; file.next(); ++i)
    x(i, 1) = firms.emplace(file.cell(file.column("firm")), firms.size()).first->second;

  const auto fit = bl::Regression(bl::Polynomial(1)).with_noise(bl::GroupedNoise(1)).fit(x, y);
  std::cout << bl::summary(fit, {"log value", "firm"});

  MatrixXd stranger(50, 2);
  stranger << VectorXd::LinSpaced(50, 3.2, 8.9), VectorXd::Constant(50, -1);
  const auto [lower, upper] = fit.predict(stranger).interval(0.95);
  support::Plot plot("Eleven firms over twenty years", "log market value", "log investment");
  plot.band(stranger.col(0), lower, upper, "95% interval for a new firm", support::sky)
      .dots(x.col(0), y, "years", support::black);
  for (Index first = 0; first < x.rows(); first += 20) {
    const MatrixXd years = x.middleRows(first, 20);
    plot.line(years.col(0), fit.predict_mean(years), "each firm's own line", support::blue);
  }
  support::save("groups.png", {plot});
}
