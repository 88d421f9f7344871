find_package(Catch2 REQUIRED)

add_library(ingot_test_main STATIC support/main.cpp)
target_include_directories(ingot_test_main PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ingot_test_main PUBLIC Catch2::Catch2)
target_compile_options(ingot_test_main PRIVATE -O0)

# Debian's own Python, which has Debian's jsonschema, comes before any other on the PATH.
find_program(INGOT_PYTHON python3 HINTS "$ENV{CONDA_PREFIX}/bin" /usr/bin REQUIRED)
set(INGOT_TEST_PYTHON "${PROJECT_SOURCE_DIR}/build/python-tools/bin/python" CACHE FILEPATH
  "A Python with pytest, NumPy and safetensors. The tests of from_torch need PyTorch too.")

# Tests build unoptimised, which is several times quicker, unless OPTIONS says otherwise.
function(ingot_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;OPTIONS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE ingot_test_main ${arg_LIBRARIES})
  target_compile_options(test_${name} PRIVATE -O0 ${arg_OPTIONS})
  target_compile_definitions(test_${name} PRIVATE INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# `scripts/test` builds the target `quick`, and runs the tests with that label. They need only the build's packages
# and Python. The target also makes all that `cmake --install` takes.
add_custom_target(quick)
function(ingot_add_quick_directory directory)
  add_subdirectory(${directory})
  set_property(DIRECTORY ${directory} PROPERTY LABELS quick)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  add_dependencies(quick ${targets})
endfunction()

# The runtime, and generated code as a user's program calls it.
add_subdirectory(runtime)
foreach(directory c_api generated inference loading unreached)
  ingot_add_quick_directory(${directory})
endforeach()
if(INGOT_EXECUTABLE)
  return()
endif()

add_library(ingot_test_values STATIC support/notation.cpp support/programs.cpp support/values.cpp)
target_link_libraries(ingot_test_values PUBLIC ingot_compiler)

foreach(product ingot ingot_training_without_openmp ingot_mpi ingot_python_calls ingot_python_reader)
  if(TARGET ${product})
    add_dependencies(quick ${product})
  endif()
endforeach()
foreach(directory codegen compiler ir passes statistics)
  ingot_add_quick_directory(${directory})
endforeach()
foreach(directory builds cases cli compatibility custom fuzz onnx random)
  add_subdirectory(${directory})
endforeach()
if(INGOT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(INGOT_INSTALL)
  add_subdirectory(cmake)
  add_subdirectory(docs)
  add_subdirectory(platforms)
endif()
if(INGOT_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
