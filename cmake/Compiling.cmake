# The linker drops the functions that nothing calls.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:$<IF:$<PLATFORM_ID:Darwin,iOS>,-dead_strip,--gc-sections>)
# Packed relocations are a tenth of a small library, but need glibc 2.36.
if(KERF_OPTIMIZE_FOR_SIZE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  include(CheckLinkerFlag)
  check_linker_flag(CXX LINKER:--fatal-warnings,-z,pack-relative-relocs KERF_PACKS_RELOCATIONS)
  if(KERF_PACKS_RELOCATIONS)
    add_link_options(LINKER:-z,pack-relative-relocs)
  endif()
endif()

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
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE
      # It would take the files for headers, in which an unnamed namespace is a mistake.
      -Wno-subobject-linkage
      # A function that is cut into a hot and a cold part needs its unwinding tables twice.
      $<$<CONFIG:Release>:-fno-reorder-blocks-and-partition>)
  endif()
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
