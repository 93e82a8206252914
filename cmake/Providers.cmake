# The optional providers. Each has a folder in src/providers, whose provider.cmake looks for what it
# needs, and then calls kerf_add_provider() or kerf_leave_provider_out().
set(KERF_OPTIONAL_PROVIDERS vulkan xnnpack onnxruntime)

if(KERF_OPERATORS OR KERF_OPTIMIZE_FOR_SIZE)
  set(default OFF)
else()
  set(default AUTO)
endif()
foreach(provider IN LISTS KERF_OPTIONAL_PROVIDERS)
  string(TOUPPER ${provider} name)
  set(KERF_WITH_${name} ${default} CACHE STRING
    "Build the ${provider} provider: ON, OFF, or AUTO for where its dependencies are found")
endforeach()

# Compiles the C++ files of the provider's folder into the library, and lists it in the catalog.
function(kerf_add_provider provider)
  string(TOUPPER ${provider} name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/providers/${provider}/*.cc")
  target_sources(kerf_providers PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${provider})
  set_property(SOURCE providers/catalog.cc APPEND PROPERTY COMPILE_DEFINITIONS KERF_HAS_${name})
endfunction()

# `remedy` completes "it needs".
function(kerf_leave_provider_out provider remedy)
  string(TOUPPER ${provider} name)
  if(KERF_WITH_${name} STREQUAL "AUTO")
    message(STATUS "The ${provider} provider is left out: it needs ${remedy}")
  else()
    message(FATAL_ERROR "The ${provider} provider needs ${remedy}. Or set KERF_WITH_${name}=OFF.")
  endif()
endfunction()
