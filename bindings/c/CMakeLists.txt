# The C API is part of the library.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(KERF_RUN_ONLY)
  list(FILTER sources EXCLUDE REGEX "/(tools|tool_options)[.]cc$")
endif()
add_library(kerf_c OBJECT ${sources})
kerf_unite_folders(kerf_c)
target_include_directories(kerf_c PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(kerf_c PRIVATE kerf_warnings)
target_compile_options(kerf_c PRIVATE $<$<CONFIG:Release>:-Os>)

target_link_libraries(kerf PRIVATE kerf_c)
target_link_libraries(kerf_internals INTERFACE kerf_c $<TARGET_OBJECTS:kerf_c>)
