# pip builds this through pyproject.toml. The tests get the same package in BUILD/python.
if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
elseif((JOULETAP_TESTS OR JOULETAP_BENCH OR JOULETAP_PYTHON) AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python 3.10 COMPONENTS Interpreter Development)
endif()
if(NOT Python_FOUND)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/jouletap)

function(add_extension name library)
  add_library(python_${name} MODULE native/${name}.c ${ARGN})
  target_compile_definitions(python_${name} PRIVATE Py_LIMITED_API=0x030A0000)
  target_include_directories(python_${name} SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
  target_link_libraries(python_${name} PRIVATE jouletap_internal ${library})
  target_link_options(python_${name} PRIVATE "LINKER:--exclude-libs,ALL")
  set_target_properties(python_${name} PROPERTIES PREFIX _ OUTPUT_NAME ${name} SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  if(SKBUILD)
    install(TARGETS python_${name} LIBRARY DESTINATION . COMPONENT python)
  endif()
endfunction()

# The shared library, so that Python and the C code under it have one set of markers.
add_extension(markers jouletap)
add_extension(session jouletap_output native/document.c native/results.c native/table.c)

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package}/bin ${package}/lib)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/jouletap ${package}/bin/jouletap SYMBOLIC)
  file(CREATE_LINK ${PROJECT_BINARY_DIR} ${package}/lib/jouletap SYMBOLIC)
  file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/jouletap jouletap/*.py)
  foreach(name IN LISTS scripts)
    configure_file(jouletap/${name} ${package}/${name} COPYONLY)
  endforeach()
  set_property(GLOBAL PROPERTY JOULETAP_PYTHON ${Python_EXECUTABLE})
endif()
