# A sanitized library needs more than libc, and an absolute folder would escape the test's prefix.
if(JOULETAP_SANITIZE OR CMAKE_CROSSCOMPILING OR IS_ABSOLUTE ${CMAKE_INSTALL_BINDIR}
   OR IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR} OR IS_ABSOLUTE ${CMAKE_INSTALL_INCLUDEDIR})
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(suites package unit languages)
if(JOULETAP_DLOPEN)
  list(APPEND suites module)
endif()

set(settings BUILD=${PROJECT_BINARY_DIR} LIBDIR=${CMAKE_INSTALL_LIBDIR} CC=${CMAKE_C_COMPILER}
             CMAKE=${CMAKE_COMMAND} VERSION=${PROJECT_VERSION})
foreach(suite IN LISTS suites)
  add_test(NAME install_${suite}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py -v)
  set_tests_properties(install_${suite} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 300)
endforeach()
