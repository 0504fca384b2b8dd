add_library(regions_rig STATIC rig.c)
target_link_libraries(regions_rig PUBLIC jouletap_output test_support)

# On the virtual clock.
foreach(name accuracy activity markers separation workloads)
  add_executable(test_regions_${name} ${name}.c)
  target_link_libraries(test_regions_${name} PRIVATE regions_rig sim)
  add_test(NAME regions_${name} COMMAND test_regions_${name})
  set_tests_properties(regions_${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()

# For import/test_overlay.py.
add_executable(random_run random_run.c)
target_link_libraries(random_run PRIVATE regions_rig sim)

# For cli/test_regions.py.
add_executable(marking_program program.c)
target_link_libraries(marking_program PRIVATE jouletap::jouletap Threads::Threads)

# For cli/test_fit.py.
add_executable(taking_turns turns.c)
target_link_libraries(taking_turns PRIVATE jouletap::jouletap)
add_executable(played_run played_run.c)
target_link_libraries(played_run PRIVATE regions_rig sim)
