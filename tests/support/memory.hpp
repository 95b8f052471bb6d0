// The peak resident size of the process.
#pragma once

#include <sys/resource.h>

namespace support {

inline double peak_megabytes() {
#ifdef __APPLE__
  constexpr double bytes_a_unit = 1;
#else
  constexpr double bytes_a_unit = 1024;
#endif
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * bytes_a_unit / 1e6;
}

}  // namespace support
