ingot_add_graph(ppo GRAPH ppo.json)
add_executable(cart_pole main.cpp)
target_link_libraries(cart_pole PRIVATE ppo sample_common ingot::training)
