add_library(ingot_custom STATIC without_clang.cpp)
target_link_libraries(ingot_custom PUBLIC ingot_ir)
