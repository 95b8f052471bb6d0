include(CMakeFindDependencyMacro)

# Eigen's package accepts no version request that spans 3.4 and 5, so ask for none and check afterwards.
if(NOT TARGET Eigen3::Eigen)
  find_dependency(Eigen3 NO_MODULE)
  if(Eigen3_VERSION VERSION_LESS 3.4)
    set(bayeslin_FOUND FALSE)
    set(bayeslin_NOT_FOUND_MESSAGE "bayeslin needs Eigen 3.4 or later, but ${Eigen3_DIR} has ${Eigen3_VERSION}")
    return()
  endif()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/bayeslinTargets.cmake")

# The package serves any platform, so threads are looked for where it is used. Bare metal has none, and needs none.
find_package(Threads QUIET)
if(Threads_FOUND)
  set_property(TARGET bayeslin::bayeslin APPEND PROPERTY INTERFACE_LINK_LIBRARIES Threads::Threads)
endif()

if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.18)
  include("${CMAKE_CURRENT_LIST_DIR}/Compiled.cmake")
endif()
