# All but the two plug-ins' own files is free of Slurm, so that tests can reach it anywhere.
add_library(jouletap_slurm STATIC EXCLUDE_FROM_ALL divider.c inbox.c node.c odometer.c roster.c
            usage.c)
target_include_directories(jouletap_slurm PUBLIC .)
target_link_libraries(jouletap_slurm PUBLIC jouletap_output)

jouletap_find_optional(SLURM FEATURE "Slurm plug-ins" HEADER slurm/slurm.h slurm/spank.h
  LIBRARY_NAMES slurm REQUIRE "SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) >= 22"
  FUNCTION slurm_api_version)
if(NOT SLURM_FOUND)
  return()
endif()

function(add_slurm_plugin name)
  jouletap_add_loadable(${name} ${name} COMPONENT slurm SOURCES ${ARGN} LIBRARIES jouletap_slurm)
  # Not libslurm: the program that loads a plug-in has Slurm's functions, and its configuration.
  target_include_directories(${name} SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default)
  # nodelete: Slurm unloads plug-ins, and a thread that was given up on must still have its code.
  target_link_options(${name} PRIVATE "LINKER:--exclude-libs,ALL" "LINKER:-z,nodelete")
endfunction()

add_slurm_plugin(acct_gather_energy_jouletap acct_gather_energy.c grant.c)
add_slurm_plugin(spank_jouletap spank.c allocation.c)
