cmake_minimum_required(VERSION 3.22)
project(ingot VERSION 0.1.0 DESCRIPTION "An ahead-of-time tensor graph compiler" LANGUAGES C CXX)

option(INGOT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_WARNINGS_AS_ERRORS "Fail the build on a warning in Ingot's own code" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${INGOT_WARNINGS_AS_ERRORS}>:-Werror>)

add_subdirectory(runtime)
add_subdirectory(ir)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(compiler)

if(INGOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
