find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(kerf_python NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(kerf_python PRIVATE kerf::kerf kerf_warnings)
set_target_properties(kerf_python PROPERTIES
  OUTPUT_NAME _core
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/kerf)

if(SKBUILD)
  set_target_properties(kerf_python PROPERTIES INSTALL_RPATH ${KERF_ORIGIN})
  install(TARGETS kerf_python LIBRARY DESTINATION kerf)
else()
  # With these links, python/ in the build tree can be put on PYTHONPATH.
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.py */*/*.py)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH package)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/${package})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/python/${source}
      SYMBOLIC)
  endforeach()
endif()
