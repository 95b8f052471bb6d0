// What nearly every test includes. It is parsed once, and what shared.cpp compiles is left to that file.
#pragma once

#if defined(__GNUC__) && !defined(__clang__)
#define BAYESLIN_SHARED __attribute__((gnu_inline))  // No code is made for such a function.
#endif

#include <bayeslin/bayeslin.hpp>
#include <random>

#include "support/catch.hpp"

#define BAYESLIN_INSTANCE extern template
#include "support/instances.hpp"
