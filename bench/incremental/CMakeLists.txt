include(../../samples/nnue/data.cmake)

add_executable(loader_speed loader_speed.cpp)
target_link_libraries(loader_speed PRIVATE nnue_data)

ingot_add_graph(nnue_large GRAPH nnue_large.json ARCH ${ARCH})
add_executable(large_step large_step.cpp)
target_link_libraries(large_step PRIVATE nnue_large nnue_data ingot::training)

# The versions by hand are written for x86.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  ingot_add_graph(perspective GRAPH perspective.json ARCH ${ARCH})
  add_executable(incremental incremental.cpp by_hand.cpp)
  target_link_libraries(incremental PRIVATE perspective)
  target_compile_options(incremental PRIVATE -O3 -march=${ARCH})

  ingot_add_graph(stockfish GRAPH stockfish.json ARCH ${ARCH} INFERENCE_ONLY)
  add_executable(stockfish_race stockfish_race.cpp stockfish_by_hand.cpp)
  target_link_libraries(stockfish_race PRIVATE stockfish nnue_data)
  target_compile_options(stockfish_race PRIVATE -O3 -march=${ARCH})
endif()
