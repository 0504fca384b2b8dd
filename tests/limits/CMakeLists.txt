# Limits are set only on plain files under a sysroot, and in the stand-in for NVML.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_library(mischief MODULE mischief.c)
target_link_libraries(mischief PRIVATE ${CMAKE_DL_LIBS})
# It is preloaded into programs that have no sanitizer's runtime.
target_compile_options(mischief PRIVATE -fno-sanitize=all)
target_link_options(mischief PRIVATE -fno-sanitize=all)

set(path ${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_SOURCE_DIR}/tests/jobs)
foreach(name setting restoring helper comparing)
  add_test(NAME limits_${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(limits_${name} PROPERTIES TIMEOUT 300 LABELS cli
                       ENVIRONMENT "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${path}")
endforeach()
