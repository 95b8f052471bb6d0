/// @file
/// All of bayeslin, but for the optional headers in interop/.
#pragma once

#include "bayeslin/basis/concat.hpp"
#include "bayeslin/basis/fourier.hpp"
#include "bayeslin/basis/intercept.hpp"
#include "bayeslin/basis/linear.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/core/spread.hpp"
#include "bayeslin/core/types.hpp"
#include "bayeslin/core/version.hpp"
#include "bayeslin/distributions/estimate.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/normal.hpp"
#include "bayeslin/distributions/student_t.hpp"
#include "bayeslin/regression/bayesian.hpp"
#include "bayeslin/regression/evidence.hpp"
#include "bayeslin/regression/map.hpp"
#include "bayeslin/regression/mle.hpp"
#include "bayeslin/regression/prediction.hpp"
#include "bayeslin/regression/predictor.hpp"
#include "bayeslin/regression/prior.hpp"
#include "bayeslin/statistics/statistics.hpp"
