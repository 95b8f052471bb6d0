// What the command line asks for.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../support/csv.hpp"

namespace fit_csv {

struct Knots {
  double from;
  double to;
  int pieces;

  /// Refuses the current row of `file` if `x`, from column `j`, is outside them.
  void check(const support::CsvReader& file, std::size_t j, double x) const {
    if (x < from || x > to) file.refuse(j, "is outside the spline's range; fit with a wider --spline");
  }
};

struct Season {
  double period;
  int harmonics;
};

/// Waves that give each of `steps` equal steps of the period a level of its own.
struct FullSeason {
  double period;
  int steps;
};

/// One --noise.
struct NoiseFlag {
  std::string kind;
  std::vector<std::string> columns;

  /// Whether its column k holds the labels of groups.
  [[nodiscard]] bool has_labels_at(std::size_t k) const { return kind == (k == 0 ? "grouped" : "serial"); }
};

/// A path or a name that was not given is empty.
struct Options {
  std::string file;
  support::CsvFormat format;
  std::string target;
  std::vector<std::string> inputs;
  std::string weights;

  std::string formula;
  bool shrink = false;
  std::vector<NoiseFlag> noises;

  int degree = 1;
  std::optional<Knots> spline;
  std::optional<Season> season;
  std::optional<FullSeason> full_season;
  std::string model = "evidence";
  double prior_sd = 1;
  std::optional<double> noise_sd;

  std::string predict;
  std::string output;
  double level = 0.95;
  std::string plot;
  std::string save;
  std::string load;
};

/// Exits after `--help`, or with status 2 after a mistake.
Options parse_options(int argc, char** argv);

}  // namespace fit_csv
