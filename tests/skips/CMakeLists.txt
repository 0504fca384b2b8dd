find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME skips COMMAND Python3::Interpreter -B -m unittest -v test_skips
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(skips PROPERTIES TIMEOUT 300 ENVIRONMENT PYTHONPATH=../cli)
