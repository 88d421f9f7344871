ingot_add_graph(pinn GRAPH pinn.json)
add_executable(oscillator main.cpp)
target_link_libraries(oscillator PRIVATE pinn sample_common ingot::training)
