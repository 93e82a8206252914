# The layers, lowest first. Each includes only those before it: scripts/check_layers.py reads
# this list, and `./dev lint` enforces it.
set(KERF_LAYERS
  base tensor kernels graph format weights ops passes runtime providers pipeline integrity session
  compare transform split report api)

add_library(kerf SHARED)
add_library(kerf::kerf ALIAS kerf)
target_include_directories(kerf PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kerf PUBLIC cxx_std_20)
kerf_public_symbols(public_symbols)
kerf_export_only(kerf ${public_symbols})
# A wheel can hold no symbolic links.
if(NOT SKBUILD)
  set_target_properties(kerf PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

# Every layer's objects, for the JNI library, and for the tests, which reach behind the public API.
add_library(kerf_internals INTERFACE)

foreach(layer IN LISTS KERF_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(KERF_RUN_ONLY AND layer STREQUAL "api")
    list(FILTER sources INCLUDE REGEX "/(custom_operator|model|pipeline|result_stream|session)[.]cc$")
  endif()
  foreach(provider IN LISTS KERF_OPTIONAL_PROVIDERS)
    list(FILTER sources EXCLUDE REGEX "/src/providers/${provider}/")
  endforeach()
  if(NOT KERF_WITH_OPENSSL)
    list(FILTER sources EXCLUDE REGEX "/(cipher|digest|encrypted_model|signature)[.]cc$")
  endif()
  add_library(kerf_${layer} OBJECT ${sources})
  # Highway includes each file of kernels again for every instruction set.
  if(NOT layer STREQUAL "kernels")
    kerf_unite_folders(kerf_${layer})
  endif()
  target_include_directories(kerf_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(kerf_${layer} PUBLIC fmt::fmt PRIVATE kerf_warnings)
  target_link_libraries(kerf PRIVATE kerf_${layer})
  # Where there is a fused multiply-add, scalar code would round otherwise than it does on x86-64.
  if(NOT layer STREQUAL "kernels" AND NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(kerf_${layer} PRIVATE -ffp-contract=off)
  endif()
  target_link_libraries(kerf_internals INTERFACE kerf_${layer} $<TARGET_OBJECTS:kerf_${layer}>)
endforeach()

# What opens, plans, converts or describes a model is compiled for size, but for its loops over
# weights.
set(cold_layers pipeline integrity compare transform split report api)
if(KERF_OPTIMIZE_FOR_SIZE)
  set(cold_layers ${KERF_LAYERS})
  list(REMOVE_ITEM cold_layers tensor kernels)
elseif(KERF_UNITY_BUILD)
  list(APPEND cold_layers base graph format weights passes runtime providers session)
endif()
foreach(layer IN LISTS cold_layers)
  target_compile_options(kerf_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
if("passes" IN_LIST cold_layers AND CMAKE_BUILD_TYPE STREQUAL "Release")
  set_source_files_properties(passes/fold_batch_normalization.cc passes/fp16/range.cc
    providers/cpu/projections.cc
    PROPERTIES COMPILE_OPTIONS -O2)
endif()
set_source_files_properties(
  compare/difference.cc compare/samples.cc report/weight_statistics.cc report/diff/hash.cc
  report/diff/weight_distance.cc transform/quantize/rounding.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

target_link_libraries(kerf_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(base/text.cc PROPERTIES COMPILE_DEFINITIONS KERF_VERSION="${PROJECT_VERSION}")
target_link_libraries(kerf_kernels PUBLIC hwy::hwy)
target_compile_options(kerf_kernels PRIVATE ${KERF_KERNEL_OPTIONS})
# Later versions of Highway mean by HWY_NEON one with AES, which Clang does not compile by default.
if(hwy_VERSION AND hwy_VERSION VERSION_LESS 1.0.4)
  set(neon HWY_NEON)
else()
  set(neon HWY_NEON_WITHOUT_AES)
endif()
target_compile_definitions(kerf_kernels PUBLIC
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|${neon}|HWY_EMU128|HWY_SCALAR)")
target_link_libraries(kerf_format PUBLIC protozero::protozero ZLIB::ZLIB)
target_link_libraries(kerf_weights PRIVATE ZLIB::ZLIB)
target_link_libraries(kerf_pipeline PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(kerf_report PRIVATE nlohmann_json::nlohmann_json)
kerf_embed_viewer(report/view/page_html.cc)

foreach(provider IN LISTS KERF_OPTIONAL_PROVIDERS)
  string(TOUPPER ${provider} name)
  if(KERF_WITH_${name})
    include(providers/${provider}/provider.cmake)
  endif()
endforeach()

# Small builds. They change few objects, and leave the rest to the linker.
set_source_files_properties(format/digest.cc ops/registry.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(KERF_WITH_OPENSSL)
  target_link_libraries(kerf_format PUBLIC OpenSSL::Crypto)
  target_link_libraries(kerf_integrity PRIVATE OpenSSL::Crypto)
else()
  target_compile_definitions(kerf_integrity PRIVATE KERF_WITHOUT_OPENSSL)
endif()
if(KERF_OPTIMIZE_FOR_SIZE)
  set_source_files_properties(kernels/bfloat16_tile.cc PROPERTIES
    COMPILE_DEFINITIONS KERF_WITHOUT_BFLOAT16 COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endif()
if(KERF_RUN_ONLY)
  target_compile_definitions(kerf_api PRIVATE KERF_RUN_ONLY)
endif()
if(KERF_OPERATORS)
  kerf_select_families("${KERF_OPERATORS}" families)
  list(JOIN families "\",\"" families)
  message(STATUS "Families of operators: \"${families}\"")
  set_source_files_properties(ops/registry.cc PROPERTIES COMPILE_DEFINITIONS KERF_FAMILIES="${families}")
  target_compile_definitions(kerf_providers PRIVATE KERF_FAMILIES="${families}")
endif()
