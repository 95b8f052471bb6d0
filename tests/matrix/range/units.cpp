// In any units, each job is refused or gives the digits that it gives in ordinary ones. This matters most where a long
// double is only a double, and so cannot hold the square of every value.
#include "../check.hpp"

namespace {

using namespace matrix;  // NOLINT(google-build-using-namespace)
using Any = bl::AnyBasis<double>;
using Prior = bl::Prior<double>;

/// x is in units of u, and y of v. A job returns numbers that have no units.
struct Data {
  MatrixXd x;
  VectorXd y;
  double u;
  double v;

  template <class Fit>
  [[nodiscard]] VectorXd predictions(const Fit& fit) const {
    const auto p = fit.predict(x.topRows(1));
    return VectorXd{{p.mean()(0) / v, p.std_dev()(0) / v, std::sqrt(p.epistemic_variance()(0)) / v}};
  }
  [[nodiscard]] Any spline() const { return bl::BSpline<>::uniform(0, 64 * u, 6); }
  [[nodiscard]] bl::Regression<Any> line() const { return bl::Regression<Any>(bl::Polynomial(1)); }
  [[nodiscard]] bl::BayesianRegression<Any> bayesian() const {
    return {bl::Linear(1), Prior::isotropic(bl::StdDev{static_cast<long double>(v) / u}), bl::StdDev{v}};
  }
};

struct Job {
  const char* name;
  double tolerance;  // That of a search, where there is one.
  VectorXd (*run)(const Data&);
};

const Job jobs[] = {
    {"least squares", 1e-14,
     [](const Data& d) { return d.predictions(bl::MleRegression<Any>(bl::Polynomial(2)).fit(d.x, d.y)); }},
    {"standard error", 1e-14,
     [](const Data& d) { return VectorXd{{d.line().fit(d.x, d.y).standard_errors()(1) * d.u / d.v}}; }},
    {"small fit", 1e-14,
     [](const Data& d) { return d.predictions(bl::MleRegression(bl::Polynomial<double, 2>()).fit(d.x, d.y)); }},
    {"given prior", 1e-14, [](const Data& d) { return d.predictions(d.bayesian().fit(d.x, d.y)); }},
    {"online", 1e-14,
     [](const Data& d) {
       bl::OnlineRegression online(d.bayesian().fit());
       for (Index i = 0; i < d.y.size(); ++i) online.add_one(d.x(i), d.y(i));
       return d.predictions(online);
     }},
    {"smooth", 1e-6, [](const Data& d) { return d.predictions(bl::Regression(d.spline()).fit(d.x, d.y)); }},
    {"shrunk", 1e-6,
     [](const Data& d) {
       return d.predictions(bl::Regression<Any>(bl::Polynomial(2), Prior::standardized()).fit(d.x, d.y));
     }},
    {"evidence", 1e-6,
     [](const Data& d) { return d.predictions(bl::EvidenceRegression<Any>(bl::Polynomial(1)).fit(d.x, d.y)); }},
    {"pruning", 1e-6,
     [](const Data& d) {
       return d.predictions(bl::EvidenceRegression<Any>(bl::Polynomial(1)).with_scale_per_feature().fit(d.x, d.y));
     }},
    {"serial", 1e-3,
     [](const Data& d) { return d.predictions(d.line().with_noise(bl::SerialNoise(0)).fit(d.x, d.y)); }},
    {"robust", 1e-5,
     [](const Data& d) { return d.predictions(d.line().with_noise(bl::StudentNoise()).fit(d.x, d.y)); }},
    {"standardize", 1e-14,
     [](const Data& d) { return VectorXd{{bl::standardize(bl::Linear(1), d.x).std_devs()(0) / d.u}}; }},
    {"slope", 1e-14,
     [](const Data& d) { return VectorXd{{bl::derivative(d.line().fit(d.x, d.y), d.u).std_dev() * d.u / d.v}}; }},
    {"through", 1e-14, [](const Data& d) { return d.predictions(bl::through(d.line().fit(d.x, d.y), 0.0, d.v)); }},
    {"diagnose", 1e-12,
     [](const Data& d) {
       const auto found = bl::diagnose(d.line().fit(d.x, d.y), d.x, d.y);
       return VectorXd{{found.studentized_residuals()(0), found.heavy_tails().statistic,
                        found.uneven_variance().statistic, found.missed_curve().statistic}};
     }},
    {"leave one out", 1e-12,
     [](const Data& d) {
       return VectorXd{{d.line().fit(d.x, d.y).leave_one_out(d.x, d.y).log_score() / 50 + std::log(d.v)}};
     }},
    {"Gaussian", 1e-12,
     [](const Data& d) {
       MatrixXd points(d.y.size(), 2);
       points << d.x, d.y;
       const auto g = bl::estimate_multivariate_normal(points);
       const auto given = g.conditional({0}, {d.u});
       const auto fused = bl::density_product(given, given).distribution;
       return VectorXd{{bl::mahalanobis_squared(g, points.row(0)), given.mean()(0) / d.v, fused.cholesky()(0, 0) / d.v,
                        bl::kl_divergence(given, fused)}};
     }},
    {"normal", 1e-14,
     [](const Data& d) {
       return VectorXd{{bl::Normal<double>(0, bl::StdDev{d.v}).cdf(d.v), bl::estimate_normal(d.y).std_dev() / d.v}};
     }},
};

}  // namespace

int main() {
  const MatrixXd x = VectorXd::LinSpaced(50, 1, 50);
  const VectorXd y = VectorXd::NullaryExpr(50, [&](Index i) { return 3 + std::sqrt(x(i)) + std::sin(x(i) * x(i)); });
  const int powers[] = {-1000, -600, -530, -500, -390, -280, -190, 0, 190, 280, 390, 500, 530, 600, 1000};
  for (const Job& job : jobs) {
    const VectorXd expected = job.run({x, y, 1, 1});
    for (const int p : powers) {
      for (const int q : powers) {
        const std::string name =
            std::string(job.name) + " in units of 2^" + std::to_string(p) + " and 2^" + std::to_string(q);
        const double u = std::ldexp(1.0, p);
        const double v = std::ldexp(1.0, q);
        try {
          check(name, job.run({u * x, v * y, u, v}), expected, job.tolerance);
        } catch (const std::domain_error& error) {
          check(name + ": " + error.what(), std::abs(p) + std::abs(q) > 190);
        }
      }
    }
  }
  std::printf("units: %d of %d checks failed\n", failures, checks);
  return failures == 0 ? 0 : 1;
}
