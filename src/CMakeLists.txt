# The layers, lowest first. Each includes only those before it: scripts/check_layers.py reads
# this list, and `./dev lint` enforces it.
set(KERF_LAYERS
  base tensor kernels graph format weights ops passes runtime providers pipeline integrity session
  compare transform split report api)

add_library(kerf SHARED)
add_library(kerf::kerf ALIAS kerf)
target_include_directories(kerf PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(kerf PUBLIC cxx_std_20)

# Every layer's objects, for wheels, and for the tests, which reach behind the public API.
add_library(kerf_internals INTERFACE)

foreach(layer IN LISTS KERF_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  add_library(kerf_${layer} OBJECT ${sources})
  kerf_unite_folders(kerf_${layer})
  target_include_directories(kerf_${layer} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(kerf_${layer} PUBLIC fmt::fmt PRIVATE kerf_warnings)
  target_link_libraries(kerf PRIVATE kerf_${layer})
  target_link_libraries(kerf_internals INTERFACE kerf_${layer} $<TARGET_OBJECTS:kerf_${layer}>)
endforeach()

# What opens, converts or describes a model is compiled for size, but for its loops over weights.
foreach(layer IN ITEMS pipeline integrity compare transform split report api)
  target_compile_options(kerf_${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
set_source_files_properties(
  compare/difference.cc compare/samples.cc report/weight_statistics.cc report/diff/hash.cc
  report/diff/weight_distance.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
# Highway includes each of these files again for every instruction set.
set_target_properties(kerf_kernels PROPERTIES UNITY_BUILD OFF)

target_link_libraries(kerf_base PUBLIC Threads::Threads)
set_source_files_properties(base/text.cc PROPERTIES COMPILE_DEFINITIONS KERF_VERSION="${PROJECT_VERSION}")
target_link_libraries(kerf_kernels PUBLIC hwy::hwy)
target_compile_definitions(kerf_kernels PUBLIC
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR)")
target_link_libraries(kerf_format PUBLIC protozero::protozero OpenSSL::Crypto ZLIB::ZLIB)
target_link_libraries(kerf_weights PRIVATE ZLIB::ZLIB)
target_link_libraries(kerf_pipeline PRIVATE nlohmann_json::nlohmann_json)
target_link_libraries(kerf_integrity PRIVATE OpenSSL::Crypto)
target_link_libraries(kerf_report PRIVATE nlohmann_json::nlohmann_json)
kerf_embed_viewer(report/view/page_html.cc)

if(NOT SKBUILD)
  install(TARGETS kerf)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kerf TYPE INCLUDE)
endif()
