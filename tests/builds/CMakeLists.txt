if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  return()
endif()

# SSE2, AVX2 and AVX-512. Nothing runs, so the CPU need not have them.
foreach(arch x86-64 x86-64-v3 x86-64-v4)
  _ingot_graph_options(options ${arch})
  add_test(NAME builds.${arch}
    COMMAND "${INGOT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/check.py" $<TARGET_FILE:ingot>
      "${CMAKE_CXX_COMPILER}" ${options} "-I$<JOIN:$<TARGET_PROPERTY:ingot::kernels,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
    COMMAND_EXPAND_LISTS)
endforeach()
