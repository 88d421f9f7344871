ingot_add_graph(gpt GRAPH gpt.json)
add_executable(transformer main.cpp)
target_link_libraries(transformer PRIVATE gpt sample_common ingot::training)
