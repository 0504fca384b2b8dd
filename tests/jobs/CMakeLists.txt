# Ranks whose launcher is only its variables. tests/rigs/jobs.sh has the real ones.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

foreach(name ranks launchers submissions stops profiles)
  add_test(NAME jobs_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(jobs_${name} PROPERTIES TIMEOUT 300 LABELS cli
    ENVIRONMENT "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli")
endforeach()
