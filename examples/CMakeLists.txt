# Each *.cpp here is one program, named after its file.
find_package(LibCSV REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  bayeslin_add_program(example_${name} "${source}")
  target_link_libraries(example_${name} PRIVATE LibCSV::LibCSV)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

bayeslin_add_subdirectories("${CMAKE_CURRENT_SOURCE_DIR}")
