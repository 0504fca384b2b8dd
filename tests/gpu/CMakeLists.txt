function(add_gpu_test name)
  add_executable(test_${name} ${name}.c support.c)
  target_link_libraries(test_${name} PRIVATE sim test_support ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS unit)
endfunction()

# A vendor's library, as FOLDER/libNAME.so.1.
function(add_fake target file folder name)
  add_library(${target} SHARED ${file} fake.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

add_gpu_test(gpus)
add_gpu_test(kernels jouletap_analysis)
add_gpu_test(amdgpu)

if(JOULETAP_DLOPEN)
  add_fake(fake_nvml fake_nvml.c fakes nvidia-ml)
  add_fake(fake_levelzero fake_levelzero.c fakes ze_loader)
  add_fake(fake_oldest_nvml fake_nvml.c oldest nvidia-ml)
  target_compile_definitions(fake_oldest_nvml PRIVATE FAKE_OLDEST)
  add_fake(fake_cheap_nvml fake_nvml.c dear cheap-ml)
  add_fake(fake_dear_nvml dear_nvml.c dear nvidia-ml)
  target_link_libraries(fake_dear_nvml PRIVATE fake_cheap_nvml jouletap_internal ${CMAKE_DL_LIBS})
  target_link_options(fake_dear_nvml PRIVATE LINKER:--no-as-needed)

  # A library that is linked in is the one that dlopen() finds.
  foreach(name nvml nvml_visible nvml_machines nvml_recordings nvml_rest)
    add_gpu_test(${name} fake_nvml)
  endforeach()
  add_gpu_test(levelzero fake_levelzero)
  foreach(name nvml nvml_visible nvml_machines nvml_recordings nvml_rest levelzero)
    target_link_options(test_${name} PRIVATE LINKER:--no-as-needed)
  endforeach()

  # Each in a folder of its own, so that a test can leave CUPTI out.
  add_fake(fake_cuda fake_cuda.c cuda cuda)
  add_fake(fake_cupti fake_cupti.c cupti cupti)
  set_property(TARGET fake_cupti PROPERTY SOVERSION 13)
  target_link_libraries(fake_cuda PRIVATE jouletap_internal Threads::Threads ${CMAKE_DL_LIBS})
  target_link_libraries(fake_cupti PRIVATE jouletap_internal fake_cuda Threads::Threads)
  add_executable(cuda_program cuda_program.c)
  target_link_libraries(cuda_program PRIVATE jouletap_internal jouletap_static fake_cuda)
  add_dependencies(cuda_program fake_cupti fake_nvml profile_cupti)

  set(variables JOULETAP_BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=../cli:../compat:../export:../jobs)
  if(NOT JOULETAP_SANITIZE)
    get_property(python GLOBAL PROPERTY JOULETAP_PYTHON)
    list(APPEND variables JOULETAP_PYTHON=${python})
  endif()
  # tests/compat has chosen one with jsonschema.
  get_property(python GLOBAL PROPERTY JOULETAP_PYTHON_WITH_SCHEMAS)
  add_test(NAME profile_gpu COMMAND ${python} -B -m unittest -v test_profile_gpu
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(profile_gpu PROPERTIES TIMEOUT 300 LABELS cli ENVIRONMENT "${variables}")

  add_gpu_test(nvml_oldest)
  add_dependencies(test_nvml_oldest fake_oldest_nvml)
  set_tests_properties(nvml_oldest PROPERTIES
                       ENVIRONMENT LD_LIBRARY_PATH=/nowhere::${CMAKE_CURRENT_BINARY_DIR}/oldest)
endif()
