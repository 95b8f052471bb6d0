#include "model.hpp"

#include <bayeslin/interop/json.hpp>
#include <bayeslin/regression/summary.hpp>
#include <fstream>
#include <type_traits>

namespace fit_csv {
namespace {

using nlohmann::json;
using Prior = bl::Prior<double>;

constexpr int file_version = 1;

template <class Basis>
bl::Prediction<double> predictive(const bl::MapFit<Basis>& fit, const Eigen::MatrixXd& x) {
  return fit.predict_plug_in(x);
}

template <class Fit>
bl::Prediction<double> predictive(const Fit& fit, const Eigen::MatrixXd& x) {
  if (fit.degrees_of_freedom() <= 0) {
    throw std::runtime_error(
        "there are no more rows than coefficients, so the noise is unknown and there are no intervals; add rows, or "
        "fit with --model evidence and --noise-sd");
  }
  return fit.predict(x);
}

template <class Fit>
Model wrap(const Fit& fit, const Columns& columns) {
  Model model{columns, {}, bl::summary(fit, columns.inputs), {}, {}};
  if constexpr (std::is_same_v<decltype(fit.basis()), Spline>) {
    const Eigen::VectorXd knots = fit.basis().knots();
    model.knots = {knots[0], knots[knots.size() - 1], static_cast<int>(knots.size() - 1)};
  }
  model.predict = [fit](const Eigen::MatrixXd& x, const Eigen::VectorXd& weights, double level) {
    const bl::Prediction<double> prediction = predictive(fit, x).weighted(weights);
    auto interval = prediction.interval(level);
    return Forecast{prediction.mean(), std::move(interval.lower), std::move(interval.upper)};
  };
  model.saved = [fit, columns] {
    json document{{"format", "fit_csv"},
                  {"version", file_version},
                  {"target", columns.target},
                  {"inputs", columns.inputs},
                  {"fit", json(fit)}};
    if (!columns.weights.empty()) document["weights"] = columns.weights;
    try {
      return document.dump() + '\n';
    } catch (const json::type_error&) {
      throw std::runtime_error("--save needs the names of the columns in UTF-8; save the data as CSV in UTF-8");
    }
  };
  return model;
}

/// The prior of `--prior-sd`.
Prior given_prior(const Options& options) {
  const bl::StdDev sd{options.prior_sd};
  return options.spline ? Prior::differences(2, sd) : Prior::isotropic(sd).with_flat_intercept();
}

/// The prior whose scale the evidence learns. The units and the origin of a column change nothing.
Prior prior_shape(const Data& data, const Options& options) {
  if (options.spline) return Prior::differences(2);
  if (options.degree > 1) return Prior::standardized();

  // The features are the intercept, the inputs (at degree 1) and any waves. Only the inputs have units to take out.
  std::vector<bl::Spread> spreads(static_cast<std::size_t>(data.sums.size()), bl::StdDev{1});
  for (Index j = 0; options.degree == 1 && j < data.input_sds.size(); ++j) {
    if (data.input_sds[j] > 0) spreads[static_cast<std::size_t>(j) + 1] = bl::StdDev{1 / data.input_sds[j]};
  }
  return Prior::diagonal(spreads).with_flat_intercept();
}

/// What to do, in terms of flags, about a fit that the library has refused with this message.
std::string remedy(const std::string& message, const Options& options) {
  const auto says = [&message](const char* words) { return message.find(words) != message.npos; };
  if (says("rescale")) return "rescale the data";
  if (says("with_fixed_noise")) return "give the noise with --noise-sd";
  if (options.model == "mle") {
    if (!options.season || !says("Fourier::season")) return "use fewer features, or --model evidence";
    return "use fewer harmonics, or --model evidence. If the input moves in equal steps, such as the 12 months of a "
           "year, --full-season PERIOD STEPS in place of --season gives all the waves that they can show";
  }
  if (options.spline) return "add rows, at other values of the input";
  if (options.model == "evidence") return "add rows, or use --model bayes with --prior-sd and --noise-sd";
  return "use fewer features, or a smaller --prior-sd";
}

template <class Basis>
Model fit_on(const Basis& basis, const Data& data, const Options& options) {
  const auto fit = [&](const auto& regression) { return wrap(regression.fit(data.sums), data.columns); };
  const bl::StdDev noise{options.noise_sd.value_or(1)};
  try {
    if (options.model == "mle") return fit(bl::MleRegression(basis));
    if (options.model == "map") return fit(bl::MapRegression(basis, given_prior(options), noise));
    if (options.model == "bayes") return fit(bl::BayesianRegression(basis, given_prior(options), noise));
    const bl::EvidenceRegression evidence(basis, prior_shape(data, options));
    return fit(options.noise_sd ? evidence.with_fixed_noise(noise) : evidence);
  } catch (const std::domain_error& error) {
    // The library numbers the features, and its remedy, after a semicolon, is for C++.
    const std::string refusal = error.what();
    std::string message = refusal.substr(0, refusal.find(';')) + "; " + remedy(refusal, options);
    if (message.find("feature ") != message.npos) {
      message += "\nThe features are:";
      int j = 0;
      for (const std::string& name : basis.feature_names(data.columns.inputs)) {
        message += "\n  " + std::to_string(j++) + ": " + support::cited(name);
      }
    }
    throw std::runtime_error(message);
  }
}

template <class Basis>
Model load_on(const json& fit, const Columns& columns) {
  const auto type = fit.at("type").get<std::string>();
  if (type == "MleFit") return wrap(fit.get<bl::MleFit<Basis>>(), columns);
  if (type == "MapFit") return wrap(fit.get<bl::MapFit<Basis>>(), columns);
  if (type == "BayesianFit") return wrap(fit.get<bl::BayesianFit<Basis>>(), columns);
  return wrap(fit.get<bl::EvidenceFit<Basis>>(), columns);
}

}  // namespace

Model fit_model(const Data& data, const Options& options) {
  return std::visit([&](const auto& basis) { return fit_on(basis, data, options); }, data.basis);
}

Model load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
  try {
    const json document = json::parse(file);
    if (document.at("format") != "fit_csv") throw std::runtime_error("it was not written by --save");
    if (document.at("version") != file_version) throw std::runtime_error("it is of a newer version; upgrade fit_csv");
    const Columns columns{document.at("target").get<std::string>(),
                          document.at("inputs").get<std::vector<std::string>>(), document.value("weights", "")};
    if (columns.inputs.empty()) throw std::runtime_error("it names no inputs");
    const json& fit = document.at("fit");
    const auto basis = fit.at("basis").at("type").get<std::string>();
    if (basis == "BSpline") return load_on<Spline>(fit, columns);
    return basis == "Concat" ? load_on<Seasonal>(fit, columns) : load_on<Powers>(fit, columns);
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot load " + path + " as a model: " + error.what());
  }
}

}  // namespace fit_csv
