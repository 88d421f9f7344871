add_subdirectory(custom)
add_subdirectory(onnx)
