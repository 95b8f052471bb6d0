// What nearly every test includes. It is parsed once, and what shared.cpp compiles is left to that file.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <random>

#include "support/catch.hpp"

#define BAYESLIN_INSTANCE extern template
#include "support/instances.hpp"
