# A folder for each release, which is never edited afterwards. See docs/compatibility.md.
add_subdirectory(0.1)

# From 0.2 on a folder is a user's project, which knows this tree only through these variables.
set(USER_PYTHON "${INGOT_TEST_PYTHON}")
set(USER_HAS_CUSTOM_OPS "${INGOT_HAS_CLANG}")
set(USER_HAS_PACKAGE "${INGOT_BUILD_PYTHON}")
set(USER_ENVIRONMENT
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python" "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache" OMP_NUM_THREADS=1)
add_subdirectory(0.2)

set(release ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
add_test(NAME compatibility.complete COMMAND "${USER_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/complete_test.py"
  $<TARGET_FILE:ingot::ingot> ${release} "${CMAKE_CURRENT_BINARY_DIR}/${release}/calls.json")
set_tests_properties(compatibility.complete PROPERTIES SKIP_RETURN_CODE 77 FIXTURES_REQUIRED calls_of_${release})
