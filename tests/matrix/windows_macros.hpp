// What <windows.h> does to the names that a library might use. Elsewhere it is imitated.
#pragma once

#ifdef _WIN32
#include <windows.h>
#endif

// MSVC's standard library withstands min and max as macros. Others do not, so they come first.
#include <bits/stdc++.h>
#include <Eigen/SparseCore>

#ifndef _WIN32
#define near
#define far
#define small char
#define interface struct
#endif
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
