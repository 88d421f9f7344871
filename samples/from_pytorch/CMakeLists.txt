# The import writes the graph, with a loss to fine-tune by, and the weights beside it.
set(circle "${CMAKE_CURRENT_BINARY_DIR}/circle")
add_custom_command(
  OUTPUT "${circle}.json" "${circle}.safetensors"
  COMMAND ingot::ingot import "${CMAKE_CURRENT_SOURCE_DIR}/model.onnx" -o "${circle}.json" --loss cross_entropy
  DEPENDS model.onnx ingot::ingot
  VERBATIM)
ingot_add_graph(circle GRAPH "${circle}.json")

add_executable(from_pytorch main.cpp)
target_link_libraries(from_pytorch PRIVATE circle ingot::training)
target_compile_definitions(from_pytorch PRIVATE WEIGHTS="${circle}.safetensors")

add_test(NAME sample_from_pytorch COMMAND from_pytorch)
set_tests_properties(sample_from_pytorch PROPERTIES
  PASS_REGULAR_EXPRESSION "imported: [a-z ]+ 1\\.000 and 0\\.000\nfine-tuned: [a-z ]+ 1\\.000 and (0\\.9|1\\.0)")
