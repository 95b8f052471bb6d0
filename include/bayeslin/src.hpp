/// @file
/// The library's large functions, for a project that defines `BAYESLIN_SEPARATE_COMPILATION` in all its files.
/// Include it in just one of them, before any other header of the library.
#pragma once

#ifdef BAYESLIN_BODIES
#error "bayeslin: include <bayeslin/src.hpp> before any other header of the library"
#endif

#ifndef BAYESLIN_SEPARATE_COMPILATION
#define BAYESLIN_SEPARATE_COMPILATION
#endif
#define BAYESLIN_SOURCE

#include "bayeslin/bayeslin.hpp"
#include "bayeslin/detail/noise/load.hpp"
