# It needs Vulkan's headers and a shader compiler, and links to nothing: the loader is opened at run
# time. Android's NDK has the headers, and MoltenVK's users have them in the Vulkan SDK.
find_path(KERF_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include)
find_program(KERF_GLSLANG NAMES glslangValidator glslang HINTS ENV VULKAN_SDK PATH_SUFFIXES bin
  NO_CMAKE_FIND_ROOT_PATH)
# With this, a build folder notices when they are installed or removed.
file(GLOB installed CONFIGURE_DEPENDS /usr/include/vulkan/vulkan_core.h /usr/bin/glslangValidator)
if(NOT EXISTS "${KERF_VULKAN_HEADERS}/vulkan/vulkan_core.h" OR NOT EXISTS "${KERF_GLSLANG}")
  kerf_leave_provider_out(vulkan
    "Vulkan's headers and glslangValidator (Debian: libvulkan-dev glslang-tools)")
  return()
endif()

kerf_add_provider(vulkan)
target_include_directories(kerf_providers SYSTEM PRIVATE "${KERF_VULKAN_HEADERS}")
target_link_libraries(kerf_providers PUBLIC ZLIB::ZLIB)

# In the order of `enum class Shader`.
set(shaders convolution,matrix_product,depthwise,elementwise,lines,pooling,resample)
set(packed "${CMAKE_CURRENT_BINARY_DIR}/vulkan/vulkan_shaders.inc")
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/vulkan")
file(GLOB shader_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/shaders/*")
add_custom_command(
  OUTPUT "${packed}"
  COMMAND "${CMAKE_COMMAND}" "-DGLSLANG=${KERF_GLSLANG}" -DSHADERS=${shaders} "-DOUTPUT=${packed}"
    -P "${CMAKE_CURRENT_LIST_DIR}/pack_shaders.cmake"
  DEPENDS ${shader_sources} "${CMAKE_CURRENT_LIST_DIR}/pack_shaders.cmake"
  COMMENT "Compiling the Vulkan shaders"
  VERBATIM)
set_source_files_properties(providers/vulkan/shader_code.cc PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/vulkan" OBJECT_DEPENDS "${packed}")
