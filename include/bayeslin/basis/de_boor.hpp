// An older path to basis/extension.hpp.
#pragma once
#include "bayeslin/basis/extension.hpp"
