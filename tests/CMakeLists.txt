# Every <layer>/*_test.cpp goes into one executable, which CTest runs once for each layer and CPU path.
get_filename_component(default_reference "${PROJECT_SOURCE_DIR}/../shared/data/reference" ABSOLUTE)
set(BAYESLIN_REFERENCE_DIR "${default_reference}" CACHE PATH "Certified data for the test cases tagged [reference]")

find_package(nlohmann_json 3.11 REQUIRED)
find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 2.13)
  message(FATAL_ERROR "The tests need Catch2 2.13 or later, but ${Catch2_DIR} has ${Catch2_VERSION}")
endif()
message(STATUS "Testing with Eigen ${Eigen3_VERSION} and Catch2 ${Catch2_VERSION}")

set(skipped 77) # The exit status of a test that cannot run on this machine.

add_custom_target(standalone)

function(bayeslin_add_test_program name)
  bayeslin_add_program(${name} ${ARGN})
  if(name MATCHES "^standalone")
    add_dependencies(standalone ${name})
  endif()
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_compile_definitions(${name} PRIVATE BAYESLIN_REFERENCE_DIR="${BAYESLIN_REFERENCE_DIR}")
  # Assertions stay on. At -O1 GCC would not fuse a * b + c as it does for users, and exact arithmetic must survive that.
  target_compile_options(${name} PRIVATE -UNDEBUG $<$<CXX_COMPILER_ID:GNU>:-fexpensive-optimizations>)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(FILTER sources EXCLUDE REGEX "^standalone/")

# Most of a test file's compile time goes on templates that its neighbours need too, so they are compiled together:
# the layers without regression in one unit, and the others by the size of a batch.
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
endif()
# Only the tests of arithmetic that is inlined into a user's program are optimised. The others do their work in the
# compiled library, and compile far sooner without.
set(optimised ${sources})
set(light_units)
if(NOT BAYESLIN_LINT AND NOT MSVC)
  set(digits "accuracy|large_batch|online|plain_first|prediction|published|rounding")
  list(FILTER optimised EXCLUDE REGEX "^(formula|inference|interop|noise|regression)/")
  set(of_digits ${sources})
  list(FILTER of_digits INCLUDE REGEX "^regression/(${digits})_test")
  list(APPEND optimised ${of_digits})
  foreach(layers IN ITEMS "regression" "formula|inference|interop|noise")
    set(lines ${sources})
    list(REMOVE_ITEM lines ${optimised})
    list(FILTER lines INCLUDE REGEX "^(${layers})/")
    list(TRANSFORM lines REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN lines "" text)
    string(MAKE_C_IDENTIFIER "${layers}" name)
    file(CONFIGURE OUTPUT ${name}_tests.cpp CONTENT "#include \"support/precompiled.hpp\"\n${text}" @ONLY)
    list(APPEND light_units "${CMAKE_CURRENT_BINARY_DIR}/${name}_tests.cpp")
  endforeach()
  set_source_files_properties(${light_units} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)
endif()
set(place 0)
foreach(source IN LISTS optimised)
  set(group gaussians)
  if(NOT source MATCHES "^(core|kernels|distributions)/")
    math(EXPR group "${place} / ${CMAKE_UNITY_BUILD_BATCH_SIZE}")
    math(EXPR place "${place} + 1")
  endif()
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP unit_${group})
endforeach()

bayeslin_add_test_program(bayeslin_tests main.cpp ${optimised} ${light_units})
bayeslin_use_compiled(bayeslin_tests)
target_link_libraries(bayeslin_tests PRIVATE Catch2::Catch2 nlohmann_json::nlohmann_json)
target_compile_definitions(bayeslin_tests PRIVATE BAYESLIN_CATCH_MAJOR=${Catch2_VERSION_MAJOR} CATCH_CONFIG_FAST_COMPILE)
set_target_properties(bayeslin_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
if(NOT BAYESLIN_LINT)
  target_precompile_headers(bayeslin_tests PRIVATE support/precompiled.hpp)
endif()
set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<NOT:$<BOOL:${MSVC}>>:-O0>)

# Registers the cases that match a Catch2 `filter` as <name>.<path>. Further arguments are test properties.
function(bayeslin_add_test_on_each_path name filter)
  foreach(path IN ITEMS portable avx2 avx512)
    add_test(NAME ${name}.${path} COMMAND bayeslin_tests --filenames-as-tags --warn NoAssertions "${filter}")
    set_tests_properties(${name}.${path} PROPERTIES ENVIRONMENT BAYESLIN_CPU_PATH=${path} SKIP_RETURN_CODE ${skipped}
                                                    FAIL_REGULAR_EXPRESSION "No tests ran" ${ARGN})
  endforeach()
endfunction()

list(TRANSFORM sources REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
  set(files ${sources})
  list(FILTER files INCLUDE REGEX "^${layer}/")
  list(TRANSFORM files REPLACE "^.*/(.*)\\.cpp$" "[#\\1]~[reference]~[.]")
  list(JOIN files "," filter)
  bayeslin_add_test_on_each_path(${layer} "${filter}")
endforeach()

if(IS_DIRECTORY "${BAYESLIN_REFERENCE_DIR}")
  bayeslin_add_test_on_each_path(reference "[reference]")
else()
  message(STATUS "No reference data in ${BAYESLIN_REFERENCE_DIR}: the tests that need them will not run")
  bayeslin_add_test_on_each_path(reference "[reference]" DISABLED ON)
endif()

add_subdirectory(standalone)
