// The model's file. docs/fit_csv.md lists its fields.
#include <bayeslin/interop/json.hpp>
#include <fstream>

#include "model.hpp"

namespace fit_csv {
namespace {

using nlohmann::json;

constexpr int newest_version = 2;
const std::vector<std::string> kind_names{"unknown", "number", "boolean", "date", "time", "text", "factor", "group"};

json described(const Variable& variable) {
  return {{"kind", kind_names[static_cast<std::size_t>(variable.kind)]},
          {"log", variable.logged},
          {"levels", variable.levels}};
}

void read_description(const json& description, Variable& variable) {
  const auto name = std::find(kind_names.begin() + 1, kind_names.end(), description.at("kind").get<std::string>());
  if (name == kind_names.end()) throw std::runtime_error("a column is of an unknown kind");
  variable.kind = static_cast<Kind>(name - kind_names.begin());
  description.at("log").get_to(variable.logged);
  description.at("levels").get_to(variable.levels);
  if (variable.has_levels() && variable.levels.empty()) throw std::runtime_error("a category has no levels");
}

AnyFit read_fit(const json& fit) {
  const auto type = fit.at("type").get<std::string>();
  if (type == "MleFit") return fit.get<bl::MleFit<Basis>>();
  if (type == "MapFit") return fit.get<bl::MapFit<Basis>>();
  if (type == "BayesianFit") return fit.get<bl::BayesianFit<Basis>>();
  if (type == "EvidenceFit") return fit.get<bl::EvidenceFit<Basis>>();
  return fit.get<FormulaFit>();
}

}  // namespace

std::string saved_text(const Model& model) {
  const auto& [target, inputs, weights] = model.columns;
  json document{{"format", "fit_csv"}, {"version", 1}, {"target", target.column}, {"inputs", json::array()}};
  document["fit"] = std::visit([](const auto& fit) { return json(fit); }, model.fit);
  if (!weights.empty()) document["weights"] = weights;
  for (const Variable& input : inputs) document["inputs"].push_back(input.column);

  const auto is_number = [](const Variable& variable) { return variable.kind == Kind::number; };
  if (!model.formula.empty() || !std::all_of(inputs.begin(), inputs.end(), is_number)) {
    document["version"] = newest_version;
    document["formula"] = model.formula;
    document["columns"].push_back(described(target));
    for (const Variable& input : inputs) document["columns"].push_back(described(input));
  }
  try {
    return document.dump() + '\n';
  } catch (const json::type_error&) {
    throw std::runtime_error("--save needs the names of columns and levels in UTF-8; save the data as CSV in UTF-8");
  }
}

Model load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
  try {
    const json document = json::parse(file);
    if (document.at("format") != "fit_csv") throw std::runtime_error("it was not written by --save");
    const json& version = document.at("version");
    if (version != 1 && version != newest_version)
      throw std::runtime_error("it is of a newer version; upgrade fit_csv");

    Columns columns{{document.at("target").get<std::string>(), Kind::number}, {}, document.value("weights", "")};
    for (const json& name : document.at("inputs")) columns.inputs.push_back({name.get<std::string>(), Kind::number});
    for (std::size_t k = 0; version != 1 && k <= columns.inputs.size(); ++k)
      read_description(document.at("columns").at(k), k == 0 ? columns.target : columns.inputs[k - 1]);

    const json& fit = document.at("fit");
    Model model{std::move(columns), read_fit(fit), {}, document.value("formula", "")};
    if (model.formula.empty() && model.columns.inputs.empty()) throw std::runtime_error("it names no inputs");
    if (fit.at("basis").at("type") == "BSpline") {
      const auto knots = fit.at("basis").at("knots").get<std::vector<double>>();
      model.knots = {knots.front(), knots.back(), static_cast<int>(knots.size() - 1)};
    }
    return model;
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot load " + path + " as a model: " + error.what());
  }
}

}  // namespace fit_csv
