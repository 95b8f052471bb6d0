#include "noise.hpp"

#include <bayeslin/noise/grouped.hpp>
#include <bayeslin/noise/serial.hpp>
#include <bayeslin/noise/student.hpp>
#include <bayeslin/noise/varying.hpp>
#include <set>

namespace fit_csv {

Noise::Noise(std::vector<NoiseFlag> flags, const support::CsvReader& file, Columns& columns)
    : flags_(std::move(flags)) {
  std::vector<Variable>& inputs = columns.inputs;
  const auto of_formula = static_cast<Index>(inputs.size());
  std::set<std::string> seen;
  for (const NoiseFlag& flag : flags_) {
    std::vector<Index>& places = places_.emplace_back();
    for (const std::string& given : flag.columns) {
      const Kind kind = flag.has_labels_at(places.size()) ? Kind::group : Kind::unknown;
      const bool slope = flag.kind == "grouped" && kind != Kind::group;
      const auto is_log = [&](const Variable& input) { return input.logged && input.label() == given; };
      auto place = slope ? std::find_if(inputs.begin(), inputs.end(), is_log) : inputs.end();
      if (place == inputs.end()) {
        const std::string name = file.header()[file.column(given)];
        const auto is_it = [&](const Variable& input) { return input.label() == name && input.kind == kind; };
        place = std::find_if(inputs.begin() + (slope ? 0 : of_formula), inputs.end(), is_it);
        if (place == inputs.end()) place = inputs.insert(place, {name, kind});
      }
      places.push_back(place - inputs.begin());
    }
    const std::string name =
        flag.kind + (flag.kind == "grouped" ? " " + inputs[static_cast<std::size_t>(places[0])].column : "");
    if (!seen.insert(name).second) throw FormulaError("--noise " + name + " is given twice");
  }
}

bl::Regression<Basis> Noise::added_to(bl::Regression<Basis> model, const Columns& columns) const {
  for (std::size_t n = 0; n < flags_.size(); ++n) {
    const std::string& kind = flags_[n].kind;
    const std::vector<Index>& places = places_[n];
    for (std::size_t k = 0; kind != "varying" && k < places.size(); ++k) {
      const Variable& input = columns.inputs[static_cast<std::size_t>(places[k])];
      if (!flags_[n].has_labels_at(k) && input.kind >= Kind::text)
        throw std::runtime_error("--noise " + kind + " needs numbers or dates, but " + support::cited(input.column) +
                                 " holds categories");
    }
    if (kind == "robust") {
      model = model.with_noise(bl::StudentNoise());
    } else if (kind == "grouped") {
      model = model.with_noise(bl::GroupedNoise(places[0]).with_slopes({places.begin() + 1, places.end()}));
    } else if (kind == "serial") {
      const bl::SerialNoise series(places[0]);
      model = model.with_noise(places.size() > 1 ? series.within(places[1]) : series);
    } else {
      model = model.with_noise(places.empty()
                                   ? bl::VaryingNoise()
                                   : bl::VaryingNoise(line_or_levels(columns, static_cast<std::size_t>(places[0]))));
    }
  }
  return model;
}

void Noise::check_times(const Eigen::MatrixXd& x) const {
  for (std::size_t n = 0; n < flags_.size(); ++n) {
    if (flags_[n].kind != "serial" || places_[n].size() > 1) continue;
    const auto times = x.col(places_[n][0]);
    if (2 * static_cast<Index>(std::set<double>(times.begin(), times.end()).size()) <= times.size())
      note(
          "many rows share a time, and are taken as one series; for one in each group, give --noise serial TIME GROUP");
  }
}

std::string Noise::advice_on(const bl::Finding& found, const Columns& columns) const {
  using Found = bl::Finding::Kind;
  const auto name = [&](Index k) { return columns.labels().at(static_cast<std::size_t>(k)); };
  if (found.kind == Found::missed_curve) return "Give the formula more freedom, as with s().";
  if (found.is_modelled) return "That is what --noise leaves.";
  if (found.kind == Found::uneven_slopes)
    return "Add " + name(found.place) + " after --noise grouped " + name(found.groups) + ".";
  if (found.kind == Found::serial_correlation) {
    return found.groups >= 0
               ? "Use --noise serial TIME " + name(found.groups) + " too."
               : "Use --noise serial TIME if the rows are in time, or --noise grouped GROUP if they come in groups.";
  }
  if (found.kind == Found::uneven_variance) {
    return std::string(columns.target.logged ? "Use" : "Use the log of the target or") + " --noise varying" +
           (found.is_along_an_input() ? ", or give it that column." : ".");
  }
  return found.kind == Found::outlier ? "If such rows are to be expected, use --noise robust." : "Use --noise robust.";
}

}  // namespace fit_csv
