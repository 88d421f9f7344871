add_subdirectory(training)
add_subdirectory(maps)

ingot_add_test(products_baseline SOURCES products_test.cpp LIBRARIES ingot::kernels)
ingot_add_test(products_native SOURCES products_test.cpp LIBRARIES ingot::kernels OPTIONS -march=native)
