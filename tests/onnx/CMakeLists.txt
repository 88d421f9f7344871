include("${PROJECT_SOURCE_DIR}/cmake/onnx.cmake")
set(INGOT_ONNX_TEST_DATA /usr/share/libonnx-testdata/data CACHE PATH "The folder of ONNX's backend test cases")

ingot_add_test(onnx SOURCES exported_test.cpp import_test.cpp node_test.cpp support.cpp LIBRARIES ingot_commands ONNX::onnx protobuf::libprotobuf)
target_compile_definitions(test_onnx PRIVATE
  INGOT_ONNX_TEST_DATA="${INGOT_ONNX_TEST_DATA}" INGOT_PROGRAM="$<TARGET_FILE:ingot>")
add_dependencies(test_onnx ingot)
set_tests_properties(onnx PROPERTIES ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
