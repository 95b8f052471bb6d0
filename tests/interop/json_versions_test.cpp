// Fits that were saved under each version of the format give the answers that they gave then.
#include "interop/saved_fits.hpp"
#include "support/catch.hpp"
#include "support/closeness.hpp"

namespace json_versions_test {

namespace bl = bayeslin;
using Eigen::MatrixXd;
using nlohmann::json;
using saved_fits::fixture;

TEST_CASE("Saved fits with noise, categories and constraints predict as they did when they were saved") {
  const json answers = fixture("answers");
  saved_fits::for_each([&](const char* name, const auto& fresh, const MatrixXd& x) {
    using Saved = std::decay_t<decltype(fresh)>;
    CAPTURE(name);
    const auto loaded = fixture(name).get<Saved>();
    CHECK_NORMWISE(loaded.predict_mean(x), saved_fits::column(answers[name]["mean"]), 1e-12);
    CHECK_NORMWISE(json(loaded).get<Saved>().predict_mean(x), loaded.predict_mean(x), 1e-13);
    CHECK_NORMWISE(json(fresh).get<Saved>().predict_mean(x), fresh.predict_mean(x), 1e-13);
    if constexpr (!std::is_same_v<Saved, bl::BoundedFit<saved_fits::Any>>)
      CHECK_ENTRYWISE(loaded.predict(x).scale(), saved_fits::column(answers[name]["scale"]), 1e-10);
  });
}

TEST_CASE("Products, whose origins the versions list otherwise, load from either") {
  using saved_fits::Any;
  const saved_fits::Crossed data;
  for (const char* version : {"v1_", "v2_"}) {
    CAPTURE(version);
    const json saved = fixture("crossed", version);
    const auto check = [&](const char* name, const auto& loaded) {
      CAPTURE(name);
      CHECK_NORMWISE(loaded.predict(data.x).mean(), saved_fits::column(saved["answers"][name]["mean"]), 1e-9);
      CHECK_ENTRYWISE(loaded.predict(data.x).scale(), saved_fits::column(saved["answers"][name]["scale"]), 1e-9);
    };
    check("natural", saved["natural"].get<bl::RegressionFit<Any>>());
    check("natural", bl::Predictor(data.basis, saved["array"].get<std::vector<double>>()));
    check("standardized", saved["standardized"].get<bl::EvidenceFit<Any>>());
    check("varying", saved["varying"].get<bl::RegressionFit<Any>>());
    check("online", saved["online"].get<bl::OnlineRegression<Any>>());
    check("whole", saved["whole"].get<bl::EvidenceFit<Any>>());
    const bl::MleRegression model(data.basis);
    auto sums = saved["statistics"].get<bl::Statistics<>>();
    sums.merge(model.statistics(data.x, data.y));
    CHECK_NORMWISE(model.fit(sums).predict_mean(data.x), model.fit(data.x, data.y).predict_mean(data.x), 1e-10);
  }
}

TEST_CASE("Fits under each kind of noise load from version 2, with their own tails") {
  const json saved = fixture("noise", "v2_");
  const saved_fits::Crossed data;
  for (const char* name : {"serial", "grouped", "student", "by_input", "by_value"}) {
    CAPTURE(name);
    const auto fit = saved[name].get<bl::RegressionFit<saved_fits::Any>>();
    CHECK_NORMWISE(fit.predict(data.x).interval(0.95).upper, saved_fits::column(saved["answers"][name]["upper"]), 1e-9);
    CHECK_ENTRYWISE(fit.coefficient_degrees_of_freedom(), saved_fits::column(saved["answers"][name]["dof"]), 1e-6);
  }
}

TEST_CASE(
    "Sums of noises, and fits with a rival, a far group, a jump or a detailed season, load with their intervals") {
  std::vector<double> mended;  // The half widths that differ from those in the files.
  for (const json& saved :
       {fixture("rival", "v2_"), fixture("noise", "v3_"), fixture("departures", "v3_"), fixture("season", "v3_"),
        fixture("profiles", "v3_"), fixture("anchored", "v3_"), fixture("folded", "v3_"), fixture("bent", "v3_"),
        fixture("doubted", "v3_"), fixture("paced", "v3_"), fixture("gained", "v3_"), fixture("spared", "v3_"),
        fixture("loose", "v3_"), fixture("tied", "v3_")}) {
    const auto rows = saved["x"].get<std::vector<std::vector<double>>>();
    const MatrixXd x = MatrixXd::NullaryExpr(static_cast<Eigen::Index>(rows.size()), 3, [&](auto i, auto k) {
      return rows[static_cast<std::size_t>(i)][static_cast<std::size_t>(k)];
    });
    for (const json& each : saved["fits"]) {
      const auto fit = each["fit"].get<bl::RegressionFit<saved_fits::Any>>();
      const auto predictions = fit.predict(MatrixXd(x.leftCols(each["inputs"].get<int>())));
      const Eigen::VectorXd upper = predictions.interval(0.95).upper;
      const Eigen::VectorXd recorded = saved_fits::column(each["upper"]);
      for (Eigen::Index i = 0; i < x.rows(); ++i) {
        if (!(std::abs(upper(i) - recorded(i)) <= 1e-9 * std::abs(recorded(i))))  // A NaN counts too.
          mended.push_back(upper(i) - predictions[i].mean());
      }
    }
  }
  // The files record some intervals that were wrong. The first three are of Cauchy noise of scale 0.505, whose own
  // interval reaches 6.42. The next seven held too little of their mixture, or had their rival act through just one of
  // its members. The eleventh is halfway up a peak of 83, and passes its top by a fifth of the way. The rest added no
  // width for the lighter part of a sum, and move by 2% at most.
  const Eigen::VectorXd expected{{6.97912, 6.57875, 6.54007, 12.0224, 5.36368, 4.48635, 5.58453, 4.76426, 2.10546,
                                  36.2647, 49.8127, 0.281165, 135.413, 135.413, 0.569917, 23.9019}};
  REQUIRE(mended.size() == 16);
  CHECK_ENTRYWISE(Eigen::VectorXd::Map(mended.data(), 16), expected, 1e-5);
  CHECK_ENTRYWISE(mended[10], 1.2 * 83 / 2, 1e-2);
}

TEST_CASE("A product that borrows its origin loads from files with and without one") {
  const saved_fits::Crossed data;
  for (const char* version : {"v1_", "v2_", "array3_"}) {
    CAPTURE(version);
    const json saved = fixture("borrowing", version);
    const auto check = [&](const auto& loaded) {
      CHECK_NORMWISE(loaded.predict(data.x).mean(), saved_fits::column(saved["mean"]), 1e-9);
      CHECK_ENTRYWISE(loaded.predict(data.x).scale(), saved_fits::column(saved["scale"]), 1e-9);
    };
    check(saved["fit"].get<bl::EvidenceFit<saved_fits::Any>>());
    check(bl::Predictor(data.borrowing, saved["array"].get<std::vector<double>>()));
  }
}

}  // namespace json_versions_test
