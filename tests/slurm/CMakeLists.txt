# The plug-ins' logic, without Slurm. ../rigs/slurm.sh runs them in a real one.
add_executable(test_slurm slurm.c ../serve/node.c)
target_link_libraries(test_slurm PRIVATE sim test_support jouletap_slurm jouletap_tools
                      jouletap_commands)
add_test(NAME slurm COMMAND test_slurm)
set_tests_properties(slurm PROPERTIES TIMEOUT 300 LABELS unit)

add_executable(test_slurm_shares shares.c ../serve/node.c ../attribution/host.c)
target_link_libraries(test_slurm_shares PRIVATE sim test_support jouletap_slurm jouletap_commands)
if(JOULETAP_DLOPEN)
  target_compile_definitions(test_slurm_shares PRIVATE WITH_NVML)
  target_link_libraries(test_slurm_shares PRIVATE fake_nvml)
  target_link_options(test_slurm_shares PRIVATE LINKER:--no-as-needed)
endif()
add_test(NAME slurm_shares COMMAND test_slurm_shares)
set_tests_properties(slurm_shares PROPERTIES TIMEOUT 300 LABELS unit)
