// What nearly every test includes. It is parsed once.
#pragma once

#include <bayeslin/bayeslin.hpp>
#include <random>

#include "support/catch.hpp"
