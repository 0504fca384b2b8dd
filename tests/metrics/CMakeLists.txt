# What `serve --listen` counts. Its server is tested in ../cli, and against Prometheus in ../rigs.
foreach(name buckets follower)
  add_executable(test_metrics_${name} ${name}.c page.c)
  target_link_libraries(test_metrics_${name} PRIVATE sim test_support jouletap_commands)
  add_test(NAME metrics_${name} COMMAND test_metrics_${name})
  set_tests_properties(metrics_${name} PROPERTIES TIMEOUT 300 LABELS unit)
endforeach()

if(TARGET plugin_serve-http)
  add_executable(test_metrics_http http.c)
  target_link_libraries(test_metrics_http PRIVATE sim test_support jouletap_commands)
  # The plug-in is looked for beside the program.
  set_target_properties(test_metrics_http PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(test_metrics_http plugin_serve-http)
  add_test(NAME metrics_http COMMAND test_metrics_http)
  set_tests_properties(metrics_http PROPERTIES TIMEOUT 300 LABELS unit)
endif()
