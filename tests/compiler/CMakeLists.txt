ingot_add_test(compiler
  SOURCES limits_test.cpp reader_test.cpp
  LIBRARIES ingot_test_values)
# Sanitizers reserve more address space than any cap allows.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME limits COMMAND sh -c "ulimit -v 1048576 && exec \"$0\" '[limits]'" $<TARGET_FILE:test_compiler>)
endif()
