add_subdirectory(custom)
