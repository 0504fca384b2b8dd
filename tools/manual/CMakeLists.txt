# The manual pages and the shells' completion, made in BUILD/manual by a program that is linked
# with the command's own tables.
set(output ${PROJECT_BINARY_DIR}/manual)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  find_program(JOULETAP_NATIVE_CC NAMES cc gcc clang NO_CMAKE_FIND_ROOT_PATH
               DOC "A compiler for the machine that a cross build runs on")
  if(NOT JOULETAP_NATIVE_CC)
    message(STATUS "Manual pages and completion: no, because JOULETAP_NATIVE_CC was not found")
    return()
  endif()
  # The variables that are left out are meant for the other machine.
  set(native ${CMAKE_CURRENT_BINARY_DIR}/native)
  add_custom_target(manual ALL
    COMMAND ${CMAKE_COMMAND} -E env --unset=CFLAGS --unset=LDFLAGS --unset=CMAKE_TOOLCHAIN_FILE
            ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${native} -G ${CMAKE_GENERATOR}
            -DCMAKE_C_COMPILER=${JOULETAP_NATIVE_CC} -DCMAKE_BUILD_TYPE=None -DJOULETAP_DLOPEN=OFF
            -DJOULETAP_OPTIONAL=OFF --log-level=WARNING
    COMMAND ${CMAKE_COMMAND} --build ${native} --target manual
    COMMAND ${CMAKE_COMMAND} -E remove_directory ${output}
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${native}/manual ${output}
    VERBATIM)
else()
  file(GLOB files CONFIGURE_DEPENDS *.c)
  add_executable(write_manual ${files})
  target_include_directories(write_manual PRIVATE ..)
  target_link_libraries(write_manual PRIVATE jouletap_commands)
  target_compile_definitions(write_manual PRIVATE JT_DESCRIPTION="${PROJECT_DESCRIPTION}")

  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/jouletap/*.h)
  string(TIMESTAMP date %Y-%m-%d UTC) # heeds SOURCE_DATE_EPOCH
  add_custom_command(OUTPUT written
    COMMAND ${CMAKE_COMMAND} -E remove_directory ${output}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${output}/man/man1 ${output}/man/man3
    COMMAND write_manual ${PROJECT_SOURCE_DIR} ${output} ${date}
    COMMAND ${CMAKE_COMMAND} -E touch written
    DEPENDS write_manual ${headers} ${PROJECT_SOURCE_DIR}/docs/command.md
            completion.bash completion.zsh
    COMMENT "Writing the manual pages and completion"
    VERBATIM)
  add_custom_target(manual ALL DEPENDS written)
endif()

# Debian's zsh looks in the usual folder only under /usr/local.
set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
  set(zsh_folder vendor-completions)
endif()

install(DIRECTORY ${output}/man/ TYPE MAN)
install(FILES ${output}/jouletap.bash RENAME jouletap
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${output}/_jouletap DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder})
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
