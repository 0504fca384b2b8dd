# test_ipmi.py and test_snmp.py need real servers, and are run by tests/rigs/bmc.sh.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME redfish COMMAND Python3::Interpreter -B side_by_side.py test_redfish test_jobs
                              test_pace test_private
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(redfish PROPERTIES TIMEOUT 300 LABELS cli SKIP_RETURN_CODE 77 ENVIRONMENT
  "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_SOURCE_DIR}/tests/jobs;SHARED_DATA=${JOULETAP_SHARED_DATA}")
