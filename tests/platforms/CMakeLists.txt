# These run under qemu-user or Node, and are written for an x86-64 host.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_test(NAME platforms_portable
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/portable.sh" "${PROJECT_BINARY_DIR}")
  find_package(xsimd REQUIRED)
  add_test(NAME platforms_older_cpus COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/older_cpus.sh"
    $<TARGET_FILE:ingot> "${xsimd_INCLUDE_DIRS}")
  set_tests_properties(platforms_portable platforms_older_cpus PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")

  add_test(NAME platforms_aarch64
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cross.sh" $<TARGET_FILE:ingot> aarch64-linux-gnu -DINGOT_BUILD_LIBRARIES=OFF)

  set(cases core/tiny quantised)
  list(TRANSFORM cases PREPEND "${PROJECT_SOURCE_DIR}/tests/cases/")
  add_test(NAME platforms_aarch64_cases
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/aarch64_cases.sh" $<TARGET_FILE:ingot> ${cases})
  set_tests_properties(platforms_aarch64_cases PROPERTIES
    PROCESSORS 2 ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/aarch64_cache;INGOT_CXXFLAGS=-O0")

  add_test(NAME platforms_cortex_m4 COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cortex_m4.sh" $<TARGET_FILE:ingot>)
  set_tests_properties(platforms_cortex_m4 PROPERTIES ENVIRONMENT "INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache")

  # Emscripten 3.1.6 cannot load a separate .wasm file under Node 18 or later.
  add_test(NAME platforms_wasm
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/cross.sh" $<TARGET_FILE:ingot> wasm32-emscripten -DINGOT_BUILD_LIBRARIES=OFF)
  set_tests_properties(platforms_wasm PROPERTIES ENVIRONMENT "LDFLAGS=-sSINGLE_FILE;NODE_PATH=/usr/share/nodejs")
endif()
