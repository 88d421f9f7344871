find_package(OpenMP REQUIRED)
set(CMAKE_UNITY_BUILD OFF)  # ingot::View and ingot::rt::View would meet

# Once for the instruction set that every CPU has, and once for this one's.
set(sources map_test.cpp narrow_floats_test.cpp strided_test.cpp vec_test.cpp)
ingot_add_test(maps_baseline SOURCES ${sources} LIBRARIES ingot::kernels OpenMP::OpenMP_CXX)
ingot_add_test(maps_native SOURCES ${sources} LIBRARIES ingot::kernels OpenMP::OpenMP_CXX OPTIONS -march=native)
