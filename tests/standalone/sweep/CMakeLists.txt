find_path(BAYESLIN_BOOST_INCLUDE_DIR boost/multiprecision/cpp_bin_float.hpp)
if(BAYESLIN_BOOST_INCLUDE_DIR)
  bayeslin_add_test_program(standalone_sweep
    main.cpp general_problem.cpp small_problem.cpp prior_matrix.cpp library.cpp
    features.cpp oracle.cpp learned.cpp trial.cpp)
  target_include_directories(standalone_sweep SYSTEM PRIVATE "${BAYESLIN_BOOST_INCLUDE_DIR}")
  bayeslin_use_compiled(standalone_sweep)
  set_target_properties(standalone_sweep PROPERTIES UNITY_BUILD "${BAYESLIN_LINT}")
  if(NOT BAYESLIN_LINT)
    set_source_files_properties(oracle.cpp PROPERTIES COMPILE_OPTIONS -O2) # Nearly all the time goes there.
  endif()
else()
  message(STATUS "No Boost.Multiprecision: the accuracy sweep will not run")
endif()

# Each path takes its own slice of the seeds.
set(first 1)
set(count 1200)
foreach(path IN ITEMS portable avx2 avx512)
  set(name standalone.sweep.${path})
  if(BAYESLIN_BOOST_INCLUDE_DIR)
    add_test(NAME ${name} COMMAND standalone_sweep ${first} ${count})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT BAYESLIN_CPU_PATH=${path} SKIP_RETURN_CODE ${skipped})
  else()
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E false)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
  math(EXPR first "${first} + ${count}")
endforeach()

# Problems that are at the edge of the rounding rule, or of a bound.
if(BAYESLIN_BOOST_INCLUDE_DIR)
  foreach(seed IN ITEMS 8833 9436 19327 35497 40957 47142 59392 9007566)
    add_test(NAME standalone.sweep.seed.${seed} COMMAND standalone_sweep ${seed} 1)
  endforeach()
endif()
