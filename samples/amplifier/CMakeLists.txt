find_path(SNDFILE_INCLUDE_DIRECTORY sndfile.hh REQUIRED)
find_library(SNDFILE_LIBRARY sndfile REQUIRED)

ingot_add_graph(wavenet GRAPH wavenet.json)
add_executable(amplifier main.cpp audio.cpp)
target_include_directories(amplifier SYSTEM PRIVATE "${SNDFILE_INCLUDE_DIRECTORY}")
target_link_libraries(amplifier PRIVATE wavenet sample_common ingot::training "${SNDFILE_LIBRARY}")
