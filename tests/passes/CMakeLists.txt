file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
ingot_add_test(passes SOURCES ${sources} LIBRARIES ingot_test_values)
target_compile_definitions(test_passes PRIVATE INGOT_BINARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
