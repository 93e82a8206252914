foreach(example build_and_edit custom_operator split_and_run)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE kerf::kerf kerf_warnings)
endforeach()

# It also shows that the C API's header is strict C99.
enable_language(C)
add_executable(run_model run_model.c)
target_link_libraries(run_model PRIVATE kerf::kerf)
target_compile_options(run_model PRIVATE -Wall -Wextra -Wstrict-prototypes -pedantic-errors
  $<$<BOOL:${KERF_WARNINGS_AS_ERRORS}>:-Werror>)
set_target_properties(run_model PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
