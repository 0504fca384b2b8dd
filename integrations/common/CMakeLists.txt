# For tools whose interfaces carry bare numbers. Each integration has a private copy of the core.
add_library(jouletap_tools STATIC EXCLUDE_FROM_ALL catalog.c election.c events.c laps.c readout.c)
target_include_directories(jouletap_tools PUBLIC ..)
target_link_libraries(jouletap_tools PUBLIC jouletap_static jouletap_internal Threads::Threads)
# nodelete: tools unload their plug-ins, while threads and thread destructors need the code.
target_link_options(jouletap_tools INTERFACE "LINKER:--exclude-libs,ALL" "LINKER:-z,nodelete")
