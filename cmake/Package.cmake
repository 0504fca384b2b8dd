# .deb and .rpm files, by CPack: "jouletap" for the component core, and "jouletap-NAME" for each
# other one. Their tools work out which libraries each needs.

set(JOULETAP_PACKAGE_RELEASE 1 CACHE STRING "Tells apart packages of one version")

# The builder's own value, given by -D, goes first.
macro(default variable)
  if(NOT DEFINED ${variable})
    set(${variable} ${ARGN})
  endif()
endmacro()

set(summary_core "${PROJECT_DESCRIPTION}")
set(summary_comedi "Data-acquisition cards as power meters")
set(summary_ipmi "BMCs as power meters, by IPMI")
set(summary_libdw "Energy by function, with 'jouletap profile'")
set(summary_microhttpd "Metrics for Prometheus, with 'jouletap serve --listen'")
set(summary_mpiabi "The energy of jobs that use the standard ABI of MPI")
set(summary_mpich "The energy of jobs that use MPICH")
set(summary_ncursesw "The screen of 'jouletap top'")
set(summary_ompt "OpenMP's constructs as regions")
set(summary_openmpi "The energy of jobs that use Open MPI")
set(summary_otf2 "Export of recordings to OTF2")
set(summary_papi "Joules as events of PAPI, and its events as channels")
set(summary_powerapi "The Power API")
set(summary_redfish "BMCs and PDUs as power meters, by Redfish")
set(summary_scorep "Joules as metrics of Score-P")
set(summary_slurm "Joules in Slurm's accounting, and 'srun --energy'")
set(summary_snmp "PDUs as power meters, by SNMP")
set(summary_sqlite "Export of recordings to SQLite")

default(CPACK_PACKAGE_CONTACT "unknown")
default(CPACK_PACKAGE_VENDOR "unknown")
default(CPACK_STRIP_FILES ON)
default(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGING_INSTALL_PREFIX ${CMAKE_INSTALL_PREFIX})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(release ${PROJECT_VERSION}-${JOULETAP_PACKAGE_RELEASE})

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE ${JOULETAP_PACKAGE_RELEASE})
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/deb/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_CORE_PACKAGE_NAME jouletap)
# Lets a package that links with the library find what to depend on.
file(WRITE ${PROJECT_BINARY_DIR}/shlibs "libjouletap 1 jouletap (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_CORE_PACKAGE_CONTROL_EXTRA ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA}
    ${PROJECT_BINARY_DIR}/shlibs)

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_MAIN_COMPONENT core)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE ${JOULETAP_PACKAGE_RELEASE})
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
# rpm looks for what a library needs only if it is executable.
set(CPACK_RPM_INSTALL_WITH_EXEC ON)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none
%define __provides_exclude_from ^${CMAKE_INSTALL_FULL_LIBDIR}/jouletap/")
# Folders that belong to the system.
foreach(folder "" ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_LIBDIR}
        ${CMAKE_INSTALL_LIBDIR}/cmake ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        lib lib/systemd lib/systemd/system lib/sysusers.d share share/doc
        share/man share/man/man1 share/man/man3 share/bash-completion
        share/bash-completion/completions share/zsh share/zsh/site-functions)
  get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
  list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION ${folder})
endforeach()

get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
list(REMOVE_ITEM CPACK_COMPONENTS_ALL python) # the wheel's
set(parts "")
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} key)
  default(summary_${component} "Support for ${component}")
  set(about "jouletap tells how many joules a program took, where they went, and how sure\nthat is.")
  if(component STREQUAL core)
    string(APPEND about " This package has the command, the library and their manual.")
  else()
    string(APPEND about " This package has an optional part of it.")
    list(APPEND parts jouletap-${component})
    # Plug-ins share structures with the command, so both must be of one build.
    set(CPACK_DEBIAN_${key}_PACKAGE_DEPENDS "jouletap (= ${release})")
    set(CPACK_RPM_${key}_PACKAGE_REQUIRES "jouletap = ${release}")
  endif()
  set(CPACK_DEBIAN_${key}_DESCRIPTION "${summary_${component}}\n${about}")
  set(CPACK_RPM_${key}_PACKAGE_SUMMARY "${summary_${component}}")
  set(CPACK_RPM_${key}_PACKAGE_DESCRIPTION "${about}")
endforeach()
list(JOIN parts ", " CPACK_DEBIAN_CORE_PACKAGE_SUGGESTS)

# Slurm's daemons do not start with a plug-in for any other version. The plug-ins link with no
# library of Slurm's, and its soname would be too coarse anyway.
if(slurm IN_LIST CPACK_COMPONENTS_ALL)
  file(STRINGS ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h number
       REGEX "^#define[ \t]+SLURM_VERSION_NUMBER")
  string(REGEX MATCH "0x[0-9a-fA-F]+" number "${number}")
  math(EXPR year "${number} >> 16")
  math(EXPR month "${number} >> 8 & 255")
  math(EXPR update "${number} & 255")
  math(EXPR next_update "${update} + 1")
  string(REGEX REPLACE "^.$" "0\\0" month ${month})
  set(slurm ${year}.${month})

  # Debian's name and SchedMD's, for the package that all of Slurm's programs need.
  set(JOULETAP_SLURM_DEB "slurm-wlm-basic-plugins;slurm-smd" CACHE STRING "Names of Slurm's .deb")
  set(JOULETAP_SLURM_RPM slurm CACHE STRING "The name of Slurm's .rpm")
  foreach(limit ">= ${slurm}.${update}" "<< ${slurm}.${next_update}~")
    list(TRANSFORM JOULETAP_SLURM_DEB APPEND " (${limit})" OUTPUT_VARIABLE choices)
    list(JOIN choices " | " choices)
    string(APPEND CPACK_DEBIAN_SLURM_PACKAGE_DEPENDS ", ${choices}")
  endforeach()
  string(APPEND CPACK_RPM_SLURM_PACKAGE_REQUIRES ", ${JOULETAP_SLURM_RPM} = ${slurm}.${update}")
endif()

# Or CPack would put one summary before each package's own.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
include(CPack)
