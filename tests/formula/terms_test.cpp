// What the terms of a formula mean. Fixed values are those of R 4's lm, with the levels in the order of the rows.
#include "formula/tables.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"

namespace terms_test {

using namespace tables;  // NOLINT(google-build-using-namespace)
using bl::Formula;
using std::domain_error;
using std::invalid_argument;
using support::vector_of;
using Names = std::vector<std::string>;

TEST_CASE("Formulas give the coefficients of lm") {
  const bl::Table table = firms();
  const auto gives = [&](const char* text, const VectorXd& expected) {
    CAPTURE(text);
    CHECK_ENTRYWISE(Formula(text).fit(table).coefficients(), expected, 1e-6);
  };
  gives("invest ~ . - late", vector_of({-3123.2588, 0.11450163, 0.32704688, 188.54737, -150.585, 1.5546299}));
  gives("invest ~ 0 + firm + firm:capital",
        vector_of({319.08045, 281.84665, 39.513675, 0.44559524, 0.43624274, 0.15687806}));
  gives("invest ~ firm:late", vector_of({140.04, 277.64, 205.72, -75.5, 658.32, 335.15}));
  gives("log(invest) ~ (log(value) + sqrt(capital) + late)^2",
        vector_of({1.2425854, 0.47790406, -0.51652574, 8.2103725, 0.069294607, -0.84261055, -0.061396848}));
  gives("I(invest / value) ~ firm / I(capital / 100) + -1",
        vector_of({0.091383596, 0.15091856, 0.02479117, 0.0070670379, 0.019381281, 0.0071058069}));
  gives("invest ~ relevel(firm, ref = 'US Steel') + exp(-capital / 500) + offset(value / 10)",
        vector_of({489.2364, -103.70901, -342.66567, -476.45242}));
  gives("invest ~ 0 + value:late + late:firm",
        vector_of({0.10000168, 0.17885383, 144.19661, 130.35088, -128.22824, -209.61923}));
  gives("invest ~ year + I(year^2) + I(2^-(year - 1935) * pi)",
        vector_of({9278152.8, -9559.2472, 2.4622894, -59.526881}));
}

TEST_CASE("Operators multiply out as in R") {
  const bl::Table table = study();
  const auto names = [&](const char* text) { return Formula(text).fit(table).coefficient_names(); };
  CHECK(names("y ~ (x + z + v)^2") == Names{"1", "x", "z", "v", "x:z", "x:v", "z:v"});
  CHECK(names("y ~ h / x") == Names{"1", "h[v]", "h[u]:x", "h[v]:x"});
  CHECK(names("y ~ (x + z) / v + -1") == Names{"x", "z", "x:z:v"});
  CHECK(names("y ~ x %in% h - (z - 1)") == Names{"1", "x:h[u]", "x:h[v]"});
  CHECK(names("y ~ x + z + -z") == Names{"1", "x", "z"});
  CHECK(names("y ~ relevel(h, 'v') + I(x * z) + I(x^2)") == Names{"1", "h[u]", "I(x * z)", "x^2"});
  CHECK(names("y ~ . - g - h - t - v + (1 | subject) + weights(u)") == Names{"1", "x", "z"});
  CHECK(names("y ~ . - g - h - t - v - z - subject + weights(1 / u^2)") == Names{"1", "x", "u"});
  CHECK(has_note(Formula("y ~ x^2").fit(table), "write I(x^2)"));
  const auto fit = Formula("y ~ relevel(h, 'u') * x + I(x^2)").fit(table);
  CHECK_ENTRYWISE(
      vector_of({fit.coefficient("(Intercept)").mean(), fit.coefficient("hv").mean(), fit.coefficient("x").mean(),
                 fit.coefficient("I(x^2)").mean(), fit.coefficient("hv:x").mean()}),
      fit.coefficients(), 1e-12);
  CHECK_ENTRYWISE(fit.coefficient("x").standard_error(), fit.standard_errors()(2), 1e-12);
}

TEST_CASE("No origin, order of rows or reference level changes a fit whose terms have their lower terms") {
  const bl::Table plain = study();
  const bl::Table moved = study(19783, -1.7e9, true);
  for (const char* text : {"y ~ poly(x, 2) * g", "y ~ 0 + g + poly(x, 3)", "y ~ poly(x, 3) * (z + v)", "y ~ x * z * g",
                           "y ~ g / (x + I(x^2) + I(x^3))", "y ~ (x + z + v + h)^3", "y ~ poly(x, z, degree = 2) * h",
                           "y ~ s(v) * g", "y ~ s(v) * x * z", "y ~ s(v) * (x + z) + h", "y ~ s(v) + x * z * g",
                           "y ~ g + s(x):g", "y ~ s(x) + s(z) + g * h", "y ~ x * z + (x | subject)"}) {
    for (const bool shrunk : {false, true}) {
      CAPTURE(text, shrunk);
      const Formula formula = shrunk ? Formula(text).shrunk() : Formula(text);
      const bl::Prediction<double> expected = formula.fit(plain).predict(plain);
      const bl::FormulaFit fit = formula.fit(moved);
      CHECK(fit.notes().empty());
      const bl::Prediction<double> found = reloaded(fit).predict(moved);
      CHECK(((found.mean().reverse() - expected.mean()).array() / expected.standard_error().array()).abs().maxCoeff() <
            0.02);
      CHECK_ENTRYWISE(fit.underlying().predict_one(VectorXd(fit.inputs(moved).row(7))).mean(), found.mean()(7), 1e-10);
      CHECK_ENTRYWISE(found.standard_error().reverse(), expected.standard_error(), 0.02);
    }
  }
}

TEST_CASE("Shrinking leaves a spline smooth") {
  const bl::Table table = study();
  const auto shrunk = Formula("y ~ s(v) + x + z + t + u").shrunk().fit(table);
  const auto free = Formula("y ~ s(v) + x + z + t + u").fit(table);
  CHECK(shrunk.effective_parameters() < free.effective_parameters() - 0.5);
  CHECK(shrunk.r_squared() > free.r_squared() - 0.02);
}

TEST_CASE("A row that the fitted rows say nothing of has no prediction") {
  bl::Table cells;
  cells.add("a", {"lo", "lo", "mid", "lo", "mid"}).add("b", {"u", "v", "u", "u", "u"}).add("y", {1, 2, 4, 2, 6});
  bl::Table asked;
  asked.add("a", {"mid", "mid", "hi", ""}).add("b", {"v", "u", "u", "u"});
  for (const char* text : {"y ~ a * b", "y ~ a:b", "y ~ 0 + b / a", "y ~ relevel(a, 'mid') * relevel(b, 'v')"}) {
    CAPTURE(text);
    const bl::FormulaFit fit = reloaded(Formula(text).fit(cells));
    CHECK(fit.can_predict(asked) == std::vector<bool>{false, true, false, false});
    CHECK_ENTRYWISE(fit.predict_mean(asked.rows_where(fit.can_predict(asked)))(0), 5, 1e-12);
    CHECK_REFUSED(fit.predict(asked), domain_error, "can_predict");
  }
  const VectorXd day = VectorXd::NullaryExpr(40, [](Index i) {
    const Index weekends = i / 5;
    return static_cast<double>(19786 + i + 2 * weekends);
  });
  bl::Table weekdays;
  weekdays.add("day", day).add("twice", VectorXd(2 * day)).add("y", VectorXd(day.array().sin()));
  bl::Table later;
  later.add("day", {20486, 20490, 20491}).add("twice", {40972, 40981, 40982});
  CHECK(Formula("y ~ season(day, 7, 3)").fit(weekdays).can_predict(later) == std::vector<bool>{true, true, false});
  const auto tied = Formula("y ~ day + twice").fit(weekdays);
  CHECK(tied.can_predict(later) == std::vector<bool>{true, false, true});
  CHECK_REFUSED(bl::derivative(tied, weekdays, "day"), domain_error, "apart from the other inputs");
}

TEST_CASE("An input that is 0 in one level is left out there, though the level comes later, within a spline") {
  const VectorXd t = VectorXd::LinSpaced(60, 0, 1);
  const VectorXd g = VectorXd::NullaryExpr(60, [](Index i) { return i % 4 == 3 ? 0.0 : 1.0; });
  const VectorXd dose = g.array() * (50 + (40 * t.array()).sin());
  bl::Table trial;
  trial.add("t", t).add("g", g).add("dose", dose).add("y", VectorXd(2 * dose.array() + 0.01 * (1e3 * t.array()).sin()));
  const auto fit = Formula("y ~ dose:factor(g) + s(t, 5):factor(g)").fit(trial);
  CHECK_NORMWISE(fit.predict_mean(trial), VectorXd(2 * dose), 1e-4);
  CHECK(fit.can_predict(trial) == std::vector<bool>(60, true));
}

TEST_CASE("Missing values are left out aloud, and chunks give the fit of the whole") {
  const bl::Table whole = study();
  VectorXd w = numbers(whole, "u");
  w(3) = NAN;
  w(4) = 0;
  bl::Table table = whole;
  table.add("w", w);
  const Formula formula("y ~ s(v) + g * x + weights(w)");
  const bl::FormulaFit fit = formula.fit(table);
  CHECK(fit.count() == 148);
  CHECK(has_note(fit, "1 of 150 rows for an empty or NA cell, 1 in 'w'"));
  CHECK(has_note(fit, "1 of 150 rows for a weight of 0"));
  const bl::FormulaFit chunked = formula.fit([&](const std::function<void(const bl::Table&)>& use) {
    for (Index part = 0; part < 3; ++part) {
      std::vector<bool> keep(150);
      std::fill_n(keep.begin() + 50 * part, 50, true);
      use(table.rows_where(keep));
    }
  });
  CHECK_NORMWISE(chunked.predict(whole).scale(), fit.predict(whole).scale(), 1e-8);
  CHECK_ENTRYWISE(fit.predict(table)[0].scale(), fit.predict(whole)[0].weighted(w(0)).scale(), 1e-12);
  CHECK(std::isinf(fit.predict(table)[4].interval(0.9).upper));
  CHECK(bl::diagnose(fit, table).weights()(3) == 0);
}

TEST_CASE("A mistake in a formula is pointed at") {
  const bl::Table table = study();
  const auto refused = [&](const std::string& text, const char* message) {
    CHECK_REFUSED(Formula(text).fit(table), invalid_argument, message);
  };
  refused("y ~ x +", "a term should be here\n  y ~ x +\n         ^");
  refused("y ~ w", "there is no column 'w'");
  refused("y ~ I(x > 1)", "no comparisons");
  refused("y ~ x * offset(z)", "can only be added");
  refused("y ~ -x:z", "subtracted from a sum");
  refused("y ~ x + (0 + x | g)", "need offsets too");
  refused("y ~ x + (x | g) + (0 + z | g)", "all correlated");
  refused("y ~ g + (1 | g)", "both a term and the groups");
  refused("y ~ poly(x, 2, raw = FALSE)", "always raw");
  refused("y ~ x + log(x) + uncertain(x, 0.1)", "second function");
  refused("y ~ x + uncertain(x, 0.1) + offset(2 * x)", "second function");
  refused("I(y - x) ~ x + uncertain(x, 0.1)", "second function");
  refused("y ~ x + known(u) + robust()", "leave out one");
  refused("y ~ " + std::string(100'000, '('), "more than 32 deep");
  refused("y ~ " + std::string(100'000, '-') + "1", "more than 32 deep");
  CHECK_REFUSED(Formula("y ~ log(x)").fit(table), domain_error, "log(x) is not a finite number where 'x' is -");
  CHECK_REFUSED(Formula("g ~ x").fit(table), domain_error, "'g' holds text");
  CHECK_REFUSED(bl::Table(table).add("x", {1, 2}), invalid_argument, "already");
  CHECK_REFUSED(bl::Table(table).add("w", {1, 2}), invalid_argument, "has 2 rows");
}

}  // namespace terms_test
