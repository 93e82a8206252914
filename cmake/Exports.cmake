# What the run-only library keeps of the C++ API. The linker drops the code of all else.
set(KERF_RUN_ONLY_API
  Error Model Pipeline ResultStream Session StopScope Tensor
  available_providers bit_width describe element_type_named format_shape onnx_name parse_shape
  parse_size printable read_key register_operator supported_operators to_string version)

# Makes a shared library export only the symbols that match the patterns. Hidden visibility is not
# enough, since the standard library's templates override it.
function(kerf_export_only target)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/${target}.exports")
  if(APPLE)
    list(JOIN ARGN "\n_" lines)
    file(CONFIGURE OUTPUT "${file}" CONTENT "_${lines}\n")
    target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${file}")
  else()
    list(JOIN ARGN ";\n    " lines)
    file(CONFIGURE OUTPUT "${file}" CONTENT "{\n  global:\n    ${lines};\n  local: *;\n};\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${file}")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${file}")
endfunction()

# Sets `result` to the patterns of the public API. They are mangled, since `kerf::*` would also
# match a standard template that returns one of Kerf's types.
function(kerf_public_symbols result)
  set(names "*")
  if(KERF_RUN_ONLY)
    set(names "")
    foreach(name IN LISTS KERF_RUN_ONLY_API)
      string(LENGTH ${name} length)
      list(APPEND names "${length}${name}*")
    endforeach()
  endif()
  set(patterns "kerf_*")
  # Functions, const functions, and a class's type, type name and virtual table.
  foreach(kind IN ITEMS N NK TIN TSN TVN)
    list(TRANSFORM names PREPEND "_Z${kind}4kerf" OUTPUT_VARIABLE mangled)
    list(APPEND patterns ${mangled})
  endforeach()
  set(${result} "${patterns}" PARENT_SCOPE)
endfunction()
