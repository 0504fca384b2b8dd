find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_test(NAME layers COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/calls.py ${CMAKE_NM}
                             $<TARGET_OBJECTS:jouletap_objects> COMMAND_EXPAND_LISTS)
