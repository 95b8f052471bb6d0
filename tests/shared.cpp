// The templates of support/instances.hpp, compiled once for all the tests.
#include <bayeslin/bayeslin.hpp>

#define BAYESLIN_INSTANCE template
#include "support/instances.hpp"
