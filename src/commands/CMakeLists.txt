# The page of `compare` has the report's style, and no script.
set(html ${PROJECT_SOURCE_DIR}/src/output/html)
set(styles ${html}/page/page.css ${html}/page/compare.css)
add_custom_command(OUTPUT compare_page.inc
  COMMAND ${CMAKE_COMMAND} -Dpage=${html}/page/compare.html "-Dstyles=${styles}"
          -Dversion=${PROJECT_VERSION} -Doutput=compare_page.inc -P ${html}/embed.cmake
  DEPENDS ${html}/embed.cmake ${html}/page/compare.html ${styles}
  VERBATIM)

# All but main() is a library, so that tests and the manual's writer can reach it.
file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c)
list(FILTER files EXCLUDE REGEX "/(main|(plugin|cupti)/[a-z_0-9]+)\\.c$")
add_library(jouletap_commands STATIC ${files} compare_page.inc)
target_include_directories(jouletap_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(jouletap_commands PUBLIC jouletap_html)

add_executable(jouletap_cli main.c)
target_link_libraries(jouletap_cli PRIVATE jouletap_commands)
set_target_properties(jouletap_cli PROPERTIES OUTPUT_NAME jouletap
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The only program that sets limits. It lies with the plug-ins, since no user starts it.
add_executable(jouletap-guardian limits/guardian/main.c)
target_link_libraries(jouletap-guardian PRIVATE jouletap_commands)
set_target_properties(jouletap-guardian PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(jouletap_cli jouletap-guardian)
install(TARGETS jouletap-guardian DESTINATION ${CMAKE_INSTALL_LIBDIR}/jouletap)

jouletap_add_plugin(top-ncurses FEATURE "The screen of top" SOURCES top/plugin/ncurses.c
  PACKAGE NCURSESW HEADER curses.h LIBRARY_NAMES ncursesw
  REQUIRE "NCURSES_VERSION_MAJOR >= 5" FUNCTION newterm)
if(TARGET plugin_top-ncurses)
  # Some systems keep half of ncurses in a library of its own.
  find_library(TINFO_LIBRARY NAMES tinfow tinfo)
  target_link_libraries(plugin_top-ncurses PRIVATE $<$<BOOL:${TINFO_LIBRARY}>:${TINFO_LIBRARY}>)
endif()

jouletap_add_plugin(serve-http FEATURE "Metrics for Prometheus" SOURCES serve/metrics/plugin/http.c
  PACKAGE MICROHTTPD HEADER microhttpd.h LIBRARY_NAMES microhttpd
  REQUIRE "MHD_VERSION >= 0x00097300" FUNCTION MHD_run_wait)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/packaging/prometheus
        DESTINATION ${CMAKE_INSTALL_DATADIR}/jouletap)

file(GLOB dwarf_files CONFIGURE_DEPENDS profile/plugin/*.c)
jouletap_add_plugin(profile-dwarf FEATURE "Profiles" SOURCES ${dwarf_files}
  PACKAGE LIBDW HEADER elfutils/libdwfl.h elfutils/version.h LIBRARY_NAMES dw
  REQUIRE "_ELFUTILS_PREREQ(0, 170)" FUNCTION dwfl_attach_state)
if(TARGET plugin_profile-dwarf)
  find_library(LIBELF_LIBRARY elf)
  target_link_libraries(plugin_profile-dwarf PRIVATE ${LIBELF_LIBRARY} ${CMAKE_DL_LIBS})
endif()

# CUDA and NVTX load it into the command of `profile --gpu`. It needs neither to be built.
if(JOULETAP_DLOPEN)
  file(GLOB cupti_files CONFIGURE_DEPENDS profile/cupti/*.c)
  jouletap_add_loadable(profile_cupti profile-cupti COMPONENT core SOURCES ${cupti_files}
    LIBRARIES jouletap_static ${CMAKE_DL_LIBS})
  # nodelete: its thread and callbacks outlive any dlclose().
  target_link_options(profile_cupti PRIVATE "LINKER:--exclude-libs,ALL" "LINKER:-z,nodelete")
endif()

jouletap_add_plugin(export-sqlite FEATURE "Export to SQLite" SOURCES ../output/export/plugin/sqlite.c
  PACKAGE SQLITE LIBRARY_NAMES sqlite3 HEADER sqlite3.h
  REQUIRE "SQLITE_VERSION_NUMBER >= 3007015" FUNCTION sqlite3_errstr)

jouletap_add_plugin(export-otf2 FEATURE "Export to OTF2" SOURCES ../output/export/plugin/otf2.c
  PACKAGE OTF2 LIBRARY_NAMES otf2 open-trace-format2 HEADER otf2/otf2.h
  REQUIRE "OTF2_VERSION_MAJOR >= 3" FUNCTION OTF2_Archive_Open)
