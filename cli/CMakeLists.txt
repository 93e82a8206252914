file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kerf_program ${sources})
target_link_libraries(kerf_program PRIVATE ${KERF_FRONT_END_LIBRARY} CLI11::CLI11 kerf_warnings)
set_target_properties(kerf_program PROPERTIES
  OUTPUT_NAME kerf
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Parsing arguments is no hot path, and CLI11 takes long to optimise.
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O1)

if(SKBUILD)
  install(TARGETS kerf_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  set_target_properties(kerf_program PROPERTIES
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS kerf_program)
endif()
