include("${PROJECT_SOURCE_DIR}/cmake/onnx.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot_onnx STATIC ${sources})
target_include_directories(ingot_onnx PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ingot_onnx PUBLIC ingot_files ingot_reader PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
