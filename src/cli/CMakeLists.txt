# All but the wiring is a library of its own, so that tests can reach it.
file(GLOB output_files CONFIGURE_DEPENDS ../analysis/*.c ../capture/*.c ../check/*.c ../output/*.c
     ../metrics/*.c ../export/*.c ../import/*.c ../plugin/*.c ../serve/*.c)
list(FILTER output_files EXCLUDE REGEX "/analysis/(sum[a-z_]*|ledger|troubles)\\.c$") # in the library
file(GLOB share_files CONFIGURE_DEPENDS ../attribution/*.c ../calibrate/*.c ../cost/*.c
     ../launch/*.c ../profile/*.c ../top/*.c)
add_library(jouletap_output STATIC ${output_files} ${share_files})
target_link_libraries(jouletap_output PUBLIC jouletap_static jouletap_internal)
add_subdirectory(../output/html html)

file(GLOB cli_files CONFIGURE_DEPENDS *.c)
add_executable(jouletap_cli ${cli_files})
target_link_libraries(jouletap_cli PRIVATE jouletap_html jouletap_output)
set_target_properties(jouletap_cli PROPERTIES OUTPUT_NAME jouletap
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(../compare compare)
target_link_libraries(jouletap_cli PRIVATE jouletap_compare)

jouletap_add_plugin(top-ncurses FEATURE "The screen of top" SOURCES ../top/plugin/ncurses.c
  PACKAGE NCURSESW HEADER curses.h LIBRARY_NAMES ncursesw
  REQUIRE "NCURSES_VERSION_MAJOR >= 5" FUNCTION newterm)
if(TARGET plugin_top-ncurses)
  # Some systems keep half of ncurses in a library of its own.
  find_library(TINFO_LIBRARY NAMES tinfow tinfo)
  target_link_libraries(plugin_top-ncurses PRIVATE $<$<BOOL:${TINFO_LIBRARY}>:${TINFO_LIBRARY}>)
endif()

jouletap_add_plugin(serve-http FEATURE "Metrics for Prometheus" SOURCES ../metrics/plugin/http.c
  PACKAGE MICROHTTPD HEADER microhttpd.h LIBRARY_NAMES microhttpd
  REQUIRE "MHD_VERSION >= 0x00097300" FUNCTION MHD_run_wait)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/packaging/prometheus
        DESTINATION ${CMAKE_INSTALL_DATADIR}/jouletap)

file(GLOB dwarf_files CONFIGURE_DEPENDS ../profile/plugin/*.c)
jouletap_add_plugin(profile-dwarf FEATURE "Profiles" SOURCES ${dwarf_files}
  PACKAGE LIBDW HEADER elfutils/libdwfl.h elfutils/version.h LIBRARY_NAMES dw
  REQUIRE "_ELFUTILS_PREREQ(0, 170)" FUNCTION dwfl_attach_state)
if(TARGET plugin_profile-dwarf)
  find_library(LIBELF_LIBRARY elf)
  target_link_libraries(plugin_profile-dwarf PRIVATE ${LIBELF_LIBRARY} ${CMAKE_DL_LIBS})
endif()

add_subdirectory(../export/plugins export)
