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
};

struct Season {
  double period;
  int count;  ///< Of the harmonics, or of the equal steps that each get a level.
};

/// One --noise.
struct NoiseFlag {
  std::string kind;
  std::vector<std::string> words;
  bool has_excess = false;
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
  std::optional<Season> full_season;
  std::string model = "regression";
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
