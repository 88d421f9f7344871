# A project of its own, for cmake/toolchains/cortex-m4.cmake. See docs/platforms.md.
cmake_minimum_required(VERSION 3.22)
project(tuner LANGUAGES CXX)
find_package(ingot REQUIRED)

ingot_add_graph(pitch GRAPH pitch.json INFERENCE_ONLY EMBED_SNAPSHOT)
add_executable(tuner main.cpp board.cpp)
target_link_libraries(tuner PRIVATE pitch)
target_link_options(tuner PRIVATE -nostartfiles -T "${CMAKE_CURRENT_SOURCE_DIR}/board.ld")

enable_testing()
add_test(NAME tuner COMMAND tuner)
