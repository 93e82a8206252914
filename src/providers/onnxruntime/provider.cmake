# Only the headers are needed: the library is opened at run time.
kerf_find_onnxruntime_headers()
if(obstacle)
  kerf_leave_provider_out(onnxruntime
    "ONNX Runtime's headers, but ${obstacle}; install micromamba, or set KERF_ONNXRUNTIME_INCLUDE")
  return()
endif()
kerf_add_provider(onnxruntime)
target_include_directories(kerf_providers SYSTEM PRIVATE "${headers}")
