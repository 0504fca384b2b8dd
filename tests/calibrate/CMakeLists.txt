# The logic of `calibrate` and its model file, on the virtual clock. The command is tested in ../cli.
add_executable(test_calibrate calibrate.c)
target_link_libraries(test_calibrate PRIVATE sim test_support jouletap_commands)
target_compile_definitions(test_calibrate PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME calibrate COMMAND test_calibrate)
set_tests_properties(calibrate PROPERTIES TIMEOUT 300 LABELS unit)
