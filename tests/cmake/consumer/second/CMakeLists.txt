ingot_add_graph(second GRAPH graph.json NAME renamed INFERENCE_ONLY ARCH native
  INCLUDE_DIRECTORIES "more headers" DEFINITIONS "OFFSET=(1 + 2)")
