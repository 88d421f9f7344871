find_package(nlohmann_json REQUIRED)

# A compiled part of the runtime. Its own flags come last, so they hold inside a consumer's build too.
function(ingot_add_runtime_library name type)
  add_library(ingot_${name} ${type} ${ARGN})
  add_library(ingot::${name} ALIAS ingot_${name})
  set_target_properties(ingot_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME ${name})
  target_include_directories(ingot_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/runtime/include>
    PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_features(ingot_${name} PUBLIC cxx_std_20)
  target_compile_options(ingot_${name} PRIVATE -fexceptions -fno-fast-math)
endfunction()

ingot_add_runtime_library(files STATIC
  files/atomic_file.cpp files/load_prepared.cpp files/npy.cpp files/pages.cpp files/safetensors.cpp files/shards.cpp
  files/snapshot_cache.cpp files/stored.cpp files/tensor.cpp files/weights.cpp files/weights_file.cpp)
target_link_libraries(ingot_files PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The libraries below are built file by file. A unity build includes optimiser.cpp, and GCC then warns that
# Optimiser::Implementation has a member of a type from the anonymous namespace.
set(CMAKE_UNITY_BUILD OFF)

# Only the optimiser itself starts threads, so it is built twice, and all else once.
ingot_add_runtime_library(training_parts OBJECT
  training/methods.cpp training/schedule.cpp training/selection.cpp training/tasks.cpp training/update.cpp)
foreach(name training training_without_openmp)
  ingot_add_runtime_library(${name} STATIC training/optimiser.cpp $<TARGET_OBJECTS:ingot_training_parts>)
  target_link_libraries(ingot_${name} PUBLIC ingot_files)
endforeach()
foreach(name training_parts training training_without_openmp)
  # Debian's xsimd target also names a library that does not exist, so take only its headers.
  target_include_directories(ingot_${name} SYSTEM PRIVATE $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

# The vector loops are optimised and inlined in every configuration, and the CPU picks one build of them at run time.
function(ingot_add_optimiser_loops name)
  target_sources(ingot_training_parts PRIVATE training/loops_${name}.cpp)
  set_property(SOURCE training/loops_${name}.cpp
    PROPERTY COMPILE_OPTIONS -O2 -finline -finline-functions -fno-math-errno -ffp-contract=off ${ARGN})
endfunction()
ingot_add_optimiser_loops(baseline)
# On Windows, GCC does not align the stack for AVX.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$" AND NOT WIN32)
  ingot_add_optimiser_loops(avx -mavx)
  ingot_add_optimiser_loops(avx512 -mavx512f)
  set_property(SOURCE training/update.cpp PROPERTY COMPILE_DEFINITIONS INGOT_X86_LOOPS)
endif()

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ingot_training PRIVATE OpenMP::OpenMP_CXX)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_CXX_FOUND)
  ingot_add_runtime_library(mpi STATIC mpi/session.cpp mpi/world.cpp)
  target_link_libraries(ingot_mpi PUBLIC ingot_training PRIVATE MPI::MPI_CXX)
  set_source_files_properties(mpi/world.cpp PROPERTIES COMPILE_OPTIONS -O2)
endif()
