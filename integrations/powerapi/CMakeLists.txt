add_library(jouletap_powerapi SHARED attributes.c context.c groups.c statistics.c unimplemented.c)
target_include_directories(jouletap_powerapi PUBLIC include)
target_link_libraries(jouletap_powerapi PRIVATE jouletap_tools)
set_target_properties(jouletap_powerapi PROPERTIES OUTPUT_NAME jouletap-powerapi SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# In a folder of its own, as other implementations have a pwr.h too.
install(TARGETS jouletap_powerapi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT powerapi)
install(FILES include/pwr.h include/pwrtypes.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/jouletap-powerapi
        COMPONENT powerapi)

set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(jouletap-powerapi.pc.in jouletap-powerapi.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jouletap-powerapi.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT powerapi)
