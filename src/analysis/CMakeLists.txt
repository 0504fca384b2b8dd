file(GLOB_RECURSE files CONFIGURE_DEPENDS *.c)
add_library(jouletap_analysis STATIC ${files})
target_link_libraries(jouletap_analysis PUBLIC jouletap_static jouletap_internal)
