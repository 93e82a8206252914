cmake_minimum_required(VERSION 3.24)
project(kerf VERSION 0.1.0 DESCRIPTION "Opens, cuts and runs ONNX models" LANGUAGES CXX)

option(KERF_RUN_ONLY "Build a library that only opens, runs and profiles models" OFF)
option(KERF_WITH_OPENSSL "Support digests, signatures, encryption and the weight cache" ON)
set(KERF_OPERATORS "" CACHE FILEPATH "A list of the only operators to build; empty for all")
set(KERF_KERNEL_OPTIONS "" CACHE STRING "Compiler options for the SIMD kernels alone")

include(CMakeDependentOption)
cmake_dependent_option(KERF_BUILD_PROGRAM "Build the kerf program" ON "NOT KERF_RUN_ONLY" OFF)
option(KERF_BUILD_PYTHON "Build the Python module" OFF)
option(KERF_BUILD_JAVA "Build the native library of the jar" OFF)
cmake_dependent_option(KERF_BUILD_VIEWER "Build the page of `kerf view`, if npm is there" ON
  "NOT KERF_RUN_ONLY" OFF)
option(KERF_BUILD_TESTS "Build the C++ tests and the examples" OFF)
option(KERF_BUILD_FUZZERS "With the tests, build the fuzzer; needs Clang" OFF)
option(KERF_UNITY_BUILD "Compile each folder as one file, which is twice as fast from scratch" ON)
option(KERF_WARNINGS_AS_ERRORS "Fail on compiler warnings" OFF)

if(KERF_RUN_ONLY AND (KERF_BUILD_PYTHON OR KERF_BUILD_TESTS OR KERF_BUILD_FUZZERS))
  message(FATAL_ERROR
    "The Python module, the tests and the fuzzers need all of Kerf. Turn them or KERF_RUN_ONLY off.")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The hot loops are vectorised by hand, so -O3 would only cost build time and size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

include(GNUInstallDirs)
include(cmake/Compiling.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Exports.cmake)
include(cmake/Operators.cmake)
include(cmake/Viewer.cmake)

add_library(kerf_warnings INTERFACE)
target_compile_options(kerf_warnings INTERFACE
  -Wall -Wextra -Wnon-virtual-dtor $<$<BOOL:${KERF_WARNINGS_AS_ERRORS}>:-Werror>
  # GCC 12 warns falsely about these inside std::string, std::optional and its own intrinsics.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-uninitialized>)

add_subdirectory(src)
add_subdirectory(bindings/c)
if(SKBUILD)
  # The module and the program share the library, in the package's folder.
  install(TARGETS kerf LIBRARY DESTINATION kerf)
  if(KERF_LICENSES_FOLDER)
    install(DIRECTORY ${KERF_LICENSES_FOLDER}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/bundled)
  endif()
else()
  include(cmake/Install.cmake)
endif()
if(KERF_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()
if(KERF_BUILD_JAVA)
  add_subdirectory(bindings/java)
endif()
if(KERF_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(KERF_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/fuzz)
endif()
