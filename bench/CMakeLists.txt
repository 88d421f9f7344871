# The native half of the benchmarks. bench/run configures it, with an `ingot` that is already built.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Release CACHE STRING "What is measured is optimised")
project(ingot_bench LANGUAGES CXX)

set(ARCH native CACHE STRING "The -march of everything that is measured")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

add_subdirectory(.. ingot EXCLUDE_FROM_ALL)
find_package(Eigen3 REQUIRED)

add_executable(peak peak.cpp)
target_link_libraries(peak PRIVATE ingot::kernels)
target_compile_options(peak PRIVATE -O2 -march=${ARCH} -ffp-contract=fast)

add_executable(memory_speed memory_speed.cpp)
target_link_libraries(memory_speed PRIVATE ingot::kernels)
target_compile_options(memory_speed PRIVATE -O2 -march=${ARCH})

if(MODEL)  # an ONNX file, from bench/weights.py
  ingot_add_graph(model GRAPH "${MODEL}" ARCH ${ARCH} INFERENCE_ONLY EMBED_WEIGHTS)
  add_executable(start_up start_up.cpp)
  target_link_libraries(start_up PRIVATE model ingot::files)
  target_compile_definitions(start_up PRIVATE WEIGHTS="$<TARGET_PROPERTY:model,INGOT_WEIGHTS_FILE>")
endif()

add_library(eigen_peer MODULE eigen_peer.cpp)
target_link_libraries(eigen_peer PRIVATE Eigen3::Eigen)
target_compile_definitions(eigen_peer PRIVATE NDEBUG)
target_compile_options(eigen_peer PRIVATE -O3 -march=${ARCH} -ffp-contract=fast -fno-math-errno)

ingot_add_graph(matrices GRAPH matrices.json ARCH ${ARCH})
add_executable(small_solves EXCLUDE_FROM_ALL small_solves.cpp)
target_link_libraries(small_solves PRIVATE matrices Eigen3::Eigen)
target_compile_definitions(small_solves PRIVATE NDEBUG)
target_compile_options(small_solves PRIVATE -O3 -march=${ARCH} -ffp-contract=fast -fno-math-errno)

# Built only to time the way from graph to object file.
file(GLOB graphs CONFIGURE_DEPENDS workloads/*.json)
foreach(graph IN LISTS graphs)
  get_filename_component(name "${graph}" NAME_WE)
  ingot_add_graph(${name} GRAPH "${graph}" ARCH ${ARCH})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

add_subdirectory(incremental EXCLUDE_FROM_ALL)
