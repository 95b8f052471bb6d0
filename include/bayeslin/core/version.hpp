/// @file
/// The library's version. The build reads it from here.
#pragma once

#define BAYESLIN_VERSION_MAJOR 1  ///< Stays at 1: no release breaks a program written for an earlier one.
#define BAYESLIN_VERSION_MINOR 0  ///< Grows with new features.
#define BAYESLIN_VERSION_PATCH 0  ///< Grows with corrections.
