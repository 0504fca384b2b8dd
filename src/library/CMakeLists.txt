file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c)
file(GLOB source_files CONFIGURE_DEPENDS sources/*.c)

# sources/NAME.c defines the source NAME.
set(built_in "")
foreach(path IN LISTS source_files)
  get_filename_component(name ${path} NAME_WE)
  string(APPEND built_in " X(${name})")
endforeach()
file(RELATIVE_PATH bin_to_modules ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/jouletap)
configure_file(config.h.in config.h @ONLY)

# What the project's own code needs in order to include internal headers.
add_library(jouletap_internal INTERFACE)
target_include_directories(jouletap_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(jouletap_internal INTERFACE m)

add_library(jouletap_objects OBJECT ${files})
target_link_libraries(jouletap_objects PRIVATE jouletap_internal)
target_compile_definitions(jouletap_objects PRIVATE JTAP_BUILT_IN)

add_library(jouletap SHARED $<TARGET_OBJECTS:jouletap_objects>)
add_library(jouletap_static STATIC $<TARGET_OBJECTS:jouletap_objects>)
foreach(library jouletap jouletap_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads m)
  if(JOULETAP_DLOPEN)
    target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  endif()
  set_target_properties(${library} PROPERTIES OUTPUT_NAME jouletap
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_library(jouletap::${library} ALIAS ${library})
endforeach()

set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libjouletap.map)
set_target_properties(jouletap PROPERTIES SOVERSION 1 LINK_DEPENDS ${version_script})
# A wheel holds no symbolic links.
if(NOT SKBUILD)
  set_property(TARGET jouletap PROPERTY VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
endif()
# nodelete: a thread abandoned in a hung device call must still have its code after dlclose().
target_link_options(jouletap PRIVATE "LINKER:--version-script=${version_script}" "LINKER:-z,nodelete")
