// An older path to core/threads.hpp.
#pragma once
#include "bayeslin/core/threads.hpp"
