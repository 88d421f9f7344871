# Each folder of cases, in four ways. Two threads reuse the programs that the plain run built.
function(add_cases folder way)
  add_test(NAME cases.${folder}.${way} COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
    $<TARGET_FILE:ingot> "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" -- ${ARGN})
  set_tests_properties(cases.${folder}.${way} PROPERTIES
    PROCESSORS 2 ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")
endfunction()

set(folders control core derivatives invalid loops more_ops narrow onnx onnx_narrow onnx_ops onnx_runtime onnx_sizes ops
  quantised sizes sparse streaming windows)
if(INGOT_HAS_CLANG)
  list(APPEND folders custom)
endif()
foreach(folder IN LISTS folders)
  add_cases(${folder} interpreted --interpret)
  add_cases(${folder} optimised)
  add_cases(${folder} threaded --threads 2)
  add_cases(${folder} unoptimised -O0)
  set_tests_properties(cases.${folder}.interpreted PROPERTIES LABELS quick)
  set_tests_properties(cases.${folder}.threaded PROPERTIES DEPENDS cases.${folder}.optimised)
  # Without fusion there are many more kernels, which are quicker to build if C++ is not optimised either.
  set_property(TEST cases.${folder}.unoptimised APPEND PROPERTY ENVIRONMENT INGOT_CXXFLAGS=-O0)
endforeach()
set_tests_properties(cases.core.optimised cases.core.threaded PROPERTIES LABELS quick)
