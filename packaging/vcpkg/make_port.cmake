# Makes an overlay port of this checkout in build/vcpkg: cmake -P packaging/vcpkg/make_port.cmake
#
# vcpkg's binary cache knows a port by the files in its own folder, and by no others. So the sources are packed there.
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(port "${root}/build/vcpkg/bayeslin")

file(MAKE_DIRECTORY "${port}")
foreach(name IN ITEMS portfile.cmake vcpkg.json)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${name}.in" "${port}/${name}" COPYONLY)
endforeach()
execute_process(COMMAND "${CMAKE_COMMAND}" -E tar cf "${port}/sources.tar" --mtime=2000-01-01 -- CMakeLists.txt LICENSE cmake include
                WORKING_DIRECTORY "${root}" COMMAND_ERROR_IS_FATAL ANY)
