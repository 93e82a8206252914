# The C++ tests link the targets too, to run what the fuzzers have found.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(kerf_fuzz_targets STATIC ${sources})
target_include_directories(kerf_fuzz_targets PUBLIC
  . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(kerf_fuzz_targets PRIVATE
  fmt::fmt protozero::protozero ZLIB::ZLIB kerf_warnings)

add_library(kerf_fuzz_main OBJECT main.cc)
target_link_libraries(kerf_fuzz_main PRIVATE kerf_fuzz_targets kerf_warnings)
if(KERF_BUILD_FUZZERS)
  # With these checks on every inlined vector, the kernels take minutes each to compile.
  target_compile_options(kerf_kernels PRIVATE
    -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr -fno-sanitize-coverage=trace-cmp
    -fno-sanitize-address-use-after-scope -fsanitize-address-outline-instrumentation
    "SHELL:-mllvm -disable-lsr")
  add_executable(kerf_fuzzer)
  target_link_libraries(kerf_fuzzer PRIVATE kerf_fuzz_main kerf_fuzz_targets kerf_internals)
  target_link_options(kerf_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
