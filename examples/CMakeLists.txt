add_executable(split_and_run split_and_run.cc)
target_link_libraries(split_and_run PRIVATE kerf::kerf kerf_warnings)
