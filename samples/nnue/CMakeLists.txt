ingot_add_graph(nnue_graph GRAPH nnue.json NAME nnue C_API STATIC)

include(data.cmake)

add_executable(nnue evaluator.cpp export.cpp main.cpp stockfish.cpp)
target_link_libraries(nnue PRIVATE nnue_graph nnue_data sample_common ingot::training)
if(TARGET ingot::mpi)
  target_link_libraries(nnue PRIVATE ingot::mpi)
  target_compile_definitions(nnue PRIVATE NNUE_HAS_MPI)
endif()
