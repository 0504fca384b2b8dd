find_library(POWERCAP_LIBRARY powercap)
if(NOT POWERCAP_LIBRARY)
  message(FATAL_ERROR "The benchmarks compare with libpowercap (Debian: libpowercap-dev)")
endif()

file(GLOB bench_files CONFIGURE_DEPENDS *.c)
add_executable(bench ${bench_files})
target_link_libraries(bench PRIVATE jouletap_commands sim ${POWERCAP_LIBRARY} Threads::Threads)
target_compile_definitions(bench PRIVATE JOULETAP_COMMAND="$<TARGET_FILE:jouletap_cli>"
                           JOULETAP_TOOLS="${PROJECT_SOURCE_DIR}/tools")
add_dependencies(bench jouletap_cli)
target_compile_definitions(bench PRIVATE
                           PAPI_EVENTS_LIBRARY="${PROJECT_BINARY_DIR}/libjouletap-papi.so")
target_link_libraries(bench PRIVATE ${CMAKE_DL_LIBS})
if(TARGET jouletap_papi)
  add_dependencies(bench jouletap_papi)
endif()
target_link_libraries(bench PRIVATE jouletap_slurm)
target_compile_definitions(bench PRIVATE MAKE_RECORDING="$<TARGET_FILE:make_recording>")
add_dependencies(bench make_recording)
target_compile_definitions(bench PRIVATE MAKE_JOB="$<TARGET_FILE:make_job>")
add_dependencies(bench make_job)
target_compile_definitions(bench PRIVATE PROFILED_PROGRAM="$<TARGET_FILE:profiled_program>"
                           PROFILE_PLUGIN="${PROJECT_BINARY_DIR}/profile-dwarf.so")
add_dependencies(bench profiled_program)

if(TARGET fake_dear_nvml)
  target_compile_definitions(bench PRIVATE DEAR_NVML_FOLDER="$<TARGET_FILE_DIR:fake_dear_nvml>")
  add_dependencies(bench fake_dear_nvml)
endif()

add_subdirectory(markers)

find_program(OPEN_MPICC mpicc.openmpi)
find_program(OPEN_MPIRUN mpirun.openmpi)
set(allreduce ${CMAKE_CURRENT_BINARY_DIR}/allreduce)
target_compile_definitions(bench PRIVATE ALLREDUCE="${allreduce}" OPEN_MPIRUN="${OPEN_MPIRUN}")
if(OPEN_MPICC AND OPEN_MPIRUN)
  add_custom_command(OUTPUT ${allreduce} DEPENDS jobs/allreduce.c
    COMMAND ${OPEN_MPICC} -O2 -o ${allreduce} ${CMAKE_CURRENT_SOURCE_DIR}/jobs/allreduce.c)
  add_custom_target(bench_allreduce DEPENDS ${allreduce})
  add_dependencies(bench bench_allreduce)
endif()
add_subdirectory(mpi)
