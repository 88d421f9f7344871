ingot_add_quick_directory(training)
add_subdirectory(maps)

ingot_add_test(products_baseline SOURCES products_test.cpp bytes_test.cpp dot_test.cpp LIBRARIES ingot::kernels)
ingot_add_test(products_native SOURCES products_test.cpp bytes_test.cpp dot_test.cpp rectified_test.cpp LIBRARIES ingot::kernels OPTIONS -march=native)
# A processor with VNNI would never take the ways around the older instruction for bytes.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  ingot_add_test(bytes_without_vnni SOURCES bytes_test.cpp rectified_test.cpp LIBRARIES ingot::kernels OPTIONS -march=native -mno-avx512f -mno-avxvnni)
endif()

# Users turn UBSan on for their whole build, and GCC then accepts fewer constant expressions.
add_test(NAME products_compile_with_ubsan
  COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsanitize=undefined -fsyntax-only
    "-I$<JOIN:$<TARGET_PROPERTY:test_products_baseline,INCLUDE_DIRECTORIES>,;-I>"
    "${CMAKE_CURRENT_SOURCE_DIR}/products_test.cpp"
  COMMAND_EXPAND_LISTS)
