file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ingot_ir STATIC ${sources})
target_include_directories(ingot_ir PUBLIC "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/runtime/include")
target_link_libraries(ingot_ir PUBLIC fmt::fmt)
