# The logic of `tune`, on known curves and on the virtual clock. The command is tested in ../cli.
add_executable(test_tune_search sweeps.c replay.c)
add_executable(test_tune tunings.c)
foreach(name tune_search tune)
  target_link_libraries(test_${name} PRIVATE sim test_support jouletap_commands)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()
