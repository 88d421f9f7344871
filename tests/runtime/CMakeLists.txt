add_subdirectory(training)
add_subdirectory(maps)
