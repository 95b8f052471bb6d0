// NaN and infinity at each kind of entrance.
#pragma once

#include "check.hpp"

namespace matrix {

/// Fits a line to data that have `x_value` and `y_value` in row 5.
void fit_line(Index rows, double x_value, double y_value);

inline void log_pdf_at(double variance, double value) {
  const bl::MultivariateNormal<double> g(VectorXd{{0.0, 0.0}}, MatrixXd{{variance, 0.0}, {0.0, 1.0}});
  static_cast<void>(g.log_pdf_rows(MatrixXd{{0.0, 0.0}, {0.0, value}}));
}

inline void predict_at(double value) {
  const auto fit = bl::MleRegression(bl::Linear<double>(1)).fit(MatrixXd{{1.0}, {2.0}}, VectorXd{{1.0, 3.0}});
  static_cast<void>(fit.predict(MatrixXd{{1.0}, {value}}));
}

/// Bad input, and part of the message that it must get.
struct Refusal {
  const char* message;
  void (*provoke)();
};

inline constexpr Refusal refusals[] = {
    {"x(5) is nan", [] { fit_line(20, not_a_number(), 1); }},
    {"x(5) is inf", [] { fit_line(20, infinity(), 1); }},
    {"y(5) is nan", [] { fit_line(20, 1, not_a_number()); }},
    {"x(5) is nan", [] { fit_line(5000, not_a_number(), 1); }},
    {"y(5) is inf", [] { fit_line(5000, 1, infinity()); }},
    {bl::detail::real_holds_squares ? "1e-289 to 1e307" : "1e-120 to 1e120",
     [] { fit_line(20, bl::detail::real_holds_squares ? 1e308 : 1e200, 1); }},
    {"x(1, 0) is nan", [] { predict_at(not_a_number()); }},
    {"x(1, 0) is inf", [] { predict_at(infinity()); }},
    {"covariance(0, 0) is nan", [] { log_pdf_at(not_a_number(), 0); }},
    {"covariance(0, 0) is inf", [] { log_pdf_at(infinity(), 0); }},
    {"x(1, 1) is NaN", [] { log_pdf_at(1, not_a_number()); }},
    {"StdDev: the value is nan", [] { bl::Spread{bl::StdDev{not_a_number()}}; }},
};

}  // namespace matrix
