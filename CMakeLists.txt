cmake_minimum_required(VERSION 3.16)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_BINARY_DIR)
  message(FATAL_ERROR "Building here would overwrite the Makefile. Use: cmake -S . -B build")
endif()

file(STRINGS include/jouletap/jouletap.h version REGEX "^#define JTAP_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(jouletap VERSION ${version} LANGUAGES C
        DESCRIPTION "Power and energy measurement for Linux")

string(COMPARE NOTEQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_subproject)

option(JOULETAP_LIBRARY_ONLY "Leave out the command, the modules and the integrations"
       ${is_subproject})
option(JOULETAP_DLOPEN "Load modules and vendor libraries at run time" ON)
option(JOULETAP_OPTIONAL "Build the parts that need more than libc, where their libraries are" ON)
option(JOULETAP_TESTS "Build the tests, which need cmocka" OFF)
option(JOULETAP_BENCH "Build the benchmarks" OFF)
option(JOULETAP_PYTHON "Put the Python package in the build folder, as the tests do" OFF)
option(JOULETAP_WERROR "Treat warnings as errors" OFF)
set(JOULETAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT is_subproject)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Optional.cmake)

add_subdirectory(src/library)

# What a loadable source links to: the headers, and no library.
add_library(jouletap_module INTERFACE)
target_include_directories(jouletap_module INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(jouletap_module PROPERTIES EXPORT_NAME module)
add_library(jouletap::module ALIAS jouletap_module)

if(JOULETAP_LIBRARY_ONLY)
  add_subdirectory(bindings/fortran)
  include(cmake/Install.cmake)
  return()
endif()

add_subdirectory(src/analysis)
add_subdirectory(src/output)
add_subdirectory(src/commands)
jouletap_add_folders(modules)
if(JOULETAP_OPTIONAL)
  jouletap_add_folders(integrations)
endif()
jouletap_add_folders(bindings)
if(NOT SKBUILD)
  add_subdirectory(tools/manual)
endif()

include(cmake/Install.cmake)

if(NOT is_subproject)
  add_subdirectory(examples)
  include(cmake/Package.cmake)
endif()

# The benchmarks run on the tests' simulated machines.
if(JOULETAP_TESTS OR JOULETAP_BENCH)
  enable_testing()
  add_subdirectory(tests)
endif()
if(JOULETAP_BENCH)
  add_subdirectory(bench)
endif()
