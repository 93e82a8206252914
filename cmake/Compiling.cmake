# The linker drops the functions that nothing calls.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:$<IF:$<PLATFORM_ID:Darwin,iOS>,-dead_strip,--gc-sections>)

# Stands for a binary's own folder in its INSTALL_RPATH.
if(APPLE)
  set(KERF_ORIGIN @loader_path)
else()
  set(KERF_ORIGIN $ORIGIN)
endif()

# With KERF_UNITY_BUILD, compiles the target's files of each folder as one, so that templates are
# instantiated once. Names that are local to a file must therefore differ within its folder.
function(kerf_unite_folders target)
  if(NOT KERF_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
