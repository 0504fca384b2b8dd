# What release 1.0 promised: docs/compatibility.md. The ABI is compared by ../rigs/abi.sh.

# The first python3 in PATH may not see the system's packages.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import jsonschema" ERROR_QUIET
                RESULT_VARIABLE lacks_jsonschema)
set(python ${Python3_EXECUTABLE})
if(lacks_jsonschema AND EXISTS /usr/bin/python3)
  set(python /usr/bin/python3)
endif()
set_property(GLOBAL PROPERTY JOULETAP_PYTHON_WITH_SCHEMAS ${python})

foreach(name json names files)
  add_test(NAME compat_${name} COMMAND ${python} -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(compat_${name} PROPERTIES TIMEOUT 300 LABELS cli
                       ENVIRONMENT "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=../cli")
endforeach()
