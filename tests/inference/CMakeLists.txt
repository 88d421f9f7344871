ingot_add_graph(inference_board GRAPH board.json NAME board)
ingot_add_graph(inference_dots GRAPH dots.json NAME dots)
ingot_add_graph(inference_frozen GRAPH frozen.json NAME frozen EMBED_WEIGHTS INFERENCE_ONLY)
ingot_add_graph(inference_clipped GRAPH clipped.json NAME clipped)
ingot_add_graph(inference_narrow_tables GRAPH narrow_tables.json NAME narrow_tables WEIGHTS bf16)
ingot_add_test(inference SOURCES inference_test.cpp narrow_tables_test.cpp
  LIBRARIES inference_board inference_clipped inference_dots inference_frozen inference_narrow_tables)
