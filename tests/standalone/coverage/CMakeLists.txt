bayeslin_add_test_program(standalone_coverage main.cpp)
target_compile_options(standalone_coverage PRIVATE -O2)
add_test(NAME standalone.coverage COMMAND standalone_coverage 400)
