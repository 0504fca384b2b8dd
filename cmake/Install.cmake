# Installed files find each other by relative paths, so the prefix can be chosen at install time
# and the tree can be moved afterwards.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jouletap)
set(module_folder ${CMAKE_INSTALL_LIBDIR}/jouletap)
file(RELATIVE_PATH prefix_to_lib ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_LIBDIR})

install(TARGETS jouletap jouletap_static jouletap_module EXPORT jouletap-targets)
install(DIRECTORY include/jouletap TYPE INCLUDE)
install(DIRECTORY DESTINATION ${module_folder})
if(TARGET jouletap_cli)
  install(TARGETS jouletap_cli)
  install(DIRECTORY schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/jouletap)
  # systemd looks in lib/ on every architecture.
  configure_file(packaging/jouletap-limits.service.in jouletap-limits.service @ONLY)
  install(FILES packaging/jouletap.service packaging/jouletap-limits.socket
          DESTINATION lib/systemd/system)
  install(FILES ${PROJECT_BINARY_DIR}/jouletap-limits.service DESTINATION lib/systemd/system
          RENAME jouletap-limits@.service)
  install(FILES packaging/jouletap.sysusers DESTINATION lib/sysusers.d RENAME jouletap.conf)

  file(RELATIVE_PATH modulefile_to_prefix ${CMAKE_INSTALL_FULL_DATADIR}/jouletap/modulefiles/jouletap
       ${CMAKE_INSTALL_PREFIX}/)
  file(RELATIVE_PATH prefix_to_bin ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_BINDIR})
  file(RELATIVE_PATH prefix_to_man ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_MANDIR})
  configure_file(packaging/modulefile.in modulefile @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/modulefile RENAME ${PROJECT_VERSION}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/jouletap/modulefiles/jouletap)
endif()

configure_package_config_file(cmake/jouletap-config.cmake.in jouletap-config.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS module_folder CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(jouletap-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT jouletap-targets NAMESPACE jouletap:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/jouletap-config.cmake
              ${PROJECT_BINARY_DIR}/jouletap-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX}/)
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX}/ ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(private_libraries "-pthread -lm")
if(JOULETAP_DLOPEN)
  string(APPEND private_libraries " -l${CMAKE_DL_LIBS}")
endif()
configure_file(cmake/jouletap.pc.in jouletap.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/jouletap.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
