# Each *.cpp here is one program, named after its file. The target run_examples runs them all, in figures/.
find_package(LibCSV REQUIRED)

set(figures "${PROJECT_BINARY_DIR}/figures")
file(MAKE_DIRECTORY "${figures}")
add_custom_target(run_examples)

# A short program, and the target that runs it after the words in ARGN.
# It ends within seconds even unoptimised, and so compiles in a fraction of the time.
function(bayeslin_add_example name)
  bayeslin_add_program(example_${name} ${name}.cpp)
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
  target_link_libraries(example_${name} PRIVATE LibCSV::LibCSV)
  list(APPEND programs example_${name})
endforeach()
target_precompile_headers(example_demo PRIVATE <bayeslin/bayeslin.hpp> <random> support/plot.hpp)
list(REMOVE_ITEM programs example_demo)
foreach(program IN LISTS programs)
  target_precompile_headers(${program} REUSE_FROM example_demo)
endforeach()

bayeslin_add_subdirectories("${CMAKE_CURRENT_SOURCE_DIR}")
