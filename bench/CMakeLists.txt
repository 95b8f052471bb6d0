find_package(benchmark REQUIRED)
find_package(OpenBLAS REQUIRED)

# The peers get every advantage of the CPU. They live in a shared library with hidden symbols, or else the linker would
# keep one copy of each of Eigen's inline functions, compiled with either side's flags.
function(bayeslin_add_peers name flags)
  add_library(${name} SHARED EXCLUDE_FROM_ALL ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE "SHELL:${flags}" -ffp-contract=fast)
  target_compile_definitions(${name} PRIVATE PEER_FLAGS="${flags}")
  target_link_libraries(${name} PRIVATE Eigen3::Eigen OpenBLAS::OpenBLAS)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON)
endfunction()

file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
bayeslin_add_peers(bayeslin_peers "-O3 -march=native" ${peer_sources})

# Each *_bench.cpp declares the jobs of one topic: see support/contest.hpp. Three programs share them.
file(GLOB topics CONFIGURE_DEPENDS *_bench.cpp)
find_package(Threads REQUIRED)
add_library(bench_jobs OBJECT support/contest.cpp ${topics})
target_compile_options(bench_jobs PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
target_link_libraries(bench_jobs PUBLIC bayeslin::bayeslin benchmark::benchmark Threads::Threads)
set_target_properties(bench_jobs PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

bayeslin_add_program(bayeslin_bench main.cpp)
target_link_libraries(bayeslin_bench PRIVATE bench_jobs bayeslin_peers)

# The rest is built on request. Building run_<name> runs one.
bayeslin_add_program(bench_cliffs EXCLUDE_FROM_ALL cliffs.cpp)
target_link_libraries(bench_cliffs PRIVATE bench_jobs bayeslin_peers)
add_custom_target(run_cliffs COMMAND bench_cliffs "${CMAKE_CURRENT_BINARY_DIR}/speed_up.png" COMMENT "cliffs" USES_TERMINAL)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64|AMD64")
  bayeslin_add_peers(bayeslin_peers_avx2 "-O3 -march=haswell" peers/main_jobs.cpp peers/limits.cpp)
  set_target_properties(bayeslin_peers_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  bayeslin_add_program(bench_avx2 EXCLUDE_FROM_ALL main.cpp)
  # The first library to define a function wins. The heading of the table shows whose flags those were.
  target_link_libraries(bench_avx2 PRIVATE bench_jobs bayeslin_peers_avx2 bayeslin_peers)
  add_custom_target(run_avx2 COMMENT "avx2" USES_TERMINAL VERBATIM
                    COMMAND "${CMAKE_COMMAND}" -E env BAYESLIN_CPU_PATH=avx2 OPENBLAS_CORETYPE=Haswell
                            $<TARGET_FILE:bench_avx2> "^(posterior|prediction|log-pdf) ")
else()
  add_custom_target(run_avx2 COMMAND "${CMAKE_COMMAND}" -E echo "NOT RUN: AVX2 needs an x86-64 CPU" COMMENT "avx2")
endif()

bayeslin_add_peers(bayeslin_peers_portable "-O2" peers/main_jobs.cpp peers/limits.cpp)
bayeslin_add_program(bench_portable EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(bench_portable PRIVATE bench_jobs bayeslin_peers_portable bayeslin_peers)
add_custom_target(run_portable COMMENT "portable" USES_TERMINAL VERBATIM
                  COMMAND "${CMAKE_COMMAND}" -E env BAYESLIN_CPU_PATH=portable OPENBLAS_CORETYPE=Nehalem
                          $<TARGET_FILE:bench_portable> "^(everyday|posterior 1000000x16)")

set_target_properties(bayeslin_peers_portable PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(bench_binding MODULE EXCLUDE_FROM_ALL others/binding.cpp)
target_link_libraries(bench_binding PRIVATE bayeslin::bayeslin Threads::Threads)
set_target_properties(bench_binding PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
add_custom_target(run_others COMMENT "others" USES_TERMINAL VERBATIM WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                  COMMAND sh -c "\"\${PYTHON:-python3}\" bench/others/others.py \"$0\"" $<TARGET_FILE:bench_binding>)

add_subdirectory(scale EXCLUDE_FROM_ALL)
