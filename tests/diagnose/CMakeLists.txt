# The logic of `doctor --check` and of `capture`. The commands themselves are tested in ../cli.
foreach(name check capture)
  add_executable(test_${name} ${name}.c)
  target_link_libraries(test_${name} PRIVATE sim test_support jouletap_commands)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS unit)
endforeach()

# Lets a file block, as a driver can, and tells which files were opened.
target_link_options(test_capture PRIVATE LINKER:--wrap=jt_open_for_reading)
