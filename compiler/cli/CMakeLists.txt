find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(xsimd REQUIRED)

# The harness is compiled on the user's machine, so `ingot` carries it as text. Its target is for linters.
file(READ native/harness.hpp harness_header)
file(READ native/harness.cpp harness_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS native/harness.hpp native/harness.cpp)
configure_file(native/harness_text.cpp.in harness_text.cpp @ONLY)
add_library(ingot_harness OBJECT EXCLUDE_FROM_ALL native/harness.cpp)
target_link_libraries(ingot_harness PRIVATE ingot_ir)

file(READ explain/page.css page_style)
file(READ explain/page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS explain/page.css explain/page.js)
configure_file(explain/page_text.cpp.in page_text.cpp @ONLY)

# The same goes for the project that `ingot init` writes.
foreach(name CMakeLists.txt graph.json main.cpp)
  file(READ starter/${name}.in starter_${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS starter/${name}.in)
endforeach()
configure_file(starter/files.cpp.in starter_files.cpp @ONLY)

add_library(ingot_commands STATIC
  arguments.cpp blocks.cpp comparison.cpp data.cpp data_checks.cpp data_dims.cpp depfile.cpp diagnostics.cpp job.cpp
  kernel_list.cpp model.cpp narrowed.cpp own_weights.cpp provenance.cpp public_ops.cpp python_ops.cpp random_inputs.cpp
  saturation.cpp schema.cpp text.cpp
  commands/bench.cpp commands/build.cpp commands/check.cpp commands/compile.cpp commands/explain.cpp
  commands/import.cpp commands/init.cpp commands/ops.cpp commands/opt.cpp commands/passes.cpp commands/run.cpp
  explain/drawing.cpp explain/history.cpp explain/markup.cpp explain/memory_chart.cpp explain/page.cpp
  native/cache.cpp native/native.cpp native/process.cpp native/process_group.cpp
  native/snapshot.cpp native/toolchain.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/harness_text.cpp" "${CMAKE_CURRENT_BINARY_DIR}/page_text.cpp"
  "${CMAKE_CURRENT_BINARY_DIR}/starter_files.cpp")
target_link_libraries(ingot_commands PUBLIC ingot_compiler ingot_onnx ingot_files
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_executable(ingot command_line.cpp main.cpp)
add_executable(ingot::ingot ALIAS ingot)
target_link_libraries(ingot PRIVATE ingot_commands CLI11::CLI11)
# A large graph is millions of small blocks. jemalloc keeps them together, which nearly halves the time to compile it.
find_library(INGOT_JEMALLOC libjemalloc.so)
if(INGOT_JEMALLOC)
  target_link_libraries(ingot PRIVATE "${INGOT_JEMALLOC}")
endif()
target_compile_definitions(ingot PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 fully would take most of a minute. With -O0, the linker would hand this file's slow copies of the
# standard library's templates to the whole compiler.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)

# `ingot` finds the runtime's headers and libraries relative to itself, so the build tree mirrors an installed prefix.
file(RELATIVE_PATH bin_to_include "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
add_custom_command(TARGET ingot POST_BUILD VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E make_directory "$<TARGET_FILE_DIR:ingot>/${bin_to_include}"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink "${PROJECT_SOURCE_DIR}/runtime/include/ingot"
          "$<TARGET_FILE_DIR:ingot>/${bin_to_include}/ingot")
add_dependencies(ingot ingot_training)
foreach(library ingot_files ingot_training)
  set_target_properties(${library} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${bin_to_lib}")
endforeach()

get_target_property(xsimd_include xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(GET xsimd_include 0 xsimd_include)
_ingot_graph_options(graph_options "")
list(JOIN graph_options " " graph_options)
set_property(SOURCE native/toolchain.cpp PROPERTY COMPILE_DEFINITIONS
  INGOT_BIN_TO_INCLUDE="${bin_to_include}"
  INGOT_BIN_TO_LIB="${bin_to_lib}"
  INGOT_XSIMD_INCLUDE="${xsimd_include}"
  INGOT_GENERATED_FLAGS="-std=c++20 ${graph_options}")
