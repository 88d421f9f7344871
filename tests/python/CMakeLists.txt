foreach(name builder models streaming torch_ops torch_training)
  add_test(NAME python_${name} COMMAND "${INGOT_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider
    "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
  set_tests_properties(python_${name} PROPERTIES SKIP_RETURN_CODE 5 ENVIRONMENT
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python;INGOT_EXECUTABLE=$<TARGET_FILE:ingot>;INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;OMP_NUM_THREADS=1")
endforeach()
set_tests_properties(python_builder PROPERTIES LABELS quick)
