// Fits a regression to the columns of a CSV file. docs/fit_csv.md is its manual.
#include <fstream>
#include <iostream>

#include "advice.hpp"
#include "model.hpp"
#include "outputs.hpp"
#include "predict.hpp"
#include "progress.hpp"

namespace fit_csv {
namespace {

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

  const Model model = options.load.empty() ? fit_file(options, picture) : load_model(options.load);
  if (!(std::cout << model.fit.summary() << std::flush)) {
    throw std::runtime_error("cannot write to standard output");
  }
  for (const std::string& warning : model.warnings) note(warning);
  if (!saved.empty()) write_file(saved, options.save, [&](std::ostream& out) { out << saved_text(model); });
  if (unseen) {
    write_file(predictions, options.output,
               [&](std::ostream& out) { write_predictions(model.fit, *unseen, options.level, out); });
  }
  outputs.commit();
}

}  // namespace
}  // namespace fit_csv

int main(int argc, char** argv) {
  const fit_csv::Options options = fit_csv::parse_options(argc, argv);
  try {
    fit_csv::run(options);
  } catch (const bayeslin::Refusal& refusal) {
    fit_csv::note(fit_csv::message_of(refusal, options));
    return fit_csv::is_a_mistake(refusal) ? 2 : 1;
  } catch (const std::exception& error) {
    fit_csv::note(error.what());
    return 1;
  }
}
