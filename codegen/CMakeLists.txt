file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot_codegen STATIC ${sources})
target_link_libraries(ingot_codegen PUBLIC ingot_ir)
target_compile_definitions(ingot_codegen PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
