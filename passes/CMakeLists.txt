file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot_passes STATIC ${sources})
target_link_libraries(ingot_passes PUBLIC ingot_ir)
