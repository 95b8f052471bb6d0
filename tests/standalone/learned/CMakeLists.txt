set(sources main.cpp averaging.cpp formulas.cpp noise.cpp trees.cpp)
bayeslin_add_test_program(standalone_learned ${sources})
bayeslin_use_compiled(standalone_learned)
target_link_libraries(standalone_learned PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(standalone_learned PROPERTIES UNITY_BUILD ON)
add_test(NAME standalone.learned COMMAND standalone_learned 1 2000)
# A series in bursts whose best time scale is hidden by a shorter one.
add_test(NAME standalone.learned_second_summit COMMAND standalone_learned 130001806 1)
