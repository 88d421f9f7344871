# A folder for each release, which is never edited afterwards. See docs/compatibility.md.
add_subdirectory(0.1)
