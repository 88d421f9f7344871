foreach(graph attention classifier large overwrite own_math sized statistics stream tables tiny_numbers wide)
  ingot_add_graph(test_graph_${graph} GRAPH ${graph}.json NAME ${graph})
endforeach()
target_compile_definitions(test_graph_own_math PRIVATE XSIMD_HPP)  # its include guard
ingot_add_graph(test_graph_names GRAPH names.json NAME main)
ingot_add_graph(test_graph_banded GRAPH bands.json NAME banded)
ingot_add_graph(test_graph_whole GRAPH bands.json NAME whole OPTIONS --disable-pass tile-pictures --disable-pass tile-matrices)

find_package(Threads REQUIRED)
ingot_add_test(generated SOURCES attention_test.cpp bands_test.cpp calls_test.cpp denormals_test.cpp dims_test.cpp
    large_test.cpp scatter_test.cpp values_test.cpp
  LIBRARIES test_graph_attention test_graph_banded test_graph_classifier test_graph_large test_graph_names
    test_graph_overwrite test_graph_own_math test_graph_sized test_graph_statistics test_graph_stream
    test_graph_tiny_numbers test_graph_whole Threads::Threads ingot::files)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(test_generated PRIVATE INGOT_SANITIZED)
endif()
ingot_add_test(generated_optimised SOURCES large_test.cpp LIBRARIES test_graph_large OPTIONS -O2)
ingot_add_test(tables SOURCES tables_test.cpp LIBRARIES test_graph_tables ingot::training)
ingot_add_test(fork SOURCES fork_test.cpp LIBRARIES test_graph_wide ingot::training)
