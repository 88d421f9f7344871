find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nlohmann_json REQUIRED)

# The modules keep to Python's stable ABI, so one wheel serves every later version.
function(ingot_add_python_module name)
  add_library(ingot_python_${name} MODULE native/${name}.cpp)
  target_link_libraries(ingot_python_${name} PRIVATE Python::Module ${ARGN})
  target_include_directories(ingot_python_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(ingot_python_${name} PRIVATE Py_LIMITED_API=0x030B0000)
  target_link_options(ingot_python_${name} PRIVATE "LINKER:--exclude-libs=ALL")
  set_target_properties(ingot_python_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME _${name} SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ingot
    CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
  if(SKBUILD)
    install(TARGETS ingot_python_${name} DESTINATION "${SKBUILD_PLATLIB_DIR}/ingot")
  endif()
endfunction()

ingot_add_python_module(calls ingot_c)
ingot_add_python_module(reader ingot_reader nlohmann_json::nlohmann_json)

# Links to the sources make this folder of the build a package too, which the tests import.
file(GLOB sources CONFIGURE_DEPENDS ingot/*)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/ingot")
list(FILTER sources EXCLUDE REGEX "__pycache__$")
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME)
  file(CREATE_LINK "${source}" "${CMAKE_CURRENT_BINARY_DIR}/ingot/${name}" SYMBOLIC)
endforeach()
