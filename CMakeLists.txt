cmake_minimum_required(VERSION 3.18...3.25)

include(cmake/Version.cmake)
project(bayeslin VERSION ${bayeslin_version} LANGUAGES CXX
        DESCRIPTION "Gaussians and MLE, MAP and Bayesian linear regression on Eigen")

option(BAYESLIN_BUILD_TESTS "Build the tests (needs Catch2 2.13 or 3)" OFF)
option(BAYESLIN_BUILD_EXAMPLES "Build the examples (needs libcsv and fast_float)" OFF)
option(BAYESLIN_BUILD_BENCH "Build the benchmarks (needs Google Benchmark and OpenBLAS)" OFF)
string(COMPARE EQUAL "${PROJECT_SOURCE_DIR}" "${CMAKE_SOURCE_DIR}" bayeslin_is_top_level)
option(BAYESLIN_INSTALL "Install the headers and the package; off in a subproject" ${bayeslin_is_top_level})

# Eigen's package accepts no version request that spans 3.4 and 5, so ask for none and check afterwards.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE)
  if(Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "bayeslin needs Eigen 3.4 or later, but ${Eigen3_DIR} has ${Eigen3_VERSION}")
  endif()
endif()

include(GNUInstallDirs)
add_library(bayeslin INTERFACE)
add_library(bayeslin::bayeslin ALIAS bayeslin)
target_compile_features(bayeslin INTERFACE cxx_std_17)
target_include_directories(bayeslin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bayeslin INTERFACE Eigen3::Eigen)

# Bare metal has no threads, and needs none.
find_package(Threads)
if(Threads_FOUND)
  target_link_libraries(bayeslin INTERFACE $<BUILD_INTERFACE:Threads::Threads>)
endif()

include(cmake/Compiled.cmake)

if(BAYESLIN_INSTALL)
  include(cmake/Install.cmake)
endif()
include(cmake/Programs.cmake)

if(BAYESLIN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(BAYESLIN_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(BAYESLIN_BUILD_BENCH)
  add_subdirectory(bench)
endif()
