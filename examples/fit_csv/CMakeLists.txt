find_package(CLI11 QUIET)
find_package(nlohmann_json 3.11 QUIET)
find_path(Date_INCLUDE_DIR date/date.h)
if(NOT CLI11_FOUND OR NOT nlohmann_json_FOUND OR NOT Date_INCLUDE_DIR)
  message(STATUS "fit_csv is left out: it needs CLI11, nlohmann/json and Howard Hinnant's date")
  return()
endif()

# The files that touch every row are optimised. The others would take several times as long to compile if they were.
# The linker keeps the first copy of each inline function, so the optimised ones come first.
set(fast model.cpp advice.cpp sheet.cpp cells.cpp predict.cpp)
set(slow saved.cpp shorthand.cpp pictures.cpp main.cpp options.cpp)
if(BAYESLIN_LINT)
  set(kinds all)
  set(all ${fast} ${slow})
else()
  set(kinds fast slow)
endif()

# Each kind is compiled as one unit, so that the library's templates are instantiated only twice.
foreach(kind IN LISTS kinds)
  list(TRANSFORM ${kind} REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${kind}.cpp CONTENT "${text}" @ONLY)
  list(APPEND units "${CMAKE_CURRENT_BINARY_DIR}/${kind}.cpp")
endforeach()
bayeslin_add_program(fit_csv ${units})
bayeslin_use_compiled(fit_csv)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/slow.cpp" PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(fit_csv SYSTEM PRIVATE "${Date_INCLUDE_DIR}")
target_link_libraries(fit_csv PRIVATE example_csv CLI11::CLI11 nlohmann_json::nlohmann_json)

add_custom_target(check_fit_csv COMMAND bash tests/flags.sh $<TARGET_FILE:fit_csv> COMMAND bash tests/formulas.sh $<TARGET_FILE:fit_csv>
                  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL)
