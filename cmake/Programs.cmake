# What the project's own tests, examples and benchmarks share. None of it reaches users of the library.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")

# An executable that uses the library, has warnings on and knows where the sample data are.
function(bayeslin_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE bayeslin::bayeslin)
  target_compile_definitions(${name} PRIVATE BAYESLIN_DATA_DIR="${PROJECT_SOURCE_DIR}/examples/data")
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Wshadow)
  endif()
endfunction()

# Gives a program the library's large functions ready compiled. clang-tidy is shown them in the headers instead.
function(bayeslin_use_compiled name)
  if(BAYESLIN_LINT)
    set_target_properties(bayeslin_compiled PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  else()
    target_link_libraries(${name} PRIVATE bayeslin::compiled)
  endif()
endfunction()

# Adds each folder in `parent` that has a CMakeLists.txt: the home of a program with dependencies of its own.
function(bayeslin_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS "${parent}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    get_filename_component(folder "${list}" DIRECTORY)
    add_subdirectory("${folder}")
  endforeach()
endfunction()
