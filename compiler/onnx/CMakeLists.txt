include("${PROJECT_SOURCE_DIR}/cmake/onnx.cmake")

add_library(ingot_onnx STATIC
  batch_first.cpp draft.cpp dynamic_axes.cpp edits.cpp element_type.cpp folding.cpp import.cpp initializers.cpp
  json_text.cpp known.cpp layout.cpp logarithms.cpp loss.cpp math.cpp model.cpp notes.cpp operation.cpp printer.cpp
  quantisation.cpp roots.cpp selection.cpp setting.cpp shape.cpp stored.cpp torch_export.cpp torch_script.cpp
  translator.cpp uses.cpp
  ops/attention.cpp ops/control.cpp ops/elementwise.cpp ops/fused.cpp ops/indexing.cpp ops/layout.cpp ops/normalization.cpp
  ops/product.cpp ops/quantised.cpp ops/quantising.cpp ops/recurrent.cpp ops/reduction.cpp ops/resize.cpp
  ops/source.cpp ops/window.cpp)
target_include_directories(ingot_onnx PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ingot_onnx PUBLIC ingot_files ingot_reader PRIVATE ONNX::onnx_proto protobuf::libprotobuf)
