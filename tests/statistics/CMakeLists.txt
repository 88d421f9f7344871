ingot_add_graph(statistics_net GRAPH net.json NAME net INFERENCE_ONLY EMBED_WEIGHTS)
ingot_add_test(statistics SOURCES files_test.cpp kinds_test.cpp LIBRARIES statistics_net ingot_reader ingot::files)

# Each of these must fail to compile, and say what to do.
foreach(call save load save_checkpoint load_checkpoint)
  add_test(NAME statistics.${call}_needs_state
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DCALL=${call} "-I${PROJECT_SOURCE_DIR}/runtime/include"
            "-I${CMAKE_CURRENT_BINARY_DIR}/ingot_graphs/statistics_net" -x c++
            "${CMAKE_CURRENT_SOURCE_DIR}/without_state.txt")
  set_tests_properties(statistics.${call}_needs_state PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*running statistics in its State[^\n]*ingot::${call}[( ]")
endforeach()
