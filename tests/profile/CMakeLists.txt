foreach(name samples turns)
  add_executable(test_profile_${name} ${name}.c)
  target_link_libraries(test_profile_${name} PRIVATE jouletap_commands test_support sim)
  add_test(NAME profile_${name} COMMAND test_profile_${name})
  set_tests_properties(profile_${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()

# For cli/test_profile.py, built as users' programs are, whatever this build is.
add_library(profiled_library SHARED library.c)
add_executable(profiled_program program.c)
target_link_libraries(profiled_program PRIVATE profiled_library Threads::Threads)
foreach(target profiled_library profiled_program)
  target_compile_options(${target} PRIVATE -O2 -g -fomit-frame-pointer -fno-sanitize=all
                         -fno-optimize-sibling-calls)
  target_link_options(${target} PRIVATE -fno-sanitize=all LINKER:--enable-new-dtags)
endforeach()
