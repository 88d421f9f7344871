# Shared libraries that each have a graph named `net`. Library number N computes N * x, from a parameter wN.
cmake_minimum_required(VERSION 3.22)
project(plugins LANGUAGES CXX)
add_subdirectory("${INGOT_CHECKOUT}" ingot)

function(add_plugin name number)
  configure_file(net.json.in ${name}.json @ONLY)
  ingot_add_graph(${name}_net GRAPH "${CMAKE_CURRENT_BINARY_DIR}/${name}.json" NAME net)
  add_library(${name} SHARED plugin.cpp)
  target_link_libraries(${name} PRIVATE ${name}_net)
endfunction()

add_plugin(by_preset 2)
set_target_properties(by_preset PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_plugin(by_option 3)
target_compile_options(by_option PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden>)

add_plugin(visible 4)

add_plugin(on_purpose 5)
set_target_properties(on_purpose PROPERTIES CXX_VISIBILITY_PRESET hidden)
set_target_properties(on_purpose_net PROPERTIES CXX_VISIBILITY_PRESET default)

add_plugin(also_visible 6)

add_executable(host host.cpp)
target_compile_features(host PRIVATE cxx_std_20)
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS})
