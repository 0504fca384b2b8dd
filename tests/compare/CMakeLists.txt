# The logic of `compare`, on the virtual clock. The command itself is tested in ../cli.
add_executable(test_compare main.c stage.c trials.c rounds.c baseline.c gate.c)
target_link_libraries(test_compare PRIVATE sim test_support jouletap_commands)
target_compile_definitions(test_compare PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME compare COMMAND test_compare)
set_tests_properties(compare PROPERTIES TIMEOUT 300 LABELS unit)
