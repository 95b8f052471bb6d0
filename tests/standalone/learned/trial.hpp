// One random problem for a model that learns its prior or its noise, and the verdict on the library's answer.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <string>

#include "../sweep/draws.hpp"

namespace learned {

namespace bl = bayeslin;
using Any = bl::AnyBasis<double>;
using Prior = bl::Prior<double>;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using sweep::Draws;

/// A curve and its standard errors at some inputs.
struct Curve {
  VectorXd mean;
  VectorXd error;
};

/// The largest difference between two of them, in the standard errors of the second.
inline double distance(const Curve& a, const Curve& b) {
  const Eigen::ArrayXd gaps = (a.mean - b.mean).cwiseAbs().cwiseMax((a.error - b.error).cwiseAbs());
  const Eigen::ArrayXd shares = gaps / b.error.array().max(1e-4 * b.error.maxCoeff()).max(1e-300);
  return shares.allFinite() ? shares.maxCoeff() : 1e300;
}

template <class Fit>
Curve curve_of(const Fit& fit, const MatrixXd& x) {
  const bl::Prediction<double> prediction = fit.predict(x);
  return {prediction.mean(), prediction.standard_error()};
}

struct Verdict {
  double share = 0;      // The largest error, as a share of its bound.
  bool refused = false;  // Rightly.
};

// Each describes its problem in `draws.text`. If asked to `plant` an error, it moves the library's curve by a tenth of
// a standard error, which the verdict must notice.
Verdict average_one_scale(Draws& draws, bool plant);
Verdict average_two_scales(Draws& draws, bool plant);
Verdict change_coordinates(Draws& draws, bool plant);
Verdict take_other_routes(Draws& draws, bool plant);
Verdict learn_serial_noise(Draws& draws, bool plant);
Verdict learn_grouped_noise(Draws& draws, bool plant);
Verdict learn_varying_noise(Draws& draws, bool plant);
Verdict learn_student_noise(Draws& draws, bool plant);
Verdict fit_a_formula(Draws& draws, bool plant);

inline Curve planted(Curve curve, bool plant) {
  if (plant) curve.mean += curve.error / 10;
  return curve;
}

}  // namespace learned
