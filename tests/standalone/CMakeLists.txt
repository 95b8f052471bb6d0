# Tests that need a process, or compiler flags, of their own. Each *.cpp has a main() that returns 0 to pass or 77 to
# be skipped, and may have a line "// Flags: ...", which is given to the compiler and the linker.
if(MSVC)
  return() # The flags are those of GCC and Clang.
endif()

file(GLOB programs CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${programs})
foreach(source IN LISTS programs)
  get_filename_component(name "${source}" NAME_WE)
  file(STRINGS "${source}" flags REGEX "^// Flags: " LIMIT_COUNT 1)
  string(REPLACE "// Flags: " "" flags "${flags}")
  separate_arguments(flags UNIX_COMMAND "${flags}")

  bayeslin_add_test_program(standalone_${name} "${source}")
  if(NOT flags MATCHES "-f") # A sanitizer, or the lack of exceptions, must reach the library too.
    bayeslin_use_compiled(standalone_${name})
  endif()
  target_compile_options(standalone_${name} PRIVATE ${flags})
  target_link_options(standalone_${name} PRIVATE ${flags})
  add_test(NAME standalone.${name} COMMAND standalone_${name})
  set_tests_properties(standalone.${name} PROPERTIES SKIP_RETURN_CODE ${skipped})
endforeach()

bayeslin_add_subdirectories("${CMAKE_CURRENT_SOURCE_DIR}")
