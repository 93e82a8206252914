include(Slots.cmake)
kerf_find_onnxruntime_headers()
if(obstacle)
  message(WARNING
    "Kerf is built without its drop-in for ONNX Runtime, whose headers it needs: ${obstacle}\n"
    "Install micromamba, or set KERF_ONNXRUNTIME_INCLUDE to the folder of onnxruntime_c_api.h.")
  return()
endif()
add_library(kerf_onnxruntime_headers INTERFACE)
target_include_directories(kerf_onnxruntime_headers SYSTEM INTERFACE "${headers}")
kerf_list_slots("${headers}/onnxruntime_c_api.h" "${CMAKE_CURRENT_BINARY_DIR}/slot_names.inc"
  OrtApi OrtCompileApi)
target_include_directories(kerf_onnxruntime_headers INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kerf_drop_in SHARED ${sources})
kerf_unite_folders(kerf_drop_in)
target_link_libraries(kerf_drop_in PRIVATE kerf::kerf kerf_onnxruntime_headers kerf_warnings)
target_compile_options(kerf_drop_in PRIVATE $<$<CONFIG:Release>:-Os>)
if(NOT APPLE)
  # Clients may close the library, but Kerf's threads live on.
  target_link_options(kerf_drop_in PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,nodelete)
endif()

# It has a folder of its own, so that it never shadows a real ONNX Runtime by accident. That
# lies below libkerf's in the build tree too, since a run path that is changed on installing ends in
# an empty entry, which stands for the working folder.
set_target_properties(kerf_drop_in PROPERTIES
  OUTPUT_NAME onnxruntime
  SOVERSION 1
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/src/drop-in"
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/..")
if(NOT SKBUILD)
  install(TARGETS kerf_drop_in LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kerf)
endif()
if(KERF_BUILD_TESTS)
  add_subdirectory("${PROJECT_SOURCE_DIR}/tests/clients/cpp" "${PROJECT_BINARY_DIR}/tests/clients")
endif()
