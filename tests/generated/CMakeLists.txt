foreach(graph classifier statistics stream)
  ingot_add_graph(test_graph_${graph} GRAPH ${graph}.json NAME ${graph})
endforeach()
ingot_add_graph(test_graph_names GRAPH names.json NAME main)

find_package(Threads REQUIRED)
ingot_add_test(generated SOURCES calls_test.cpp values_test.cpp
  LIBRARIES test_graph_classifier test_graph_names test_graph_statistics test_graph_stream Threads::Threads)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(test_generated PRIVATE INGOT_SANITIZED)
endif()
