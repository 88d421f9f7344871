find_path(SNDFILE_INCLUDE_DIRECTORY sndfile.hh REQUIRED)
find_library(SNDFILE_LIBRARY sndfile REQUIRED)

ingot_add_graph(lstm GRAPH lstm.json)
add_executable(distortion main.cpp audio.cpp)
target_include_directories(distortion SYSTEM PRIVATE "${SNDFILE_INCLUDE_DIRECTORY}")
target_link_libraries(distortion PRIVATE lstm sample_common ingot::training "${SNDFILE_LIBRARY}")
