# Only the headers are needed: the library is opened at run time. api.cc asks the same of it.
find_path(KERF_XNNPACK_INCLUDE xnnpack.h)
find_path(KERF_PTHREADPOOL_INCLUDE pthreadpool.h)
# With this, a build folder notices when they are installed or removed.
file(GLOB headers CONFIGURE_DEPENDS
  /usr/include/xnnpack.h /usr/include/pthreadpool.h /usr/local/include/xnnpack.h)

set(header "${KERF_XNNPACK_INCLUDE}/xnnpack.h")
if(NOT EXISTS "${header}" OR NOT EXISTS "${KERF_PTHREADPOOL_INCLUDE}/pthreadpool.h")
  kerf_leave_provider_out(xnnpack
    "xnnpack.h and pthreadpool.h; on Debian, install libxnnpack-dev and libpthreadpool-dev")
  return()
endif()
file(READ "${header}" text)
if(NOT text MATCHES "xnn_define_convert\\(" OR text MATCHES "xnn_create_runtime_v3\\(")
  kerf_leave_provider_out(xnnpack
    "the XNNPACK of February 2022, as in Debian 12, but ${header} has another API")
  return()
endif()
kerf_add_provider(xnnpack)
target_include_directories(kerf_providers SYSTEM PRIVATE
  "${KERF_XNNPACK_INCLUDE}" "${KERF_PTHREADPOOL_INCLUDE}")
