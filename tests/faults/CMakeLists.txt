# The command and a user of the library, with inject.c. Only tests/rigs/faults.sh builds them.
if(NOT JOULETAP_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_library(fault_injection OBJECT EXCLUDE_FROM_ALL inject.c ${PROJECT_SOURCE_DIR}/src/library/base/arena.c)
  target_compile_definitions(fault_injection PRIVATE JT_ARENA_BLOCK_BYTES=0)
  target_link_libraries(fault_injection PUBLIC jouletap_internal ${CMAKE_DL_LIBS})

  add_executable(faulty_user EXCLUDE_FROM_ALL user.c)
  target_link_libraries(faulty_user PRIVATE fault_injection jouletap_static)

  # Beside the command, where its modules and plug-ins are.
  get_target_property(cli_libraries jouletap_cli LINK_LIBRARIES)
  add_executable(faulty_jouletap EXCLUDE_FROM_ALL $<TARGET_OBJECTS:jouletap_cli>)
  target_link_libraries(faulty_jouletap PRIVATE fault_injection ${cli_libraries})
  set_target_properties(faulty_jouletap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
