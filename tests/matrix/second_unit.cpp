// main.cpp instantiates the same fit and includes the same headers, so the linker must merge them.
#include "refusals.hpp"

void matrix::fit_line(Index rows, double x_value, double y_value) {
  MatrixXd x(rows, 1);
  VectorXd y(rows);
  for (Index i = 0; i < rows; ++i) {
    x(i, 0) = i == 5 ? x_value : static_cast<double>(i % 7);
    y(i) = i == 5 ? y_value : static_cast<double>(i % 3);
  }
  static_cast<void>(bl::MleRegression(bl::Linear<double>(1)).fit(x, y));
}
