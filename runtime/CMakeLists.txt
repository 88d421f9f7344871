# What generated code needs: headers alone.
add_library(ingot_kernels INTERFACE)
add_library(ingot::kernels ALIAS ingot_kernels)
target_include_directories(ingot_kernels INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(ingot_kernels INTERFACE cxx_std_20)
if(INGOT_USE_XSIMD)
  find_package(xsimd REQUIRED)
  set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")  # Debian's names xtl, which it neither finds nor needs
  target_link_libraries(ingot_kernels INTERFACE xsimd)
endif()

# What a program in C needs: ingot/model.h.
add_library(ingot_c INTERFACE)
add_library(ingot::c ALIAS ingot_c)
target_include_directories(ingot_c INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)

if(INGOT_BUILD_LIBRARIES)
  add_subdirectory(src)
endif()
