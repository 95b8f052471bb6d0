# The target bayeslin::compiled: the library with its large functions compiled once, in the project that links to it.
get_property(bayeslin_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(TARGET bayeslin_compiled OR NOT bayeslin_languages MATCHES "CXX")
  return()
endif()

file(CONFIGURE OUTPUT bayeslin_src.cpp CONTENT "#include <bayeslin/src.hpp>\n" @ONLY)
add_library(bayeslin_compiled STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/bayeslin_src.cpp")
add_library(bayeslin::compiled ALIAS bayeslin_compiled)
set_target_properties(bayeslin_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(bayeslin_compiled PUBLIC bayeslin::bayeslin)
target_compile_definitions(bayeslin_compiled PUBLIC BAYESLIN_SEPARATE_COMPILATION)
# It is optimised in a debug build too, but for MSVC, whose run-time checks forbid that.
if(NOT MSVC)
  target_compile_options(bayeslin_compiled PRIVATE -O2)
endif()
