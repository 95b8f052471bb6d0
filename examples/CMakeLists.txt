# Each *.cpp here is one program, named after its file. The target run_examples runs them all, in figures/.
find_package(LibCSV REQUIRED)
find_package(FastFloat REQUIRED)
find_package(Utf8proc REQUIRED)
add_library(example_csv INTERFACE) # What support/csv.hpp needs.
target_link_libraries(example_csv INTERFACE LibCSV::LibCSV FastFloat::fast_float Utf8proc::Utf8proc)

set(figures "${PROJECT_BINARY_DIR}/figures")
file(MAKE_DIRECTORY "${figures}")
add_custom_target(run_examples)

# A short program, and the target that runs it after the words in ARGN.
# It ends within seconds even unoptimised, and so compiles in a fraction of the time.
function(bayeslin_add_example name)
  bayeslin_add_program(example_${name} ${name}.cpp)
  bayeslin_use_compiled(example_${name})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(example_${name} PRIVATE $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
  add_custom_target(run_example_${name} COMMAND ${ARGN} $<TARGET_FILE:example_${name}>
                    WORKING_DIRECTORY "${figures}" COMMENT "${name}" USES_TERMINAL)
  add_dependencies(run_examples run_example_${name})
endfunction()

# These share the precompiled header of the demo.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  bayeslin_add_example(${name})
  target_link_libraries(example_${name} PRIVATE example_csv)
  list(APPEND programs example_${name})
endforeach()
target_precompile_headers(example_demo PRIVATE <bayeslin/bayeslin.hpp> <random> support/plot.hpp)
list(REMOVE_ITEM programs example_demo)
foreach(program IN LISTS programs)
  target_precompile_headers(${program} REUSE_FROM example_demo)
endforeach()

# clang-tidy spends its time in the headers, so it is shown these programs as one unit, each in a namespace.
if(BAYESLIN_LINT)
  set(unit "#include <bayeslin/bayeslin.hpp>\n#include <iostream>\n#include <random>\n")
  string(APPEND unit "#include <support/csv.hpp>\n#include <support/plot.hpp>\n")
  foreach(source IN LISTS sources)
    get_filename_component(name "${source}" NAME_WE)
    set_target_properties(example_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    string(APPEND unit "namespace ${name} {\n#include \"${source}\"\n}\n")
  endforeach()
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/all_examples.cpp" "${unit}")
  bayeslin_add_program(all_examples EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/all_examples.cpp")
  target_include_directories(all_examples PRIVATE .)
  target_link_libraries(all_examples PRIVATE example_csv)
endif()

bayeslin_add_subdirectories("${CMAKE_CURRENT_SOURCE_DIR}")
