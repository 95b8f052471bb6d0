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
  return fit.predict(x);
}

template <class Fit>
Model wrap(const Fit& fit, const Columns& columns) {
  Model model{columns, {}, bl::summary(fit, columns.inputs), {}, {}};
  if constexpr (std::is_same_v<decltype(fit.basis()), Spline>) {
    const Eigen::VectorXd knots = fit.basis().knots();
    model.knots = {knots[0], knots[knots.size() - 1], static_cast<int>(knots.size() - 1)};
  }
  model.predict = [fit](const Eigen::MatrixXd& x, double level) {
    const bl::Prediction<double> prediction = predictive(fit, x);
    auto interval = prediction.interval(level);
    return Forecast{prediction.mean(), std::move(interval.lower), std::move(interval.upper)};
  };
  model.saved = [fit, columns] {
    const json document{{"format", "fit_csv"},
                        {"version", file_version},
                        {"target", columns.target},
                        {"inputs", columns.inputs},
                        {"fit", json(fit)}};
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

/// The prior whose scale the evidence learns. It is isotropic once each input is divided by its standard deviation, so
/// the units of a column change nothing.
Prior prior_shape(const Data& data, const Options& options) {
  if (options.spline) return Prior::differences(2);
  Eigen::MatrixXd sds(1, data.input_sds.size());
  for (Index j = 0; j < sds.size(); ++j) sds(j) = data.input_sds[j] > 0 ? data.input_sds[j] : 1;
  const Eigen::MatrixXd scales = Powers(sds.size(), options.degree)(sds);
  std::vector<bl::Spread> spreads;
  for (Index j = 0; j < data.sums.size(); ++j) spreads.emplace_back(bl::StdDev{j < scales.size() ? 1 / scales(j) : 1});
  return Prior::diagonal(spreads).with_flat_intercept();
}

template <class Basis>
Model fit_on(const Basis& basis, const Data& data, const Options& options) {
  const auto fit = [&](const auto& regression) { return wrap(regression.fit(data.sums), data.columns); };
  const bl::StdDev noise{options.noise_sd};
  try {
    if (options.model == "mle") return fit(bl::MleRegression(basis));
    if (options.model == "map") return fit(bl::MapRegression(basis, given_prior(options), noise));
    if (options.model == "bayes") return fit(bl::BayesianRegression(basis, given_prior(options), noise));
    return fit(bl::EvidenceRegression(basis, prior_shape(data, options)));
  } catch (const std::domain_error& error) {
    // The library numbers the features, and its remedy, after a semicolon, is for C++.
    std::string message = error.what();
    message = message.substr(0, message.find(';'));
    message += options.model == "evidence" ? "; try --model mle" : "; try fewer features, or --model evidence";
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
                          document.at("inputs").get<std::vector<std::string>>()};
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
