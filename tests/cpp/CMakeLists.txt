file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kerf_tests ${sources})
target_link_libraries(kerf_tests PRIVATE
  kerf_internals kerf_fuzz_targets GTest::gmock_main nlohmann_json::nlohmann_json kerf_warnings)
# The tests are small, and optimising GoogleTest's macros takes longer than running them.
target_compile_options(kerf_tests PRIVATE -O0)
# The tests find their files through this link, so that no checkout's path is compiled in.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR}/data SYMBOLIC)
