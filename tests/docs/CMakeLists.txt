function(add_page_test name page)
  add_test(NAME docs_${name} COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py"
    "${PROJECT_SOURCE_DIR}/${page}" "${PROJECT_BINARY_DIR}")
  set_tests_properties(docs_${name} PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endfunction()

add_page_test(readme README.md)
add_page_test(tutorial docs/tutorial.md)
add_page_test(graph_format docs/graph-format.md)
add_page_test(c_api docs/c-api.md)
add_page_test(sizes docs/sizes.md)
add_page_test(architecture docs/architecture.md)
add_page_test(passes docs/passes.md)
