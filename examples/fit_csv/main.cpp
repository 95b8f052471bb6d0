// Fits a regression to the columns of a CSV file. docs/fit_csv.md is its manual.
#include <fstream>
#include <iostream>
#include <sstream>

#include "../support/plot.hpp"
#include "model.hpp"
#include "outputs.hpp"
#include "predict.hpp"

namespace fit_csv {
namespace {

void draw(const Model& model, const Sample& sample, double level, const std::string& path) {
  using Eigen::VectorXd;
  const auto size = static_cast<Index>(sample.x.size());
  const VectorXd grid = VectorXd::LinSpaced(1500, sample.least, sample.greatest).cwiseMin(sample.greatest);
  const Forecast curve = model.predict(grid, VectorXd::Ones(grid.size()), level);
  const auto& [target, inputs, weights] = model.columns;
  std::ostringstream band;
  band << 100 * level << "% prediction interval" << (weights.empty() ? "" : " at weight 1");

  support::Plot plot(target + " against " + inputs[0], inputs[0], target);
  plot.band(grid, curve.lower, curve.upper, band.str(), support::sky);
  (plot.*(size > 300 ? &support::Plot::dots : &support::Plot::points))(
      VectorXd::Map(sample.x.data(), size), VectorXd::Map(sample.y.data(), size),
      sample.partial ? "a sample of the data" : "data", support::vermilion);
  plot.line(grid, curve.mean, "fit", support::blue);
  if (!support::save(path, {plot})) throw std::runtime_error("--plot needs gnuplot");
}

/// Calls `write` with a stream to `draft`, which will become `path`.
template <class Write>
void write_file(const std::string& draft, const std::string& path, const Write& write) {
  std::ofstream out(draft, std::ios::binary);
  write(out);
  out.close();
  if (!out) throw std::runtime_error("cannot write " + path + ": " + std::strerror(errno));
}

void run(const Options& options) {
  // Files are checked before the pass over the data, which may be long.
  Outputs outputs({options.file, options.predict, options.load});
  const std::string predictions = outputs.add(options.output);
  const std::string picture = outputs.add(options.plot);
  const std::string saved = outputs.add(options.save);
  std::optional<support::CsvReader> unseen;
  if (!options.predict.empty()) unseen.emplace(options.predict, options.format);

  std::optional<Data> data;
  if (options.load.empty()) data = read_data(options);
  const Model model = data ? fit_model(*data, options) : load_model(options.load);

  if (!(std::cout << model.columns.target << ": " << model.summary << std::flush)) {
    throw std::runtime_error("cannot write to standard output");
  }
  if (!saved.empty()) write_file(saved, options.save, [&](std::ostream& out) { out << model.saved(); });
  if (!picture.empty()) draw(model, data->sample, options.level, picture);
  if (unseen) {
    write_file(predictions, options.output,
               [&](std::ostream& out) { write_predictions(model, *unseen, options, out); });
  }
  outputs.commit();
}

}  // namespace
}  // namespace fit_csv

int main(int argc, char** argv) {
  try {
    fit_csv::run(fit_csv::parse_options(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "fit_csv: " << error.what() << '\n';
    return 1;
  }
}
