# tests/python/test_drop_in_clients.py links this to the real ONNX Runtime, as its author would.
add_library(kerf_drop_in_client STATIC run_model.cc)
set_target_properties(kerf_drop_in_client PROPERTIES OUTPUT_NAME run_model)

# tests/python/test_drop_in.py makes its models, and runs it.
add_executable(kerf_drop_in_tests common_behaviour_test.cc own_behaviour_test.cc)
target_link_libraries(kerf_drop_in_tests PRIVATE kerf_drop_in GTest::gmock_main ${CMAKE_DL_LIBS})

add_library(kerf_vendor_library MODULE vendor_library.cc)
target_link_libraries(kerf_vendor_library PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(kerf_vendor_library PROPERTIES CXX_VISIBILITY_PRESET default)

foreach(target IN ITEMS kerf_drop_in_client kerf_drop_in_tests kerf_vendor_library)
  target_link_libraries(${target} PRIVATE kerf_onnxruntime_headers kerf_warnings)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
