add_executable(optimiser_cost optimiser_cost.cpp)
target_link_libraries(optimiser_cost PRIVATE nnue ingot::training)

# The version by hand is written for x86.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  ingot_add_graph(perspective GRAPH perspective.json ARCH ${ARCH})
  add_executable(incremental incremental.cpp by_hand.cpp)
  target_link_libraries(incremental PRIVATE perspective)
  target_compile_options(incremental PRIVATE -O3 -march=${ARCH})
endif()
