ingot_add_graph(wave GRAPH wave.json)
add_executable(custom_op main.cpp)
target_link_libraries(custom_op PRIVATE wave ingot::training)
add_test(NAME sample_custom_op COMMAND custom_op)
