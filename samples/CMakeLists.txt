if(INGOT_HAS_CLANG)
  add_subdirectory(custom_op)
endif()
add_subdirectory(from_pytorch)
