// Puts a problem to the library, as a user would.
#include <bayeslin/basis/intercept.hpp>
#include <bayeslin/basis/linear.hpp>
#include <bayeslin/basis/polynomial.hpp>
#include <bayeslin/regression/bayesian.hpp>
#include <bayeslin/regression/mle.hpp>
#include <stdexcept>

#include "sweep.hpp"

namespace sweep {
namespace {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Call>
Answer attempt(Call call) {
  try {
    return {call(), ""};
  } catch (const std::domain_error& error) {
    return {{}, error.what()};
  }
}

VectorXd one(double value) { return VectorXd::Constant(1, value); }

bl::Prior<> prior_of(const Problem& p) {
  if (p.prior == Prior::isotropic) return bl::Prior<>::isotropic(bl::Precision{p.precision(0, 0)});
  if (p.prior == Prior::dense) return bl::Prior<>::from_precision(MatrixXd(p.precision.cast<double>()), p.prior_mean);
  std::vector<bl::Spread> spreads;
  std::vector<Index> flat;
  for (Index j = 0; j < p.size; ++j) {
    if (p.precision(j, j) == 0) flat.push_back(j);
    spreads.emplace_back(bl::Precision{p.precision(j, j) == 0 ? 1 : p.precision(j, j)});
  }
  return bl::Prior<>::diagonal(spreads).with_flat(flat);
}

/// Calls `use` with these rows, in the problem's layout, and their weights if they have any.
template <class Use>
auto with_rows(const Problem& p, Index first, Index count, Use use) {
  const VectorXd y = p.y.segment(first, count);
  const auto weigh = [&](const auto& x) {
    return p.weights.size() == 0 ? use(x, y) : use(x, y, VectorXd(p.weights.segment(first, count)));
  };
  return p.row_major ? weigh(RowMajor(p.x.middleRows(first, count))) : weigh(MatrixXd(p.x.middleRows(first, count)));
}

template <class Model>
bl::Statistics<> merged(const Problem& p, const Model& model) {
  bl::Statistics<> sums(p.size);
  Index first = 0;
  for (const Index end : p.chunk_ends.empty() ? std::vector<Index>{p.x.rows()} : p.chunk_ends) {
    sums.merge(with_rows(p, first, end - first, [&](const auto&... rows) { return model.statistics(rows...); }));
    first = end;
  }
  return sums;
}

void note_route(const bl::detail::Moments& moments, Answers& answers) {
  answers.origin = moments.origins.empty() ? 0 : moments.origins[0];
  answers.plain_sums = moments.plain_sums;
}

template <class Features>
void ask_about_noise(const bl::MleFit<Features>& fit, Answers& answers) {
  answers.residual_sum = attempt([&] { return one(fit.residual_sum_of_squares()); });
}

template <class Features>
void ask_about_noise(const bl::BayesianFit<Features>& fit, Answers& answers) {
  answers.log_evidence = attempt([&] { return one(fit.log_evidence()); });
}

template <class Model>
Answers ask_model(const Problem& p, const Model& model) {
  Answers answers;
  answers.coefficients = attempt([&] {
    // A fit that is refused has no origin to show, but its sums have the same one.
    if (p.basis == Basis::polynomial) {
      const bl::Statistics<> sums = merged(p, model);
      note_route(bl::detail::Access::state(sums), answers);
    }
    const auto fit = p.chunk_ends.empty()
                         ? with_rows(p, 0, p.x.rows(), [&](const auto&... rows) { return model.fit(rows...); })
                         : model.fit(merged(p, model));
    note_route(bl::detail::Access::state(fit).solved.solution->data, answers);
    ask_about_noise(fit, answers);
    answers.standard_errors = attempt([&] { return fit.standard_errors(); });
    answers.means = attempt([&] { return fit.predict_mean(p.queries); });
    answers.variances = attempt([&] {
      const Index count = p.queries.rows();
      VectorXd variances = fit.predict(p.queries).epistemic_variance().replicate(2, 1);
      for (Index i = 0; i < count; ++i) variances(count + i) = fit.predict_one(p.queries.row(i)).epistemic_variance();
      return variances;
    });
    return fit.coefficients();
  });
  return answers;
}

template <class Features>
Answers ask_with(const Problem& p, const Features& basis) {
  if (p.prior == Prior::none) return ask_model(p, bl::MleRegression(basis));
  return ask_model(p, bl::BayesianRegression(basis, prior_of(p), bl::Variance{p.noise_variance}));
}

}  // namespace

Answers ask_library(const Problem& problem) {
  if (problem.basis == Basis::polynomial) return ask_with(problem, bl::Polynomial<>(problem.size - 1));
  const bl::Linear<> linear(problem.x.cols());
  return problem.basis == Basis::linear ? ask_with(problem, linear) : ask_with(problem, bl::with_intercept(linear));
}

}  // namespace sweep
