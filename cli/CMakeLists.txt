file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kerf_program ${sources})
target_link_libraries(kerf_program PRIVATE kerf::kerf CLI11::CLI11 kerf_warnings)
set_target_properties(kerf_program PROPERTIES
  OUTPUT_NAME kerf
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing arguments is no hot path, and CLI11 takes long to optimise.
if(KERF_UNITY_BUILD AND CMAKE_BUILD_TYPE STREQUAL "Release")
  target_compile_options(kerf_program PRIVATE -Os)
else()
  set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O1)
endif()

if(SKBUILD)
  set_target_properties(kerf_program PROPERTIES INSTALL_RPATH ${KERF_ORIGIN}/..)
  install(TARGETS kerf_program RUNTIME DESTINATION kerf/bin)
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/wheel/_kerf_launcher.py DESTINATION .)
else()
  set_target_properties(kerf_program PROPERTIES INSTALL_RPATH ${KERF_ORIGIN}/../${CMAKE_INSTALL_LIBDIR})
  install(TARGETS kerf_program)
endif()
