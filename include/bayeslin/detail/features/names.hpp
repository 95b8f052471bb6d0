// The names that features get when nothing better is known.
#pragma once

#include <string>
#include <vector>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/error.hpp"

namespace bayeslin::detail {

using Names = std::vector<std::string>;

/// "x" for one input, else "x0", "x1", ...
inline Names numbered(const char* stem, Index count) {
  Names names;
  for (Index k = 0; k < count; ++k) names.push_back(count == 1 ? stem : join({stem, k}));
  return names;
}

/// "f(x)" for one feature, else "f0(x)", "f1(x)", ... A long list of inputs is cut short.
inline Names numbered_calls(const char* stem, Index count, const Names& inputs) {
  std::string arguments = inputs.front();
  if (inputs.size() > 2) arguments += join({",", inputs.size() == 3 ? inputs[1].c_str() : "..."});
  if (inputs.size() > 1) arguments += join({",", inputs.back()});
  Names names = numbered(stem, count);
  for (std::string& name : names) name += join({"(", arguments, ")"});
  return names;
}

}  // namespace bayeslin::detail
