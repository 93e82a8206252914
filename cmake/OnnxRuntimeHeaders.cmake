# Finds or fetches ONNX Runtime's headers, for the drop-in and for the onnxruntime provider.
set(KERF_ONNXRUNTIME_INCLUDE "" CACHE PATH
  "The folder of onnxruntime_c_api.h, from ONNX Runtime 1.24 or newer. If empty, it is fetched.")

set(KERF_ONNXRUNTIME_PACKAGE onnxruntime-cpp=1.24.2=hc421db2_0_cpu)
set(KERF_ONNXRUNTIME_HEADERS
  onnxruntime_c_api.h onnxruntime_cxx_api.h onnxruntime_cxx_inline.h onnxruntime_ep_c_api.h
  onnxruntime_float16.h)
# Of those files' own digests, one after the other.
set(KERF_ONNXRUNTIME_SHA256 bebac08731d2e71fa6193ac0b2c21b1e59852c46103d7afb5b573d2721c93270)

# Sets `are_pinned` to whether `folder` has the pinned headers.
function(kerf_check_onnxruntime_headers folder)
  set(digests "")
  foreach(header IN LISTS KERF_ONNXRUNTIME_HEADERS)
    if(EXISTS "${folder}/${header}")
      file(SHA256 "${folder}/${header}" digest)
      string(APPEND digests ${digest})
    endif()
  endforeach()
  string(SHA256 digest "${digests}")
  string(COMPARE EQUAL ${digest} ${KERF_ONNXRUNTIME_SHA256} same)
  set(are_pinned ${same} PARENT_SCOPE)
endfunction()

# Puts the headers of conda-forge's package into `folder`, or sets `obstacle`. They are the same for
# every platform, so one package serves all.
function(kerf_fetch_onnxruntime_headers folder)
  kerf_check_onnxruntime_headers("${folder}")
  if(are_pinned)
    return()
  endif()
  find_program(KERF_CONDA NAMES micromamba mamba conda)
  if(NOT KERF_CONDA)
    set(obstacle "none of micromamba, mamba and conda is installed" PARENT_SCOPE)
    return()
  endif()
  # A build that has not asked for what needs them does not wait long for a network.
  set(seconds 20)
  if(KERF_BUILD_DROP_IN OR NOT KERF_WITH_ONNXRUNTIME STREQUAL "AUTO")
    set(seconds 600)
  endif()
  message(STATUS "Fetching ONNX Runtime's headers from ${KERF_ONNXRUNTIME_PACKAGE}")
  set(prefix "${folder}-package")
  file(REMOVE_RECURSE "${folder}" "${prefix}")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env CONDA_SUBDIR=linux-64
      "${KERF_CONDA}" create --quiet --yes --prefix "${prefix}" --no-deps
      --override-channels --channel conda-forge ${KERF_ONNXRUNTIME_PACKAGE}
    TIMEOUT ${seconds} RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  if(NOT status EQUAL 0)
    set(obstacle "`${KERF_CONDA} create` failed (${status}):\n${errors}" PARENT_SCOPE)
    return()
  endif()
  list(TRANSFORM KERF_ONNXRUNTIME_HEADERS PREPEND "${prefix}/include/onnxruntime/core/session/"
    OUTPUT_VARIABLE headers)
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "${CMAKE_COMMAND}" -E copy ${headers} "${folder}")
  execute_process(COMMAND "${KERF_CONDA}" env remove --quiet --yes --prefix "${prefix}"
    TIMEOUT 600 OUTPUT_QUIET ERROR_QUIET)
  kerf_check_onnxruntime_headers("${folder}")
  if(NOT are_pinned)
    set(obstacle "the headers in ${KERF_ONNXRUNTIME_PACKAGE} have the wrong digest" PARENT_SCOPE)
  endif()
endfunction()

# Sets `headers` to the folder of the headers, or else sets `obstacle`.
function(kerf_find_onnxruntime_headers)
  get_property(obstacle GLOBAL PROPERTY KERF_ONNXRUNTIME_OBSTACLE)
  set(folder "${KERF_ONNXRUNTIME_INCLUDE}")
  if(folder)
    if(EXISTS "${folder}/onnxruntime_c_api.h")
      file(STRINGS "${folder}/onnxruntime_c_api.h" line REGEX "^#define ORT_API_VERSION ")
    endif()
    if(NOT line MATCHES " ([0-9]+)" OR CMAKE_MATCH_1 LESS 24)
      set(obstacle "${folder} has no onnxruntime_c_api.h of version 1.24 or newer")
    endif()
  elseif(NOT obstacle)
    set(folder "${PROJECT_BINARY_DIR}/downloads/onnxruntime")
    kerf_fetch_onnxruntime_headers("${folder}")
  endif()
  set_property(GLOBAL PROPERTY KERF_ONNXRUNTIME_OBSTACLE "${obstacle}")
  set(headers "${folder}" PARENT_SCOPE)
  set(obstacle "${obstacle}" PARENT_SCOPE)
endfunction()
