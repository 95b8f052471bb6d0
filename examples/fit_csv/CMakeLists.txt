find_package(CLI11 QUIET)
find_package(nlohmann_json 3.11 QUIET)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND)
  message(STATUS "fit_csv is left out: it needs CLI11 and nlohmann/json")
  return()
endif()

# data.cpp comes first: the linker keeps the first copy of each inline function, and its copies are optimised.
bayeslin_add_program(fit_csv data.cpp predict.cpp model.cpp options.cpp main.cpp)
target_link_libraries(fit_csv PRIVATE LibCSV::LibCSV CLI11::CLI11 nlohmann_json::nlohmann_json)

# These do little for each row, and take several times as long to compile if they are optimised.
set_source_files_properties(model.cpp options.cpp main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_custom_target(check_fit_csv COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/test.sh" $<TARGET_FILE:fit_csv> USES_TERMINAL)
