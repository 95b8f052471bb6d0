// An older path to core/cpu_path.hpp.
#pragma once
#include "bayeslin/core/cpu_path.hpp"
