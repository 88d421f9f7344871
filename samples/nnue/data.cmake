# All that reads positions. The benchmarks use it too.
find_package(Threads REQUIRED)
set(sources attacks.cpp binpack.cpp board.cpp data_file.cpp loader.cpp position.cpp)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
add_library(nnue_data STATIC ${sources})
target_include_directories(nnue_data PUBLIC "${CMAKE_CURRENT_LIST_DIR}")
# Unoptimised, it could not keep up with a graph, which is optimised in every build type.
target_compile_options(nnue_data PRIVATE -O3)
target_link_libraries(nnue_data PUBLIC Threads::Threads)
