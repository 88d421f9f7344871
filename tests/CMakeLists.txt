find_package(Catch2 REQUIRED)

add_library(ingot_test_main STATIC support/main.cpp)
target_include_directories(ingot_test_main PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ingot_test_main PUBLIC Catch2::Catch2)
target_compile_options(ingot_test_main PRIVATE -O0)

add_library(ingot_test_values STATIC support/values.cpp)
target_link_libraries(ingot_test_values PUBLIC ingot_compiler)

# Tests build unoptimised, which is several times quicker, unless OPTIONS says otherwise.
function(ingot_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;OPTIONS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ingot_test_main ${arg_LIBRARIES})
  target_compile_options(test_${name} PRIVATE -O0 ${arg_OPTIONS})
  target_compile_definitions(test_${name} PRIVATE INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_subdirectory(runtime)
add_subdirectory(custom)
add_subdirectory(random)
add_subdirectory(onnx)
add_subdirectory(cli)
if(INGOT_INSTALL)
  add_subdirectory(cmake)
endif()
