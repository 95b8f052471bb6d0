// The model's file.
#include <bayeslin/interop/json.hpp>
#include <fstream>

#include "model.hpp"

namespace fit_csv {

Model load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
  try {
    return {nlohmann::json::parse(file).get<bayeslin::FormulaFit>()};
  } catch (const bayeslin::Refusal& refusal) {
    throw std::runtime_error("cannot load " + path + " as a model: " + refusal.cause());
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error("cannot load " + path + " as a model: " + error.what());
  }
}

std::string saved_text(const Model& model) try {
  return nlohmann::json(model.fit).dump() + '\n';
} catch (const nlohmann::json::type_error&) {
  throw std::runtime_error("--save needs the names of columns and levels in UTF-8; save the data as CSV in UTF-8");
}

}  // namespace fit_csv
