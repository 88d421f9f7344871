ingot_add_graph(loading_tied GRAPH tied.json NAME tied)
ingot_add_graph(loading_narrowed GRAPH tied.json NAME narrowed WEIGHTS i8)
ingot_add_graph(loading_circle GRAPH "${PROJECT_SOURCE_DIR}/samples/from_pytorch/model.onnx" NAME circle
  INFERENCE_ONLY EMBED_WEIGHTS)
ingot_add_test(loading SOURCES cache_test.cpp loading_test.cpp
  LIBRARIES loading_circle loading_narrowed loading_tied ingot::files)
target_compile_definitions(test_loading PRIVATE CIRCLE_WEIGHTS="$<TARGET_PROPERTY:loading_circle,INGOT_WEIGHTS_FILE>")
