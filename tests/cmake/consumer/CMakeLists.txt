cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

# Flags that a project may have for reasons of its own.
string(APPEND CMAKE_CXX_FLAGS " -ffast-math -fno-exceptions -fno-rtti -Wall -Wextra -Wpedantic -Werror")

if(INGOT_CHECKOUT)
  add_subdirectory("${INGOT_CHECKOUT}" ingot)
elseif(INGOT_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY "${INGOT_REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(ingot)
else()
  find_package(ingot 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
  add_executable(saver saver.cpp)
  target_link_libraries(saver PRIVATE first ingot::training $<TARGET_NAME_IF_EXISTS:ingot::mpi>)
endif()

add_subdirectory(first)
add_subdirectory(second)

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PRIVATE first second)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE plugin)
