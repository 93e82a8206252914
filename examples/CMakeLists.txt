foreach(example build_and_edit custom_operator split_and_run)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE kerf::kerf kerf_warnings)
endforeach()
