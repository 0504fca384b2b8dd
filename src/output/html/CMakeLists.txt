# The page's files become one C array. The scripts are joined in this order.
set(styles page.css chart.css flames.css)
set(scripts data.js draw.js bounds.js labels.js power.js regions.js streams.js levels.js heat.js
            tooltip.js chart.js input.js stacks.js flames.js)
list(TRANSFORM styles PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)

add_custom_command(OUTPUT template.inc
  COMMAND ${CMAKE_COMMAND} -Dpage=${CMAKE_CURRENT_SOURCE_DIR}/page/page.html "-Dstyles=${styles}"
          "-Dscripts=${scripts}" -Dversion=${PROJECT_VERSION} -Doutput=template.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake page/page.html ${styles} ${scripts}
  VERBATIM)

file(GLOB html_files CONFIGURE_DEPENDS *.c)
add_library(jouletap_html STATIC ${html_files} template.inc)
target_include_directories(jouletap_html PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(jouletap_html PUBLIC jouletap_output)
