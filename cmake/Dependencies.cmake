# Takes each library from the system, or else downloads a pinned release. If both fail for any,
# one message gives the install line for all that are missing.
set(KERF_MISSING_PACKAGES "")

# Unpacks a release into the build tree, and sets `${name}_SOURCE` to it. Adds the Debian
# package to the missing ones if the download fails.
function(kerf_download name debian_package url)
  set(folder "${PROJECT_BINARY_DIR}/downloads/${name}")
  if(NOT EXISTS "${folder}")
    message(STATUS "${name} is not installed; downloading ${url}")
    file(DOWNLOAD "${url}" "${folder}.tar.gz" STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 20)
    list(GET status 0 code)
    if(NOT code EQUAL 0)
      set(KERF_MISSING_PACKAGES ${KERF_MISSING_PACKAGES} ${debian_package} PARENT_SCOPE)
      return()
    endif()
    file(ARCHIVE_EXTRACT INPUT "${folder}.tar.gz" DESTINATION "${folder}")
  endif()
  file(GLOB source "${folder}/*")
  set(${name}_SOURCE "${source}" PARENT_SCOPE)
endfunction()

# Makes `target` available: from the CMake package `name`, or else by building a download.
macro(kerf_require name target debian_package url)
  find_package(${name} CONFIG QUIET)
  if(NOT TARGET ${target})
    kerf_download(${name} ${debian_package} ${url})
    if(${name}_SOURCE)
      add_subdirectory("${${name}_SOURCE}" "downloads/${name}-build" EXCLUDE_FROM_ALL)
    endif()
  endif()
endmacro()

# Defines `target` for a library that is all headers, of which `header` is one.
macro(kerf_require_headers name target header debian_package url)
  find_path(KERF_${name}_INCLUDE ${header})
  if(NOT KERF_${name}_INCLUDE)
    kerf_download(${name} ${debian_package} ${url})
    set(KERF_${name}_INCLUDE "${${name}_SOURCE}/include")
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${KERF_${name}_INCLUDE}")
endmacro()

find_package(Threads REQUIRED)

set(HWY_ENABLE_CONTRIB OFF)
set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_INSTALL OFF)
set(HWY_ENABLE_TESTS OFF)
kerf_require(hwy hwy::hwy libhwy-dev https://github.com/google/highway/archive/refs/tags/1.2.0.tar.gz)
if(TARGET hwy AND NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

kerf_require(fmt fmt::fmt libfmt-dev https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz)
kerf_require_headers(protozero protozero::protozero protozero/pbf_reader.hpp libprotozero-dev
  https://github.com/mapbox/protozero/archive/refs/tags/v1.7.1.tar.gz)
kerf_require_headers(json nlohmann_json::nlohmann_json nlohmann/json.hpp nlohmann-json3-dev
  https://github.com/nlohmann/json/archive/refs/tags/v3.11.2.tar.gz)
if(KERF_BUILD_PROGRAM)
  kerf_require_headers(CLI11 CLI11::CLI11 CLI/CLI.hpp libcli11-dev
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz)
endif()
if(KERF_BUILD_TESTS)
  kerf_require(GTest GTest::gmock_main "libgtest-dev;libgmock-dev"
    https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz)
endif()

# These two get their security updates from the system, so they are never downloaded.
if(KERF_WITH_OPENSSL)
  find_package(OpenSSL QUIET COMPONENTS Crypto)
  if(NOT OpenSSL_FOUND)
    list(APPEND KERF_MISSING_PACKAGES libssl-dev)
  endif()
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  list(APPEND KERF_MISSING_PACKAGES zlib1g-dev)
endif()

if(KERF_MISSING_PACKAGES)
  list(JOIN KERF_MISSING_PACKAGES " " packages)
  message(FATAL_ERROR
    "Some libraries are not installed and could not be downloaded. On Debian or Ubuntu, run\n"
    "  sudo apt-get install ${packages}\n"
    "Elsewhere, install the packages that match these.")
endif()
