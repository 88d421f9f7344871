# Finds ONNX::onnx, ONNX::onnx_proto and protobuf::libprotobuf for the including directory.

# Newer releases of Protobuf have a package file, which CMake's own module clashes with.
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)

# Older releases of ONNX export no namespace.
if(NOT TARGET ONNX::onnx)
  add_library(ONNX::onnx ALIAS onnx)
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
