/// @file
/// The library's version. The build reads it from here.
#pragma once

#define BAYESLIN_VERSION_MAJOR 2  ///< Grows when a program may need a change. CHANGELOG.md says which.
#define BAYESLIN_VERSION_MINOR 0  ///< Grows with new features.
#define BAYESLIN_VERSION_PATCH 0  ///< Grows with corrections.
