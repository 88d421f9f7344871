# A project written against release 0.2. It builds inside Ingot's tree, or alone against an installed package.
cmake_minimum_required(VERSION 3.22)
project(user_of_0_2 LANGUAGES C CXX)
if(NOT TARGET ingot::ingot)
  find_package(ingot REQUIRED OPTIONAL_COMPONENTS mpi)
  enable_testing()
endif()
set(USER_PYTHON python3 CACHE STRING "A Python with pytest, NumPy and safetensors")
option(USER_HAS_CUSTOM_OPS "Ingot was built with Clang" ON)
option(USER_HAS_PACKAGE "That Python can import ingot" ON)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_UNITY_BUILD OFF)
add_compile_options(-O0)  # for speed; ingot_add_graph optimises the generated source all the same
set(stored "${CMAKE_CURRENT_SOURCE_DIR}/stored")

# add_program(<name> SOURCES <file>... LIBRARIES <target>... [ARGUMENTS <word>...])
function(add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ARGUMENTS")
  add_executable(use_${name}_0_2 ${arg_SOURCES})
  target_link_libraries(use_${name}_0_2 PRIVATE ${arg_LIBRARIES})
  target_compile_definitions(use_${name}_0_2 PRIVATE STORED="${stored}/")
  add_test(NAME compatibility.0.2.${name} COMMAND use_${name}_0_2 ${arg_ARGUMENTS})
endfunction()

# One build of the net serves both languages, which saves time.
ingot_add_graph(net_0_2 GRAPH graphs/net.json NAME net ARCH native EMBED_WEIGHTS C_API STATIC)
add_program(cpp SOURCES cpp/main.cpp cpp/calls.cpp cpp/files.cpp cpp/training.cpp
  LIBRARIES net_0_2 ingot::kernels ingot::files ingot::training)
set_target_properties(use_cpp_0_2 PROPERTIES UNITY_BUILD ON)
add_program(c SOURCES c/main.c c/calls.c c/training.c c/descriptor.c LIBRARIES net_0_2)
add_program(strided SOURCES cpp/strided.cpp LIBRARIES ingot::kernels)

ingot_add_graph(table_0_2 GRAPH graphs/table.json NAME table WEIGHTS f16 NO_OPENMP OPTIONS --dim rows=32768)
add_program(table SOURCES cpp/table.cpp LIBRARIES table_0_2 ingot::training_without_openmp)
if(TARGET ingot::mpi)
  add_program(ranks SOURCES cpp/ranks.cpp LIBRARIES table_0_2 ingot::mpi)
endif()

ingot_add_graph(plugin_0_2 GRAPH stored/model.onnx NAME plugin ARCH portable INFERENCE_ONLY C_API SHARED NO_OPENMP
  OPTIONS --dim frames=1:3 --state h=h_next --set gain=2)
add_program(host SOURCES c/host.c LIBRARIES ingot::c ${CMAKE_DL_LIBS}
  ARGUMENTS $<TARGET_FILE:plugin_0_2> $<TARGET_PROPERTY:plugin_0_2,INGOT_WEIGHTS_FILE>)

# An embedded snapshot is for a CPU without vectors, which this one can pass for.
if(USER_HAS_CUSTOM_OPS AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  ingot_add_graph(flash_0_2 GRAPH graphs/custom.json NAME flash ARCH x86-64 INFERENCE_ONLY EMBED_SNAPSHOT NO_OPENMP
    C_API STATIC INCLUDE_DIRECTORIES graphs/include DEFINITIONS OFFSET=10)
  target_compile_options(flash_0_2 PRIVATE -U__SSE2__)
  add_program(firmware SOURCES cpp/firmware.cpp LIBRARIES flash_0_2 ingot::kernels)
endif()

add_executable(describe_0_2 c/describe.c)
target_link_libraries(describe_0_2 PRIVATE ingot::c ${CMAKE_DL_LIBS})

# What these build is left unoptimised, which is quicker.
function(add_pytest name path)
  add_test(NAME compatibility.0.2.${name}
    COMMAND "${USER_PYTHON}" -B -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/${path}")
  set_tests_properties(compatibility.0.2.${name} PROPERTIES SKIP_RETURN_CODE 5)
  set_property(TEST compatibility.0.2.${name} PROPERTY ENVIRONMENT ${USER_ENVIRONMENT} ${ARGN}
    INGOT_CXXFLAGS=-O0 "INGOT_EXECUTABLE=$<TARGET_FILE:ingot::ingot>" "HAS_CUSTOM_OPS=$<BOOL:${USER_HAS_CUSTOM_OPS}>")
endfunction()

add_pytest(commands commands "DESCRIBE=$<TARGET_FILE:describe_0_2>" "CALL_LOG=${CMAKE_CURRENT_BINARY_DIR}/calls.json")
set_tests_properties(compatibility.0.2.commands PROPERTIES FIXTURES_SETUP calls_of_0.2)
if(USER_HAS_PACKAGE)
  add_pytest(python python)
  add_pytest(torch pytorch)
endif()
