# test_NAME.py is the test import_NAME.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

foreach(name fit formats logs overlay)
  add_test(NAME import_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(import_${name} PROPERTIES TIMEOUT 300 LABELS cli ENVIRONMENT
    "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;JOULETAP_SHARED_DATA=${JOULETAP_SHARED_DATA}")
endforeach()
