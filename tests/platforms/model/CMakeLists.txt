cmake_minimum_required(VERSION 3.22)
project(model LANGUAGES CXX)
enable_testing()
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

find_package(ingot REQUIRED)
ingot_add_graph(model GRAPH model.json ARCH portable EMBED_WEIGHTS)

add_executable(compute compute.cpp)
target_link_libraries(compute PRIVATE model)
add_test(NAME compute COMMAND compute)

ingot_add_graph(bytes GRAPH bytes.json ARCH portable)
add_executable(multiply multiply.cpp)
target_link_libraries(multiply PRIVATE bytes)
add_test(NAME multiply COMMAND multiply)

if(TARGET ingot::training)
  add_executable(train train.cpp)
  target_link_libraries(train PRIVATE model ingot::training)
  add_test(NAME train COMMAND train)
endif()
