# What find_package(kerf) reads. It gives the target kerf::kerf.
include("${CMAKE_CURRENT_LIST_DIR}/kerf-targets.cmake")
