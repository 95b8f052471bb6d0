// Refusals and findings as data.
#include <bayeslin/bayeslin.hpp>

#include "support/oracle.hpp"
#include "support/ripple.hpp"

namespace refusal_test {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Kind = bl::Refusal::Kind;

struct Caught {
  Kind kind;
  std::ptrdiff_t place;
  std::vector<double> figures;
  std::string cause;
};

template <class Call>
Caught caught(const Call& call) {
  try {
    static_cast<void>(call());
  } catch (const bl::Refusal& refusal) {
    return {refusal.kind(), refusal.place(), refusal.figures(), refusal.cause()};
  }
  throw std::logic_error("the call was not refused");
}

const VectorXd x = VectorXd::LinSpaced(60, 0, 59);
const VectorXd y = x + support::tabulated(60, support::ripple);
const bl::Regression<Any> line(bl::Polynomial(1));

TEST_CASE("A refusal has a kind, a place and figures") {
  const Caught few = caught([] { return bl::Regression<Any>(bl::Polynomial(9)).fit(x.head(7), y.head(7)); });
  CHECK((few.kind == Kind::too_few_rows && few.place == -1 && few.figures == std::vector<double>{10, 7}));
  CHECK(few.cause == "10 coefficients need at least as many observations, but there are 7");

  VectorXd holed = y;
  holed(41) = NAN;
  for (const Caught& hole : {caught([&] { return line.fit(x, holed); }), caught([&] { return line.fit(holed, y); }),
                             caught([&] { return line.fit(x, y).predict(holed); }),
                             caught([&] { return line.fit(x, y).predict(x).log_pdf(holed); }),
                             caught([&] { return line.fit(x, y, holed.cwiseAbs()); }),
                             caught([&] { return bl::derivative(line.fit(x, y), holed); })})
    CHECK((hole.kind == Kind::not_finite && hole.place == 41));

  const MatrixXd twice = x.replicate(1, 2);
  const Caught dependent = caught([&] { return bl::Regression<Any>(bl::with_intercept(bl::Linear(2))).fit(twice, y); });
  CHECK((dependent.kind == Kind::dependent_feature && dependent.place == 2));
  CHECK(caught([] { return bl::Regression<Any>(bl::Fourier(4, 2)).fit(x, y); }).kind == Kind::dependent_wave);
  CHECK(caught([] { return bl::EvidenceRegression<Any>(bl::Polynomial(1)).fit(x, x); }).kind == Kind::exact_fit);
  CHECK(caught([] { return line.fit(x, VectorXd(1e-310 * y)); }).kind == Kind::out_of_range);
  CHECK(caught([&] { return line.fit(twice, y); }).kind == Kind::bad_shape);
  CHECK(caught([] { return bl::Polynomial(100'000); }).kind == Kind::too_large);
  CHECK(caught([] { return bl::StudentNoise(0); }).kind == Kind::bad_value);
}

TEST_CASE("The findings of diagnose are the warnings as data") {
  VectorXd spoilt = y;
  spoilt(17) += 9;
  const auto found = bl::diagnose(line.fit(x, spoilt), x, spoilt);
  REQUIRE(found.findings().size() == 1);
  const bl::Finding outlier = found.findings()[0];
  CHECK((outlier.kind == bl::Finding::Kind::outlier && outlier.place == 17 && !outlier.is_along_an_input()));
  CHECK(outlier.statistic == found.studentized_residuals()(17));
  CHECK(found.warnings()[0] == outlier.description("Row 17") + " " + outlier.advice());
  CHECK(bl::diagnose(line.fit(x, y), x, y).findings().empty());
}

}  // namespace refusal_test
