# WebAssembly with SIMD, with Debian's emscripten or an emsdk on the PATH. Node runs the programs.
find_program(INGOT_EMCC emcc REQUIRED)
file(REAL_PATH "${INGOT_EMCC}" emcc)
get_filename_component(emscripten_folder "${emcc}" DIRECTORY)
find_file(INGOT_EMSCRIPTEN_TOOLCHAIN Emscripten.cmake REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS "${emscripten_folder}" /usr/share/emscripten PATH_SUFFIXES cmake/Modules/Platform)
include("${INGOT_EMSCRIPTEN_TOOLCHAIN}")
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE BOTH)

# xsimd knows WebAssembly's vectors by Emscripten's names for those of SSE.
set(CMAKE_CXX_FLAGS_INIT "-msimd128 -msse4.2")

# xsimd is only headers, so the host's will do. They lie among those of the host's C library, which must come last.
set(xsimd_DIR "/usr/lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu/cmake/xsimd" CACHE PATH "xsimd's package")
list(APPEND CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES /usr/include)
string(APPEND CMAKE_CXX_FLAGS_INIT " -idirafter /usr/include")
