# Every build compiles the targets, so that they stay true to the code. The `fuzz` preset also links them.
function(ingot_add_fuzzer name)
  add_library(fuzz_${name}_target OBJECT ${name}.cpp)
  target_include_directories(fuzz_${name}_target PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(fuzz_${name}_target PUBLIC ${ARGN})
  target_compile_options(fuzz_${name}_target PRIVATE -O0)
  if(INGOT_BUILD_FUZZERS)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_target)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endfunction()

include("${PROJECT_SOURCE_DIR}/cmake/onnx.cmake")

ingot_add_fuzzer(graph ingot_reader)
ingot_add_fuzzer(npy ingot_files)
ingot_add_fuzzer(onnx ingot_onnx ingot_reader ONNX::onnx_proto)
ingot_add_fuzzer(safetensors ingot_files)
