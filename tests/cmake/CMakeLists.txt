# These build tests/cmake/consumer in each way that a user might, with the `ingot` that is already built.
set(ways starter installed generators embedded packaged plugins)
if(INGOT_HAS_CLANG)
  list(APPEND ways headers)
endif()
foreach(way IN LISTS ways)
  add_test(NAME cmake_${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/consume.sh" ${way}
    "${PROJECT_BINARY_DIR}" "$<TARGET_FILE:ingot>")
  set_tests_properties(cmake_${way} PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")
endforeach()
