include_guard(GLOBAL)
cmake_policy(VERSION 3.22)

# The options that generated code is meant for. They undo a -ffast-math before them, which would break NaN rules
# and the vector functions.
function(_ingot_graph_options result arch)
  set(options -O2 -fno-fast-math -fno-math-errno -ffp-contract=fast)
  if(arch)
    list(APPEND options -march=${arch})
  endif()
  # On Windows, GCC does not align the stack for AVX.
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    list(APPEND options -Wa,-muse-unaligned-vector-move)
  endif()
  set(${result} ${options} PARENT_SCOPE)
endfunction()

# Builds a portable source again for each wider instruction set. ingot/portable.hpp asks the CPU for just these
# features. The builds with VNNI are empty unless the graph has integer products.
function(_ingot_add_wider_builds target source options)
  set(AVX2 -mavx2 -mfma -mf16c -mbmi -mbmi2)
  set(AVX512 ${AVX2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
  set(AVX2_VNNI ${AVX2} -mavxvnni)
  set(AVX512_VNNI ${AVX512} -mavx512vnni)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mavxvnni INGOT_COMPILER_HAS_AVX_VNNI)
  set(vnni_sets AVX512_VNNI)
  if(INGOT_COMPILER_HAS_AVX_VNNI)
    list(APPEND vnni_sets AVX2_VNNI)
  endif()
  list(TRANSFORM vnni_sets PREPEND INGOT_WITH_ OUTPUT_VARIABLE linked)
  set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_DEFINITIONS ${linked})
  # A library's function that is not inlined could reach another build through the linker.
  list(APPEND options -finline -finline-functions)
  get_filename_component(name "${source}" NAME)
  foreach(set IN ITEMS AVX2 AVX512 ${vnni_sets})
    set(wrapper "${source}.${set}.cpp")
    file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#define INGOT_FOR_${set}\n#include \"${name}\"\n")
    set_source_files_properties("${wrapper}" PROPERTIES
      COMPILE_OPTIONS "${options};${${set}}" OBJECT_DEPENDS "${source}")
    target_sources(${target} PRIVATE "${wrapper}")
  endforeach()
endfunction()

# A static library is compiled before its consumers are known, so the linker hides its symbols in each one that
# hides its own. Otherwise the loader would give two plug-ins the same graph, where theirs have one name.
function(_ingot_follow_visibility target)
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    return()  # other formats bind each symbol to its library
  endif()
  # Without a target's name, these are the consumer's properties.
  set(flags "$<TARGET_PROPERTY:COMPILE_FLAGS> $<TARGET_PROPERTY:COMPILE_OPTIONS>")
  set(preset "-fvisibility=$<TARGET_PROPERTY:CXX_VISIBILITY_PRESET>")
  set(hides "$<BOOL:$<FILTER:${preset} ${flags},INCLUDE,-fvisibility=(hidden|internal)>>")
  set(exported "$<STREQUAL:$<TARGET_PROPERTY:${target},CXX_VISIBILITY_PRESET>,default>")
  set(archive "$<TARGET_FILE_NAME:$<TARGET_NAME:${target}>>")
  target_link_options(${target} INTERFACE "$<$<AND:${hides},$<NOT:${exported}>>:LINKER:--exclude-libs=${archive}>")
endfunction()

