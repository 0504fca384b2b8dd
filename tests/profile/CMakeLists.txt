add_executable(test_profile_samples samples.c)
target_link_libraries(test_profile_samples PRIVATE jouletap_commands test_support)
add_test(NAME profile_samples COMMAND test_profile_samples)
set_tests_properties(profile_samples PROPERTIES TIMEOUT 300 LABELS unit)

# For cli/test_profile.py, built as users' programs are, whatever this build is.
add_library(profiled_library SHARED library.c)
add_executable(profiled_program program.c)
target_link_libraries(profiled_program PRIVATE profiled_library Threads::Threads)
foreach(target profiled_library profiled_program)
  target_compile_options(${target} PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all
                         -fno-optimize-sibling-calls)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:--enable-new-dtags)
endforeach()
