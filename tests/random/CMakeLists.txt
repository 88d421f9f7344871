find_package(xsimd REQUIRED)
get_target_property(xsimd_include xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(GET xsimd_include 0 xsimd_include)

add_executable(hunt extremes.cpp generator.cpp kernel_run.cpp layers.cpp machine.cpp main.cpp native.cpp recipes.cpp sketch.cpp
  targets.cpp trial.cpp "${PROJECT_SOURCE_DIR}/compiler/cli/native/process.cpp"
  "${PROJECT_SOURCE_DIR}/compiler/cli/native/process_group.cpp")
target_link_libraries(hunt PRIVATE ingot_test_values ${CMAKE_DL_LIBS})
# Only the machine that runs Programs is worth optimising.
target_compile_options(hunt PRIVATE -O0)
set_source_files_properties(kernel_run.cpp machine.cpp PROPERTIES COMPILE_OPTIONS -O2)
_ingot_graph_options(graph_options native)
list(JOIN graph_options " " graph_options)
target_compile_definitions(hunt PRIVATE INGOT_GRAPH_OPTIONS="${graph_options}"
  INGOT_CXX="${CMAKE_CXX_COMPILER}" INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INGOT_XSIMD_INCLUDE="${xsimd_include}")

file(GLOB found CONFIGURE_DEPENDS found/*.json)
add_test(NAME hunt_found COMMAND hunt files 12 ${found})
add_test(NAME hunt_passes COMMAND hunt passes 0 500)
add_test(NAME hunt_passes_with_dims COMMAND hunt passes 1000000 200)
add_test(NAME hunt_passes_layers COMMAND hunt passes 2000000 100)
add_test(NAME hunt_compiled_layers COMMAND hunt compiled 2000000 6)
add_test(NAME hunt_compiled COMMAND hunt compiled 0 5)
add_test(NAME hunt_compiled_with_dims COMMAND hunt compiled 1000000 5)
# Its last load ends at a guard page, and GCC 12 would drop its mask for AVX-512.
add_test(NAME hunt_compiled_masked_load COMMAND hunt compiled 1000219 1)
