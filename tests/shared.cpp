// The pass, the solver and the searches, compiled once for all the tests.
#if defined(__GNUC__) && !defined(__clang__)
#define BAYESLIN_SHARED __attribute__((used))
#endif

#include <bayeslin/bayeslin.hpp>
#include <bayeslin/interop/json.hpp>

#define BAYESLIN_INSTANCE template
#include "support/instances.hpp"
