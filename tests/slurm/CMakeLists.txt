# The plug-ins' logic, without Slurm. ../rigs/slurm.sh runs them in a real one.
add_executable(test_slurm slurm.c ../serve/node.c)
target_link_libraries(test_slurm PRIVATE sim test_support jouletap_slurm jouletap_tools
                      jouletap_commands)
add_test(NAME slurm COMMAND test_slurm)
set_tests_properties(slurm PROPERTIES TIMEOUT 300 LABELS unit)

function(add_divider_test name)
  add_executable(test_slurm_${name} ${name}.c site.c ../serve/node.c ../attribution/host.c)
  target_link_libraries(test_slurm_${name} PRIVATE sim test_support jouletap_slurm
                        jouletap_commands ${ARGN})
  add_test(NAME slurm_${name} COMMAND test_slurm_${name})
  set_tests_properties(slurm_${name} PROPERTIES TIMEOUT 300 LABELS unit)
endfunction()

add_divider_test(shares)
add_divider_test(waiting)
if(JOULETAP_DLOPEN)
  add_divider_test(gpus fake_nvml)
  target_link_options(test_slurm_gpus PRIVATE LINKER:--no-as-needed)
endif()
