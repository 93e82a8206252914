file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kerf_tests ${sources})
target_link_libraries(kerf_tests PRIVATE kerf_internals GTest::gmock_main kerf_warnings)
# The tests are small, and optimising GoogleTest's macros takes longer than running them.
target_compile_options(kerf_tests PRIVATE -O0)
