jouletap_find_optional(PAPI FEATURE "PAPI's events as channels" HEADER papi.h LIBRARY_NAMES papi
                       REQUIRE "PAPI_VERSION_MAJOR(PAPI_VERSION) >= 5" FUNCTION PAPI_library_init)
if(PAPI_FOUND)
  jouletap_add_loadable(module_papi papi COMPONENT papi
    SOURCES papi.c ${PROJECT_SOURCE_DIR}/src/library/base/parse.c LIBRARIES optional::PAPI Threads::Threads)
endif()
