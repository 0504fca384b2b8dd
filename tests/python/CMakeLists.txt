# The package as pip builds it is a rig: tests/rigs/wheel.sh. Python cannot load sanitized code.
get_property(python GLOBAL PROPERTY JOULETAP_PYTHON)
if(NOT python OR JOULETAP_SANITIZE)
  return()
endif()

add_test(NAME python COMMAND ${python} -B -m unittest -v test_package test_loops
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES TIMEOUT 300 LABELS cli ENVIRONMENT
  "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
