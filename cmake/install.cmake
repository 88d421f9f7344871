# What is installed, and the files by which CMake and pkg-config find it. All of them survive a move of the prefix.
include(CMakePackageConfigHelpers)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/ingot")

set(targets ingot_kernels ingot_c)
set_target_properties(ingot_c PROPERTIES EXPORT_NAME c)
set_target_properties(ingot_kernels PROPERTIES EXPORT_NAME kernels)
if(INGOT_BUILD_LIBRARIES)
  list(APPEND targets ingot_files ingot_training ingot_training_without_openmp)
endif()
if(NOT INGOT_EXECUTABLE)
  list(APPEND targets ingot)
  set_target_properties(ingot PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS ${targets} EXPORT ingotTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT ingotTargets NAMESPACE ingot:: DESTINATION "${package_directory}")
if(TARGET ingot_mpi)
  install(TARGETS ingot_mpi EXPORT ingotMpiTargets)
  install(EXPORT ingotMpiTargets NAMESPACE ingot:: DESTINATION "${package_directory}")
endif()
install(DIRECTORY runtime/include/ingot TYPE INCLUDE)
install(DIRECTORY docs samples TYPE DOC PATTERN __pycache__ EXCLUDE)  # the pages link to the samples
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)

configure_package_config_file(cmake/ingotConfig.cmake.in package/ingotConfig.cmake
  INSTALL_DESTINATION "${package_directory}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/ingotConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  cmake/ingot_add_graph.cmake
  "${PROJECT_BINARY_DIR}/package/ingotConfig.cmake"
  "${PROJECT_BINARY_DIR}/package/ingotConfigVersion.cmake"
  DESTINATION "${package_directory}")

# The rest describes a whole package, with its compiler.
if(INGOT_EXECUTABLE)
  return()
endif()

function(install_pkg_config_file)
  find_package(OpenMP QUIET COMPONENTS CXX)
  _ingot_graph_options(graph_flags native)
  list(JOIN graph_flags " " graph_flags)
  string(APPEND graph_flags " ${OpenMP_CXX_FLAGS}")
  file(RELATIVE_PATH pkgconfig_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
  string(REGEX REPLACE "/$" "" pkgconfig_to_prefix "${pkgconfig_to_prefix}")
  file(RELATIVE_PATH bin_in_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_BINDIR}")
  file(RELATIVE_PATH include_in_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  file(RELATIVE_PATH lib_in_prefix "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  configure_file(cmake/ingot.pc.in package/ingot.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/package/ingot.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()
install_pkg_config_file()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The Ingot project")
  set(CPACK_PACKAGE_DESCRIPTION "Ingot compiles a tensor graph into readable C++ that runs and trains it.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libxsimd-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, graphviz, libclang-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenmpi-dev, pkg-config")
  include(CPack)
endif()
