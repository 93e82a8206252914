# A script that compiles SHADERS, a list with commas, by GLSLANG, and writes them to OUTPUT as C++.
# shader_code.cc describes the encoding, and undoes it.
cmake_minimum_required(VERSION 3.24)
string(REPLACE "," ";" shaders "${SHADERS}")
cmake_path(GET OUTPUT PARENT_PATH folder)

# Appends the encoding of a module to a file.
function(encode_module module file)
  file(READ "${module}" digits HEX)
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1;" words "${digits}")
  set(recent 0 0 0)
  foreach(word ${words})
    math(EXPR word "${word}")
    math(EXPR number "${word} + 97")
    if(word GREATER_EQUAL 20 AND word LESS 65536)
      foreach(slot 0 1 2)
        set(replaced ${slot})
        list(GET recent ${slot} other)
        math(EXPR step "${word} - ${other} + 16")
        if(step GREATER_EQUAL 0 AND step LESS 32)
          math(EXPR number "1 + 32 * ${slot} + ${step}")
          break()
        endif()
      endforeach()
      list(REMOVE_AT recent ${replaced})
      list(PREPEND recent ${word})
    endif()
    while(number GREATER 127)
      math(EXPR low "${number} % 128 + 128")
      math(EXPR number "${number} / 128")
      string(APPEND codes "${low};")
    endwhile()
    string(APPEND codes "${number};")
  endforeach()
  string(ASCII ${codes} bytes)
  file(APPEND "${file}" "${bytes}")
endfunction()

set(encoded "${folder}/encoded")
file(REMOVE "${encoded}")
set(bounds 0)
foreach(shader IN LISTS shaders)
  execute_process(
    COMMAND "${GLSLANG}" --quiet -V -g0 --target-env vulkan1.1 -o "${folder}/${shader}.spv"
      "${CMAKE_CURRENT_LIST_DIR}/shaders/${shader}.comp"
    COMMAND_ERROR_IS_FATAL ANY)
  encode_module("${folder}/${shader}.spv" "${encoded}")
  file(SIZE "${encoded}" size)
  string(APPEND bounds ", ${size}")
endforeach()

file(ARCHIVE_CREATE OUTPUT "${encoded}.gz" PATHS "${encoded}"
  FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
file(SIZE "${encoded}.gz" size)
file(READ "${encoded}.gz" packed HEX)
# The time in the header would make each build differ.
string(SUBSTRING "${packed}" 0 8 start)
string(SUBSTRING "${packed}" 16 -1 rest)
string(REGEX REPLACE "(..)" "\\\\x\\1" literal "${start}00000000${rest}")
file(WRITE "${OUTPUT}" "constexpr std::array kShaderBounds = {${bounds}};\n"
  "constexpr std::string_view kPackedShaders(\"${literal}\", ${size});\n")
