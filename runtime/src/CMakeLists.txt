find_package(nlohmann_json REQUIRED)

# A compiled part of the runtime. Its own flags come last, so they hold inside a consumer's build too.
function(ingot_add_runtime_library name)
  add_library(ingot_${name} STATIC ${ARGN})
  add_library(ingot::${name} ALIAS ingot_${name})
  set_target_properties(ingot_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME ${name})
  target_include_directories(ingot_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
    PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_features(ingot_${name} PUBLIC cxx_std_20)
  target_compile_options(ingot_${name} PRIVATE -fexceptions -fno-fast-math)
endfunction()

ingot_add_runtime_library(files
  files/atomic_file.cpp files/npy.cpp files/safetensors.cpp files/stored.cpp files/tensor.cpp)
target_link_libraries(ingot_files PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
