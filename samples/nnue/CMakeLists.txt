ingot_add_graph(nnue_graph GRAPH nnue.json NAME nnue)

add_library(nnue_positions STATIC position.cpp records.cpp)
target_include_directories(nnue_positions PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")

add_executable(nnue evaluator.cpp main.cpp stockfish.cpp)
target_link_libraries(nnue PRIVATE nnue_graph nnue_positions sample_common ingot::training)
if(TARGET ingot::mpi)
  target_link_libraries(nnue PRIVATE ingot::mpi)
  target_compile_definitions(nnue PRIVATE NNUE_HAS_MPI)
endif()
