# test_NAME.py is the test cli_NAME: the built command, end to end.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(path IN LISTS scripts)
  get_filename_component(module ${path} NAME_WE)
  string(REGEX REPLACE "^test_" "cli_" name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v ${module}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS cli
                       ENVIRONMENT JOULETAP_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# The pieces of the outputs, and results that no simulated machine gives.
add_executable(test_output output.c)
target_link_libraries(test_output PRIVATE jouletap_output test_support)
add_test(NAME cli_output COMMAND test_output)
set_tests_properties(cli_output PROPERTIES TIMEOUT 300 LABELS cli)

add_library(no_locks MODULE no_locks.c)
# It is preloaded into programs that have no sanitizer's runtime.
target_compile_options(no_locks PRIVATE -fno-sanitize=all)
target_link_options(no_locks PRIVATE -fno-sanitize=all)
