// Runs the test cases, unless BAYESLIN_CPU_PATH asks for a path that this CPU lacks.
#if BAYESLIN_CATCH_MAJOR >= 3
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bayeslin/core/cpu_path.hpp"

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  const char* wanted = std::getenv("BAYESLIN_CPU_PATH");
  if (wanted != nullptr && *wanted != '\0' && std::strcmp(wanted, bayeslin::cpu_path()) != 0) {
    std::printf("Skipped: this CPU has no %s path.\n", wanted);
    return skipped;
  }
  return Catch::Session().run(argc, argv);
}
