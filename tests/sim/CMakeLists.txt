add_library(sim_interface INTERFACE)
target_include_directories(sim_interface INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sim_interface INTERFACE jouletap_internal jouletap_static Threads::Threads)

# Objects, not an archive: nothing refers to a named machine but its own constructor.
file(GLOB machines CONFIGURE_DEPENDS machines/*.c)
add_library(sim OBJECT files.c machine.c meters.c physics.c ${machines})
target_link_libraries(sim PUBLIC sim_interface)

pkg_check_modules(fuse3 IMPORTED_TARGET fuse3)
if(fuse3_FOUND)
  add_executable(simulate simulate.c)
  target_link_libraries(simulate PRIVATE sim PkgConfig::fuse3)
  add_executable(work work.c)
  target_link_libraries(work PRIVATE sim)
else()
  message(STATUS "No libfuse3: the tests on a live simulated machine will be skipped")
endif()
