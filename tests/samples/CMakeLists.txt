# A short run of each sample, which must learn. docs/samples.md has what the full runs reach.
function(add_sample_test sample comparison bound)
  add_test(NAME sample_${sample}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/reaches.sh" ${comparison} ${bound} "$<TARGET_FILE:${sample}>" ${ARGN})
endfunction()

add_sample_test(fashion_mnist above 80 --steps 200 --threads 1)
add_sample_test(fashion_mnist_cnn above 78 --steps 200 --threads 1)
add_sample_test(transformer below 4.2 --steps 200 --threads 1 --length 50)
add_sample_test(oscillator below 0.01 --steps 3000)
add_sample_test(amplifier below 10 --steps 100)
add_sample_test(cart_pole above 150 --rounds 12)
add_sample_test(swing_up below 0.02)
add_test(NAME sample_nnue COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/nnue.sh" $<TARGET_FILE:nnue>)

ingot_add_graph(llama_stand_in GRAPH llama.json NAME llama)
add_executable(continue_text "${PROJECT_SOURCE_DIR}/samples/llama/main.cpp")
target_link_libraries(continue_text PRIVATE llama_stand_in ingot::files)
add_test(NAME sample_llama COMMAND bash -c
  [[printf '\2\0\0\0\0\0\0\0{}' >none.safetensors && test "$("$0" none.safetensors 3 1 2 | xargs)" = "3 6 12"]]
  $<TARGET_FILE:continue_text>)

ingot_add_test(positions SOURCES loader_test.cpp positions_test.cpp LIBRARIES nnue_data)
