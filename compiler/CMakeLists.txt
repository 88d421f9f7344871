add_subdirectory(custom)
add_subdirectory(onnx)

find_package(nlohmann_json REQUIRED)

file(GLOB reader_sources CONFIGURE_DEPENDS reader/*.cpp)
add_library(ingot_reader STATIC ${reader_sources})
target_link_libraries(ingot_reader PUBLIC ingot_ir PRIVATE ingot_custom nlohmann_json::nlohmann_json)

add_library(ingot_compiler STATIC chosen_passes.cpp pipeline.cpp)
target_link_libraries(ingot_compiler PUBLIC ingot_reader ingot_passes ingot_codegen)

add_subdirectory(cli)
