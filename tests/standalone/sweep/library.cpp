// Puts a problem to the library, as a user would.
#include <bayeslin/bayeslin.hpp>
#include <stdexcept>
#include <type_traits>

#include "sweep.hpp"

namespace sweep {
namespace {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::MatrixXf;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Call>
Answer attempt(Call call) {
  try {
    return {call().template cast<double>(), ""};
  } catch (const std::domain_error& error) {
    return {{}, error.what()};
  }
}

VectorXd one(double value) { return VectorXd::Constant(1, value); }

template <class Scalar = double>
auto intercept_of(const Problem& p) {
  return bl::with_intercept(bl::Linear<Scalar>(p.x.cols()));
}

bl::BSpline<> spline_of(const Problem& p) { return bl::BSpline<>(p.knots, p.degree); }
auto fourier_of(const Problem& p) { return bl::with_intercept(bl::Fourier<>(p.period, p.harmonics)); }

template <class Scalar = double>
bl::Prior<Scalar> prior_of(const Problem& p) {
  using Given = bl::Prior<Scalar>;
  const auto spread = [&](Index j) { return bl::Precision{p.precision(j, j)}; };
  if (p.prior == Prior::isotropic) return Given::isotropic(spread(0));
  if (p.prior == Prior::dense) return Given::from_precision(MatrixXd(p.precision.cast<double>()), p.prior_mean);
  if (p.prior == Prior::differences) {
    const Given smooth = Given::differences(p.order, spread(0));
    if (p.basis == Basis::spline) return smooth;
    return Given::blocks({smooth, Given::isotropic(spread(p.splines())), Given::isotropic(spread(p.size - 1))});
  }
  std::vector<bl::Spread> spreads;
  std::vector<Index> flat;
  for (Index j = 0; j < p.size; ++j) {
    if (p.precision(j, j) == 0) flat.push_back(j);
    spreads.emplace_back(p.precision(j, j) == 0 ? bl::Precision{Real{1}} : spread(j));
  }
  return Given::diagonal(spreads).with_flat(flat);
}

/// Calls `use` with these rows, as a matrix of type `Inputs`, and their weights if they have any.
template <class Inputs, class Use>
auto with_rows(const Problem& p, Index first, Index count, Use use) {
  const Inputs x = p.x.middleRows(first, count).cast<typename Inputs::Scalar>();
  const VectorXd y = p.y.segment(first, count);
  return p.weights.size() == 0 ? use(x, y) : use(x, y, VectorXd(p.weights.segment(first, count)));
}

/// The statistics of the problem's chunks, merged, and less the rows that it removes.
template <class Inputs, class Model>
bl::Statistics<typename Model::Scalar> summed(const Problem& p, const Model& model) {
  const auto sum = [&](Index first, Index count) {
    return with_rows<Inputs>(p, first, count, [&](const auto&... rows) { return model.statistics(rows...); });
  };
  bl::Statistics<typename Model::Scalar> sums(p.size);
  Index first = 0;
  for (const Index end : p.chunk_ends.empty() ? std::vector<Index>{p.x.rows()} : p.chunk_ends) {
    sums.merge(sum(first, end - first));
    first = end;
  }
  if (p.removed > 0) sums.remove(sum(0, p.removed));
  return sums;
}

template <class Inputs, class Model>
auto fitted(const Problem& p, const Model& model) {
  if (!p.chunk_ends.empty()) return model.fit(summed<Inputs>(p, model));
  return with_rows<Inputs>(p, 0, p.x.rows(), [&](const auto&... rows) { return model.fit(rows...); });
}

/// By `predict` and then by `predict_one`.
template <class Fit>
VectorXd curve_variances(const Fit& fit, const MatrixXd& queries) {
  const Index count = queries.rows();
  VectorXd variances = fit.predict(queries).standard_error().template cast<double>().cwiseAbs2().replicate(2, 1);
  for (Index i = 0; i < count; ++i)
    variances(count + i) = std::pow(double{fit.predict_one(queries.row(i)).standard_error()}, 2);
  return variances;
}

template <class Features>
void ask_about_noise(const bl::MleFit<Features>& fit, Answers& answers) {
  answers.residual_sum = attempt([&] { return one(fit.residual_sum_of_squares()); });
}

template <class Features>
void ask_about_noise(const bl::BayesianFit<Features>& fit, Answers& answers) {
  answers.log_evidence = attempt([&] { return one(fit.log_evidence()); });
}

/// Asks for every result but the coefficients.
template <class Fit>
void ask_fit(const Problem& p, const Fit& fit, Answers& answers) {
  ask_about_noise(fit, answers);
  answers.standard_errors = attempt([&] { return fit.standard_errors(); });
  answers.means = attempt([&] { return fit.predict_mean(p.queries); });
  answers.variances = attempt([&] { return curve_variances(fit, p.queries); });
}

/// The x0 that the fit of a polynomial works about, from its stored form.
template <class Fit>
double origin_of(const Fit& fit) {
  constexpr std::size_t header = 7;
  return fit.predictor().to_array()[header];
}

/// The x0 that these rows give to any polynomial. The problem's own fit may be refused, or be out of range for storing,
/// so this asks a line with targets of 0, whose prior holds the slope firmly.
template <class Inputs, class Scalar>
double origin_of_rows(Problem p) {
  Real precision = 0;
  for (Index i = 0; i < p.x.rows(); ++i) {
    const Real weight = p.weights.size() == 0 ? 1 : p.weights(i);
    if (weight > 0) precision += weight * p.x(i, 0) * p.x(i, 0);
  }
  if (precision == 0) return 0;
  p.size = 2;
  p.y.setZero();
  const auto prior = bl::Prior<Scalar>::isotropic(bl::Precision{precision}).with_flat({0});
  return origin_of(fitted<Inputs>(p, bl::BayesianRegression(bl::Polynomial<Scalar>(1), prior, bl::Variance{1.0})));
}

/// The prior is made inside the attempt, as it may be refused too.
template <class Inputs, class MakeModel>
Answers ask_model(const Problem& p, MakeModel make_model) {
  Answers answers;
  answers.coefficients = attempt([&] {
    const auto fit = fitted<Inputs>(p, make_model());
    if (p.basis == Basis::polynomial) answers.origin = attempt([&] { return one(origin_of(fit)); });
    ask_fit(p, fit, answers);
    return fit.coefficients();
  });
  return answers;
}

/// Fits by least squares, or under the problem's prior.
template <class Inputs, class Features>
Answers ask_with(const Problem& p, const Features& basis) {
  if (p.prior == Prior::none) return ask_model<Inputs>(p, [&] { return bl::MleRegression(basis); });
  return ask_model<Inputs>(p, [&] {
    return bl::BayesianRegression(basis, prior_of<typename Features::Scalar>(p), bl::Variance{p.noise_variance});
  });
}

template <class Inputs, class Scalar>
Answers ask_polynomial(const Problem& p) {
  Answers answers = ask_with<Inputs>(p, bl::Polynomial<Scalar>(p.size - 1));
  if (answers.origin.values.size() == 0)
    answers.origin = attempt([&] { return one(origin_of_rows<Inputs, Scalar>(p)); });
  return answers;
}

template <class Inputs, class Scalar>
Answers ask_plain(const Problem& p) {
  if (p.basis == Basis::polynomial) return ask_polynomial<Inputs, Scalar>(p);
  if constexpr (std::is_same_v<Scalar, double>) {
    if (p.basis == Basis::linear) return ask_with<Inputs>(p, bl::Linear<>(p.size));
  }
  return ask_with<Inputs>(p, intercept_of<Scalar>(p));
}

Answers ask_curves(const Problem& p) {
  if (p.basis == Basis::spline) return ask_with<MatrixXd>(p, spline_of(p));
  if (p.basis == Basis::fourier) return ask_with<MatrixXd>(p, fourier_of(p));
  constexpr Index inputs = 4;
  return ask_with<MatrixXd>(p, bl::concat(bl::select_columns(spline_of(p), {0}, inputs),
                                          bl::select_columns(bl::Fourier<>(p.period, p.harmonics), {1}, inputs),
                                          bl::select_columns(bl::Linear<>(2), {2, 3}, inputs)));
}

template <class Inputs, class Features>
Answers learn_scales(const Problem& p, const Features& basis) {
  Answers answers;
  answers.coefficients = attempt([&] {
    const bl::EvidenceRegression model(basis, prior_of(p));
    const auto fit = fitted<Inputs>(p, p.family == Family::ard ? model.with_scale_per_feature() : model);
    answers.noise_variance = fit.noise_variance();
    answers.prior_variances = fit.prior_variances();
    answers.converged = fit.converged();
    ask_fit<bl::BayesianFit<Features>>(p, fit, answers);
    return fit.coefficients();
  });
  return answers;
}

Answers ask_learned(const Problem& p) {
  if (p.basis == Basis::spline) return learn_scales<MatrixXd>(p, spline_of(p));
  if (p.basis == Basis::fourier) return learn_scales<MatrixXd>(p, fourier_of(p));
  return p.float_inputs ? learn_scales<MatrixXf>(p, intercept_of(p)) : learn_scales<MatrixXd>(p, intercept_of(p));
}

template <class Features>
Answers learn_online(const Problem& p, const Features& basis) {
  Answers answers;
  answers.coefficients = attempt([&] {
    const bl::Variance noise{p.noise_variance};
    const auto fit = [&](const auto&... rows) {
      return bl::BayesianRegression(basis, prior_of(p), noise).fit(rows...);
    };
    auto online = p.batch == 0 ? bl::OnlineRegression(basis, prior_of(p), noise)
                               : bl::OnlineRegression(with_rows<MatrixXd>(p, 0, p.batch, fit));
    for (Index i = p.batch; i < p.x.rows(); ++i)
      online.add_one(p.x.row(i), p.y(i), p.weights.size() == 0 ? 1 : p.weights(i));
    answers.means = attempt([&] { return VectorXd(online.predict(p.queries).mean()); });
    answers.variances = attempt([&] { return curve_variances(online, p.queries); });
    return online.coefficients();
  });
  return answers;
}

Answers ask_online(const Problem& p) {
  return p.basis == Basis::spline ? learn_online(p, spline_of(p)) : learn_online(p, intercept_of(p));
}

}  // namespace

Answers ask_library(const Problem& p) {
  if (p.learns()) return ask_learned(p);
  if (p.family == Family::online) return ask_online(p);
  if (p.splines() > 0 || p.harmonics > 0) return ask_curves(p);
  if (p.float_basis) return p.float_inputs ? ask_plain<MatrixXf, float>(p) : ask_plain<MatrixXd, float>(p);
  if (p.float_inputs) return ask_plain<MatrixXf, double>(p);
  return p.row_major ? ask_plain<RowMajor, double>(p) : ask_plain<MatrixXd, double>(p);
}

const char* cpu_path() { return bl::cpu_path(); }

}  // namespace sweep
