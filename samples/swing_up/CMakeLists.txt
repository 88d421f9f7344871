ingot_add_graph(ilqr GRAPH ilqr.json)
add_executable(swing_up main.cpp)
target_link_libraries(swing_up PRIVATE ilqr sample_common ingot::training)
