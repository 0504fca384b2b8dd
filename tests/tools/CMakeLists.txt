# jouletap inside other tools. The C tests run on a live simulated machine.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

function(add_live_test name)
  add_executable(test_${name} ${name}.c truth.c)
  target_link_libraries(test_${name} PRIVATE sim test_support ${ARGN})
  add_test(NAME ${name} COMMAND simulate two_sockets -- $<TARGET_FILE:test_${name}>)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS cli)
endfunction()

add_live_test(powerapi jouletap_powerapi)
add_test(NAME powerapi_gpus COMMAND simulate mi250x -- $<TARGET_FILE:test_powerapi> gpus)
set_tests_properties(powerapi_gpus PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS cli)

if(TARGET jouletap_trace)
  add_live_test(scorep ${CMAKE_DL_LIBS})
  target_include_directories(test_scorep SYSTEM PRIVATE ${SCOREP_INCLUDE_DIR})
  target_compile_definitions(test_scorep PRIVATE PLUGIN_FOLDER="${PROJECT_BINARY_DIR}")
  add_dependencies(test_scorep jouletap_trace jouletap_profile)
else()
  add_test(NAME scorep COMMAND sh -c "echo needs the headers of Score-P; exit 77")
  set_tests_properties(scorep PROPERTIES SKIP_RETURN_CODE 77 LABELS cli)
endif()

if(TARGET jouletap_papi AND TARGET module_papi)
  foreach(name papi_program papi_habit)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE optional::PAPI Threads::Threads)
    add_dependencies(${name} jouletap_papi)
  endforeach()
  # Preloaded into programs that are not sanitized, too.
  foreach(name papi_emon papi_pmu)
    add_library(${name} MODULE ${name}.c)
    target_include_directories(${name} SYSTEM PRIVATE ${PAPI_INCLUDE_DIR})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
  endforeach()
endif()
add_test(NAME papi COMMAND Python3::Interpreter -B -m unittest -v test_papi
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(papi PROPERTIES TIMEOUT 300 LABELS cli ENVIRONMENT
  "JOULETAP_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../cli:${CMAKE_CURRENT_SOURCE_DIR}/../jobs")
