include("${PROJECT_SOURCE_DIR}/cmake/onnx.cmake")
set(INGOT_ONNX_TEST_DATA /usr/share/libonnx-testdata/data CACHE PATH "The folder of ONNX's backend test cases")

ingot_add_graph(onnx_restart GRAPH trained/restart.unoptimised.onnx NAME restart OPTIONS --loss mse)
ingot_add_test(onnx
  SOURCES command_test.cpp control_test.cpp exported_test.cpp import_test.cpp init_test.cpp interface_test.cpp models.cpp node_test.cpp
    semantics_test.cpp sizes_test.cpp support.cpp training_test.cpp
  LIBRARIES ingot_commands ingot::training onnx_restart ONNX::onnx protobuf::libprotobuf)
target_compile_definitions(test_onnx PRIVATE
  INGOT_ONNX_TEST_DATA="${INGOT_ONNX_TEST_DATA}" INGOT_PROGRAM="$<TARGET_FILE:ingot>")
add_dependencies(test_onnx ingot)
set_tests_properties(onnx PROPERTIES ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
