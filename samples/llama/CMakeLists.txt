# A project of its own, for the graph that `llama.py --save llama.json` writes.
cmake_minimum_required(VERSION 3.22)
project(continue_text LANGUAGES CXX)
find_package(ingot REQUIRED)

set(GRAPH llama.json CACHE FILEPATH "The graph")
set(WEIGHTS bf16 CACHE STRING "f16, bf16, i8 or i4")
ingot_add_graph(llama GRAPH "${GRAPH}" NAME llama WEIGHTS ${WEIGHTS})
add_executable(continue_text main.cpp)
target_link_libraries(continue_text PRIVATE llama ingot::files)
