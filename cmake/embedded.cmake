# Inside another project, Ingot inherits that project's flags. These undo the ones that its own code cannot bear.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options(-fexceptions $<$<COMPILE_LANGUAGE:CXX>:-frtti> -fno-fast-math)
  add_link_options(-fno-fast-math)
endif()
