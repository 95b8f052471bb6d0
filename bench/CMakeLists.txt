find_package(benchmark REQUIRED)
find_package(OpenBLAS REQUIRED)

# The peers get every advantage of this CPU. They live in a shared library with hidden symbols, or else the linker would
# keep one copy of each of Eigen's inline functions, compiled with either side's flags.
file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
add_library(bayeslin_peers SHARED ${peer_sources})
target_compile_features(bayeslin_peers PRIVATE cxx_std_17)
target_compile_options(bayeslin_peers PRIVATE -O3 -march=native)
target_link_libraries(bayeslin_peers PRIVATE Eigen3::Eigen OpenBLAS::OpenBLAS)
set_target_properties(bayeslin_peers PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON UNITY_BUILD ON)

# Each *_bench.cpp declares the jobs of one topic: see support/contest.hpp.
file(GLOB topics CONFIGURE_DEPENDS *_bench.cpp)
bayeslin_add_program(bayeslin_bench main.cpp ${topics})
target_link_libraries(bayeslin_bench PRIVATE bayeslin_peers benchmark::benchmark)
set_target_properties(bayeslin_bench PROPERTIES UNITY_BUILD ON)

add_subdirectory(scale)
