ingot_add_test(compiler
  SOURCES gradients_test.cpp passes_test.cpp program_test.cpp reader_test.cpp
  LIBRARIES ingot_test_values)
