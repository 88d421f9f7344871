ingot_add_test(cli
  SOURCES commands_test.cpp denormals_test.cpp dims_test.cpp engines_test.cpp narrowing_test.cpp passes_test.cpp running_test.cpp
          saturation_test.cpp tools_test.cpp weights_test.cpp
  LIBRARIES ingot_commands)
target_compile_definitions(test_cli PRIVATE
  INGOT_PROGRAM="$<TARGET_FILE:ingot>" INGOT_ONNX_TEST_DATA="${INGOT_ONNX_TEST_DATA}")
add_dependencies(test_cli ingot)
set_tests_properties(cli PROPERTIES ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")

add_test(NAME schema COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/schema_test.py")

add_test(NAME explain_page COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/explain_page_test.py")
set_tests_properties(explain_page PROPERTIES ENVIRONMENT "INGOT=$<TARGET_FILE:ingot>")
