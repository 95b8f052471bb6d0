#include "online.hpp"

#include <Eigen/Core>

namespace peers {
namespace {

template <int Size>
void recurse(const double* x, const double* y, Index count, double forgetting, double* innovations, double* variances) {
  using Column = Eigen::Matrix<double, Size, 1>;
  using Square = Eigen::Matrix<double, Size, Size>;
  Column mean = Column::Zero();
  Square covariance = Square::Identity();
  const double inflation = 1 / forgetting;
  for (Index i = 0; i < count; ++i) {
    const Column features = Column::Map(x + i * Size);
    const Column cross = covariance.lazyProduct(features) * inflation;
    variances[i] = 1 + features.dot(cross);
    innovations[i] = y[i] - features.dot(mean);
    const Column gain = cross / variances[i];
    mean += gain * innovations[i];
    covariance = covariance * inflation - gain.lazyProduct(cross.transpose());
  }
}

}  // namespace

void covariance_recursion(const double* x, const double* y, Index count, Index size, double forgetting,
                          double* innovations, double* variances) {
  (size == 8 ? recurse<8> : recurse<32>)(x, y, count, forgetting, innovations, variances);
}

}  // namespace peers
