function(add_page_test name page)
  add_test(NAME docs_${name} COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py"
    "${PROJECT_SOURCE_DIR}/${page}" "${PROJECT_BINARY_DIR}")
  set_tests_properties(docs_${name} PROPERTIES ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};PYTHON=${INGOT_TEST_PYTHON};INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
endfunction()

add_test(NAME docs_links COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/links_test.py")
add_page_test(readme README.md)
add_page_test(tutorial docs/tutorial.md)
add_page_test(graph_format docs/graph-format.md)
add_page_test(python docs/python.md)
add_page_test(c_api docs/c-api.md)
add_page_test(platforms docs/platforms.md)
set_property(TEST docs_platforms APPEND PROPERTY ENVIRONMENT NODE_PATH=/usr/share/nodejs)
add_page_test(sizes docs/sizes.md)
add_page_test(architecture docs/architecture.md)
add_page_test(streaming docs/streaming.md)
add_page_test(passes docs/passes.md)
add_page_test(engines docs/engines.md)
add_page_test(derivatives docs/derivatives.md)
add_page_test(pytorch docs/pytorch.md)
set_tests_properties(docs_pytorch PROPERTIES SKIP_RETURN_CODE 77)
# docs/deployment.md downloads a model, so give it to examples_test.py by hand.
