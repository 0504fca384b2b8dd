# The service and its readers on the virtual clock. Its processes are tested in ../cli.
foreach(name live_readings live_faults live_trust routes)
  add_executable(test_${name} ${name}.c node.c)
  target_link_libraries(test_${name} PRIVATE sim test_support jouletap_commands)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()
