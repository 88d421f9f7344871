ingot_add_graph(net_0_1 GRAPH graph.json NAME net)
ingot_add_graph(shipped_0_1 GRAPH graph.json NAME shipped ARCH native INFERENCE_ONLY EMBED_WEIGHTS
  INCLUDE_DIRECTORIES . DEFINITIONS UNUSED=1 OPTIONS --disable-pass tile-batch)

add_executable(consumer_0_1 consumer.cpp)
target_link_libraries(consumer_0_1 PRIVATE net_0_1 shipped_0_1 ingot::kernels ingot::files ingot::training)
target_compile_options(consumer_0_1 PRIVATE -O0)
add_test(NAME compatibility.0.1.program COMMAND consumer_0_1 "${CMAKE_CURRENT_SOURCE_DIR}")

if(TARGET ingot::mpi)
  add_library(ranks_0_1 OBJECT ranks.cpp)
  target_link_libraries(ranks_0_1 PRIVATE net_0_1 ingot::mpi)
  target_compile_options(ranks_0_1 PRIVATE -O0)
endif()

add_test(NAME compatibility.0.1.commands COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/commands.sh" $<TARGET_FILE:ingot::ingot>)