# ingot_add_graph(<target> GRAPH <file> [NAME <name>] [ARCH <arch>] [INFERENCE_ONLY] [EMBED_WEIGHTS]
#                 [WEIGHTS <f16|bf16|i8|i4>]
#                 [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <name[=value]>...] [OPTIONS <option>...])
#
# Makes a static library of a graph, with the header NAME.hpp. See docs/cmake.md.
function(ingot_add_graph target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INFERENCE_ONLY;EMBED_WEIGHTS" "GRAPH;NAME;ARCH;WEIGHTS"
    "INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_graph(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_GRAPH)
    message(FATAL_ERROR "ingot_add_graph(${target}): name the graph with GRAPH <file>")
  endif()
  if(NOT DEFINED arg_NAME)
    set(arg_NAME "${target}")
  endif()
  if(NOT DEFINED arg_ARCH AND CMAKE_CROSSCOMPILING)
    set(arg_ARCH portable)
  elseif(NOT DEFINED arg_ARCH)
    set(arg_ARCH native)
  endif()
  # Any other name would be changed to make a file name of it, and CMake must know the files beforehand.
  if(NOT arg_NAME MATCHES "^[A-Za-z0-9_][A-Za-z0-9_-]*$")
    message(FATAL_ERROR
      "ingot_add_graph(${target}): '${arg_NAME}' cannot name a header; give a NAME of letters, digits, '_' and '-'")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/ingot_graphs/${target}")
  set(source "${folder}/${arg_NAME}.cpp")
  set(header "${folder}/${arg_NAME}.hpp")
  set(depfile "${folder}/${arg_NAME}.d")
  get_filename_component(graph "${arg_GRAPH}" ABSOLUTE)
  set(options ${arg_OPTIONS})
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
    get_filename_component(directory "${directory}" ABSOLUTE)
    list(APPEND options -I "${directory}")
  endforeach()
  foreach(definition IN LISTS arg_DEFINITIONS)
    string(REGEX REPLACE "^-D" "" definition "${definition}")
    list(APPEND options -D "${definition}")
  endforeach()
  if(arg_INFERENCE_ONLY)
    list(APPEND options --inference-only)
  endif()
  set(further_outputs "")
  if(arg_EMBED_WEIGHTS)
    list(APPEND options --embed-weights)
    list(APPEND further_outputs "${source}.bin")
  endif()
  set(weights_file "")
  if(graph MATCHES "\\.[Oo][Nn][Nn][Xx]$")
    set(weights_file "${folder}/${arg_NAME}.safetensors")
    list(APPEND options --save-weights "${weights_file}")
    list(APPEND further_outputs "${weights_file}")
  endif()
  if(DEFINED arg_WEIGHTS)
    list(APPEND options --weights "${arg_WEIGHTS}")
  endif()
  set(march "${arg_ARCH}")
  set(dispatches FALSE)
  if(arg_ARCH STREQUAL "portable" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
    set(march x86-64)
    set(dispatches TRUE)
    list(APPEND options --portable)
  elseif(arg_ARCH STREQUAL "portable")
    set(march "")
  endif()

  add_custom_command(
    OUTPUT "${source}" "${header}" ${further_outputs}
    COMMAND ingot::ingot compile "${graph}" -o "${folder}" --name "${arg_NAME}" --depfile "${depfile}"
            --depfile-for ninja ${options}
    DEPENDS "${graph}" "$<TARGET_FILE:ingot::ingot>"
    DEPFILE "${depfile}"
    COMMENT "Compiling graph ${target}"
    VERBATIM)

  add_library(${target} STATIC "${source}" "${header}")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON PUBLIC_HEADER "${header}" CXX_CLANG_TIDY "")
  if(weights_file)
    set_target_properties(${target} PROPERTIES INGOT_WEIGHTS_FILE "${weights_file}")
  endif()
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} PUBLIC ingot::kernels)
  _ingot_follow_visibility(${target})
  # A source's own options come last, after those of the configuration, the directory and the target.
  _ingot_graph_options(compile_options "${march}")
  set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS "${compile_options}")
  if(arg_EMBED_WEIGHTS)
    # The assembler finds the weights through -I, which a link-time build would not give it.
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_DEFINITIONS "INGOT_EMBEDDED_FILE=\"${arg_NAME}.cpp.bin\"")
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS -fno-lto)
  endif()
  if(dispatches)
    _ingot_add_wider_builds(${target} "${source}" "${compile_options}")
  endif()

  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  else()
    message(STATUS "ingot_add_graph(${target}): without OpenMP, further threads need an ingot::ThreadPool")
  endif()
endfunction()
