file(GLOB files CONFIGURE_DEPENDS *.c export/*.c)
add_library(jouletap_output STATIC ${files})
target_link_libraries(jouletap_output PUBLIC jouletap_analysis)

add_subdirectory(html)
