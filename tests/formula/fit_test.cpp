// The noise of a formula, the questions put to its fit, and its file.
#include <bayeslin/bayeslin.hpp>

#include "formula/tables.hpp"
#include "interop/saved_fits.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"

namespace formula_fit_test {

using namespace tables;  // NOLINT(google-build-using-namespace)
using bl::Formula;
using support::vector_of;
using Any = bl::AnyBasis<double>;

TEST_CASE("Each noise of a formula is that of the columns by number") {
  const bl::Table table = study();
  Eigen::MatrixXd x(150, 4);
  x << numbers(table, "x"), numbers(table, "subject"), numbers(table, "t"), numbers(table, "h");
  const VectorXd u = numbers(table, "u");
  const bl::Regression line(Any(bl::select_columns(bl::Polynomial(1), {0}, 4)));
  const auto same = [&](const std::string& noise, const bl::Regression<Any>& model) {
    CAPTURE(noise);
    const auto expected = model.fit(x, numbers(table, "y"));
    const bl::FormulaFit fit = reloaded(Formula("y ~ x + " + noise).fit(table));
    CHECK_NORMWISE(fit.standard_errors(), expected.standard_errors(), 1e-3);
    CHECK_NORMWISE(fit.predict_mean(table), expected.predict_mean(x), 1e-3);
  };
  const bl::GroupedNoise subjects(1);
  same("(x | subject)", line.with_noise(subjects.with_slopes({0})));
  same("(x || subject)", line.with_noise(subjects.with_slopes({0}).uncorrelated()));
  same("(0 + x | subject) + (1 | subject)", line.with_noise(subjects.with_slopes({0}).uncorrelated()));
  same("(1 | subject / h)", line.with_noise(subjects).with_noise(bl::GroupedNoise(3).within(1)));
  same("serial(t | subject, 'white', 'exponential') + robust(4)",
       line.with_noise(bl::SerialNoise(2, {bl::SerialTerm::white, bl::SerialTerm::exponential}).within(1))
           .with_noise(bl::StudentNoise(4)));
  same("serial(t, season = 15)", line.with_noise(bl::SerialNoise(2).with_season(15)));
  same("varying()", line.with_noise(bl::VaryingNoise()));
  same("varying(t)", line.with_noise(bl::VaryingNoise(bl::select_columns(bl::Polynomial(1), {2}, 4))));
  same("known(u, excess = TRUE)", line.with_noise(bl::KnownNoise::independent(u).with_excess()));
  same("known(4 * u) + uncertain(x, u / 10)",
       line.with_noise(bl::KnownNoise::independent(4 * u)).with_noise(bl::InputNoise(0, u / 10)));
  CHECK_REFUSED(Formula("y ~ x + robust()")
                    .fit(table, [](const bl::Design& design) { return bl::MleRegression(design.basis()); }),
                std::invalid_argument, "only even, independent noise");
}

TEST_CASE("Groups are known by name, and new ones are told apart") {
  const bl::Table table = study();
  const bl::FormulaFit fit = Formula("y ~ x + (1 | g / subject)").fit(table);
  CHECK(fit.noise_parameters().count("subject within g: between sd") == 1);
  CHECK(fit.group_effects("g").groups.size() == 3);
  CHECK(fit.group_effects("subject").groups[0] == table.column("g").levels->at(0) + ":0");
  const auto point = [](const char* g) { return bl::Table().add("x", {0.1}).add("g", {g}).add("subject", {3.0}); };
  CHECK(bl::difference(fit, point("new"), point("new")).standard_error() < 1e-6);
  CHECK(bl::difference(fit, point("new"), point("other")).standard_error() > 0.05);
}

TEST_CASE("Questions are of the curve that predict gives, with its offset") {
  const bl::Table table = study();
  const bl::FormulaFit fit = Formula("y ~ (x + I(x^2)) * g + offset(2 * z)").fit(table);
  const auto at = [](double x, double z) { return bl::Table().add("x", {x}).add("g", {"b"}).add("z", {z}); };
  const auto mean = [&](double x, double z) { return fit.predict(at(x, z)).mean()(0); };
  CHECK_ENTRYWISE(mean(0.2, 1) - mean(0.2, 0), 2, 1e-12);
  CHECK_ENTRYWISE(bl::derivative(fit, at(0.2, 1), "x").mean()(0), (mean(0.3, 1) - mean(0.1, 1)) / 0.2, 1e-10);
  CHECK_ENTRYWISE(bl::integral(fit, 0, 0.4, at(0, 1), "x").mean(),
                  0.4 / 6 * (mean(0, 1) + 4 * mean(0.2, 1) + mean(0.4, 1)), 1e-10);
  CHECK_ENTRYWISE(bl::difference(fit, at(0.3, 1), at(0, 0)).mean(), mean(0.3, 1) - mean(0, 0), 1e-10);
  CHECK_ENTRYWISE(bl::total(fit, table).mean(), numbers(table, "y").sum(), 1e-10);
  CHECK_REFUSED(bl::derivative(Formula("y ~ x + exp(x)").fit(table), table, "x"), std::invalid_argument,
                "moves with 'x' too");

  const bl::FormulaFit line = Formula("log(invest) ~ capital").fit(firms());
  const double found = bl::inverse_predict(line, bl::Reading(6), 0, 5000, bl::Table(), "capital").value();
  CHECK_ENTRYWISE(line.in_units_of_the_column(line.predict_mean(bl::Table().add("capital", {found}))(0)), std::exp(6),
                  1e-10);
  const bl::FormulaFit larger = Formula("log(invest) ~ capital + value").fit(firms());
  const auto added = larger.coefficient("value");
  CHECK_ENTRYWISE(bl::f_test(line, larger).statistic, std::pow(added.mean() / added.standard_error(), 2), 1e-9);
  CHECK_REFUSED(bl::f_test(Formula("log(invest) ~ year").fit(firms()), larger), std::domain_error, "not nested");
  CHECK(bl::model_probabilities({line, larger})(1) > 0.9);
  CHECK_REFUSED(bl::f_test(Formula("invest ~ 1").fit(firms()), larger), std::domain_error, "the same target");
  CHECK(bl::warnings(Formula("y ~ v").fit(table), table).at(0).find("misses a curve in v") != std::string::npos);
}

TEST_CASE("The total of one row is its prediction, under any weights and known noise") {
  const bl::Table table = study();
  const bl::Table row = bl::Table().add("x", {0.7}).add("u", {0.05}).add("y", {3.0}).add("subject", {2.0});
  for (const char* noise : {"weights(1 / u^2)", "weights(exp(-y))", "known(u)", "known(u, excess = TRUE) + weights(u)",
                            "(1 | subject) + weights(u)"}) {
    CAPTURE(noise);
    const bl::FormulaFit fit = Formula(std::string("y ~ x + ") + noise).fit(table);
    CHECK_ENTRYWISE(bl::total(fit, row).interval(0.95).upper, fit.predict(row)[0].interval(0.95).upper, 1e-9);
  }
}

TEST_CASE("Least squares takes a spline in a product") {
  const bl::Table table = study();
  const bl::FormulaFit fit =
      Formula("y ~ s(v) * g").fit(table, [](const bl::Design& design) { return bl::MleRegression(design.basis()); });
  CHECK(fit.r_squared() > Formula("y ~ s(v) * g").fit(table).r_squared());
  CHECK_ENTRYWISE(fit.predict_mean(table).sum(), numbers(table, "y").sum(), 1e-9);
}

TEST_CASE("Each version of a saved model opens") {
  const auto load = [](const char* name, const char* version) {
    return saved_fits::fixture(name, version).get<bl::FormulaFit>();
  };
  for (const bl::FormulaFit& fit : {load("1", "fit_csv_"), reloaded(load("1", "fit_csv_"))}) {
    CHECK_ENTRYWISE(fit.predict(bl::Table().add("x", {1.5}))[0].interval(0.95).upper, 4.521217461, 1e-9);
    CHECK_ENTRYWISE(fit.underlying<bl::MleFit<Any>>().coefficients(), vector_of({0.9, 1.4}), 1e-12);
  }
  bl::Table steel;
  steel.add("firm", {"US Steel"}).add("value", {2000.0});
  for (const bl::FormulaFit& fit : {load("2", "fit_csv_"), reloaded(load("2", "fit_csv_")), load("formula", "v3_")})
    CHECK_ENTRYWISE(fit.in_units_of_the_column(fit.predict(steel)[0].interval(0.95).upper), 893.63163998, 1e-9);
  nlohmann::json edited = saved_fits::fixture("formula", "v3_");
  edited["inputs"][1]["levels"][0] = "US Steel";
  CHECK_REFUSED(edited.get<bl::FormulaFit>(), std::invalid_argument, "checksum");
}

}  // namespace formula_fit_test
