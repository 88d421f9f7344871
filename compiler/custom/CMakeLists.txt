# Clang's own package file insists on all of its tools, so only LLVM's is used. LLVM_DIR picks a version.
find_package(LLVM CONFIG QUIET)
if(LLVM_FOUND AND LLVM_VERSION_MAJOR GREATER_EQUAL 14)
  find_library(clang_library clang-cpp PATHS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH NO_CACHE)
  find_path(clang_headers clang/Tooling/Tooling.h PATHS ${LLVM_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE)
endif()

if(clang_library AND clang_headers)
  message(STATUS "Custom ops: libTooling ${LLVM_PACKAGE_VERSION}")
  set(INGOT_HAS_CLANG ON CACHE INTERNAL "Whether custom ops are built")
  add_library(ingot_custom STATIC
    constant_folder.cpp execute.cpp exponentials.cpp expressions.cpp library.cpp lifter.cpp operators.cpp parser.cpp
    shield.cpp syntax.cpp translate.cpp)
  target_include_directories(ingot_custom SYSTEM PRIVATE ${clang_headers})
  target_link_libraries(ingot_custom PRIVATE ${clang_library} LLVM)
  target_compile_definitions(ingot_custom PRIVATE
    INGOT_CLANG_DRIVER="${LLVM_TOOLS_BINARY_DIR}/clang++" INGOT_CLANG_RESOURCES="${LLVM_LIBRARY_DIR}/clang")
  # The time of these three goes into Clang's library, so optimising them would only slow the build.
  set(clang_options -O0)
  if(NOT LLVM_ENABLE_RTTI)
    list(APPEND clang_options -fno-rtti)
  endif()
  set_source_files_properties(expressions.cpp parser.cpp translate.cpp PROPERTIES COMPILE_OPTIONS "${clang_options}")
else()
  message(STATUS "Custom ops: off, for want of libclang-dev, libclang-cpp-dev and llvm-dev 14 or later")
  set(INGOT_HAS_CLANG OFF CACHE INTERNAL "Whether custom ops are built")
  add_library(ingot_custom STATIC without_clang.cpp)
endif()
target_link_libraries(ingot_custom PUBLIC ingot_ir)
