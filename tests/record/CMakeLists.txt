find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_library(record_tests STATIC machines.c fuzz.c)
target_link_libraries(record_tests PUBLIC jouletap_output test_support)

foreach(name ticks lag walk damage serial)
  add_executable(test_record_${name} ${name}.c)
  target_link_libraries(test_record_${name} PRIVATE sim record_tests)
  add_test(NAME record_${name} COMMAND test_record_${name})
  set_tests_properties(record_${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()

add_executable(self_recorder self_recorder.c)
target_link_libraries(self_recorder PRIVATE jouletap_static jouletap_internal)

add_test(NAME record_command COMMAND Python3::Interpreter -B -m unittest -v test_command
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(record_command PROPERTIES TIMEOUT 300 LABELS cli
  ENVIRONMENT "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
