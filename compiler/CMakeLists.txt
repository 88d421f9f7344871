add_subdirectory(custom)
add_subdirectory(onnx)

find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp reader/*.cpp)
add_library(ingot_compiler STATIC ${sources})
target_link_libraries(ingot_compiler PUBLIC ingot_passes ingot_codegen PRIVATE ingot_custom nlohmann_json::nlohmann_json)

add_subdirectory(cli)
