file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
ingot_add_test(ir SOURCES ${sources} LIBRARIES ingot_test_values)
