# 64-bit Windows, with Debian's g++-mingw-w64-x86-64-posix and wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# xsimd and nlohmann_json are only headers, so the host's will do, as long as Windows' own headers come first.
set(xsimd_DIR "/usr/lib/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu/cmake/xsimd" CACHE PATH "xsimd's package")
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include")

# So that a program needs none of MinGW's DLLs beside it.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(OpenMP_gomp_LIBRARY gomp CACHE STRING "By name, since a search would find the DLL")
