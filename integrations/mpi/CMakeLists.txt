# There is a library for each ABI of MPI. Its compiler wrapper says where it is.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(STATUS "MPI: no, because this is not a 64-bit system")
  return()
endif()

# What needs no mpi.h is compiled once.
add_library(jouletap_mpi_common OBJECT EXCLUDE_FROM_ALL follow.c intercept.c loaded.c membership.c
            mpit.c report.c wrappers.c)
target_link_libraries(jouletap_mpi_common PRIVATE jouletap_internal)
target_compile_options(jouletap_mpi_common PRIVATE -fno-plt)

# Sets `words` to what a compiler wrapper adds, if its mpi.h defines MACRO. Further arguments are flags.
function(jouletap_ask_mpicc mpicc macro)
  execute_process(COMMAND ${mpicc} -show OUTPUT_VARIABLE shown ERROR_QUIET)
  separate_arguments(shown UNIX_COMMAND "${shown}")
  set(flags ${shown})
  list(FILTER flags INCLUDE REGEX "^-[ID].")
  execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} ${ARGN} -E -dM -include mpi.h -xc /dev/null
                  OUTPUT_VARIABLE macros ERROR_QUIET)
  if(macros MATCHES "#define ${macro} ")
    set(words ${shown} PARENT_SCOPE)
  endif()
endfunction()

# The first of the WRAPPERS in PATH that is of this kind, so that a module's or Spack's comes before
# the system's. One of another kind is passed over.
macro(jouletap_find_mpicc)
  set(wrappers ${${package}_MPICC})
  if(NOT wrappers)
    set(wrappers "")
    string(REPLACE ":" ";" path "$ENV{PATH}")
    list(TRANSFORM CMAKE_PREFIX_PATH APPEND /bin OUTPUT_VARIABLE folders)
    foreach(folder IN LISTS folders path)
      list(TRANSFORM the_WRAPPERS PREPEND ${folder}/ OUTPUT_VARIABLE in_folder)
      list(APPEND wrappers ${in_folder})
    endforeach()
  endif()
  set(words "")
  foreach(mpicc IN LISTS wrappers)
    jouletap_ask_mpicc(${mpicc} ${the_MACRO} ${the_FLAGS})
    if(words)
      set(${package}_MPICC ${mpicc} CACHE FILEPATH "The compiler wrapper of ${the_TITLE}" FORCE)
      set(CMAKE_PREFIX_PATH "") # which would come before the wrapper's own folders
      break()
    endif()
  endforeach()
endmacro()

function(jouletap_add_mpi flavour package)
  cmake_parse_arguments(PARSE_ARGV 2 the "" "TITLE;MACRO;FLAGS;LIBRARY" "WRAPPERS")
  jouletap_find_mpicc()
  set(names "")
  foreach(word IN LISTS words)
    if(word MATCHES "^-I(.+)")
      list(APPEND CMAKE_INCLUDE_PATH ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-L(.+)")
      list(APPEND CMAKE_LIBRARY_PATH ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-l(mpi.*)")
      list(APPEND names ${CMAKE_MATCH_1})
    endif()
  endforeach()
  if(NOT the_LIBRARY)
    set(the_LIBRARY ${names} mpi)
  endif()
  set(CMAKE_REQUIRED_FLAGS ${the_FLAGS})
  jouletap_find_optional(${package} FEATURE "The library for ${the_TITLE}" HEADER mpi.h
    LIBRARY_NAMES ${the_LIBRARY} REQUIRE "${the_MACRO} && MPI_VERSION >= 3" FUNCTION PMPI_Ibarrier)
  if(NOT ${package}_FOUND)
    # What was found may be another MPI's, and must not hide this one once it is installed.
    foreach(entry MPICC INCLUDE_DIR LIBRARY)
      unset(${package}_${entry} CACHE)
    endforeach()
    return()
  endif()

  # The session is a hidden copy of the core. The markers are libjouletap.so's, as the program's are.
  set(target jouletap_mpi_${flavour})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_library(${target} SHARED gather.c job.c pvars.c $<TARGET_OBJECTS:jouletap_mpi_common>
              "$<FILTER:$<TARGET_OBJECTS:jouletap_objects>,EXCLUDE,/session/markers\\.c>")
  target_link_libraries(${target} PUBLIC jouletap
    PRIVATE jouletap_output optional::${package} Threads::Threads ${CMAKE_DL_LIBS})
  # It names no symbol of the MPI's, so all that stays of that in it is the search path.
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,nodelete"
                      "LINKER:--as-needed")
  get_filename_component(library ${${package}_LIBRARY} REALPATH)
  string(REGEX MATCH "[^/]*\\.so(\\.[0-9]+)?" soname ${library})
  target_compile_options(${target} PRIVATE ${the_FLAGS})
  target_compile_definitions(${target} PRIVATE JT_MPI_FLAVOUR="${flavour}" JT_MPI_LIBRARY="${soname}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME jouletap-mpi-${flavour} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports}
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  string(TOLOWER ${package} component)
  install(TARGETS ${target} LIBRARY COMPONENT ${component})
endfunction()

jouletap_add_mpi(openmpi OPENMPI TITLE "Open MPI" MACRO OPEN_MPI WRAPPERS mpicc.openmpi mpicc)
jouletap_add_mpi(mpich MPICH TITLE MPICH MACRO MPICH_NUMVERSION WRAPPERS mpicc.mpich mpicc)
jouletap_add_mpi(abi MPIABI TITLE "MPI's standard ABI" MACRO MPI_ABI_VERSION
                 WRAPPERS mpicc_abi mpicc.mpich mpicc FLAGS -DMPI_ABI LIBRARY mpi_abi)
