# A script that compiles SHADERS, a list with commas, by GLSLANG, and writes them to OUTPUT as C++.
cmake_minimum_required(VERSION 3.24)
string(REPLACE "," ";" shaders "${SHADERS}")
cmake_path(GET OUTPUT PARENT_PATH folder)

set(words 0)
foreach(shader IN LISTS shaders)
  set(module "${folder}/${shader}.spv")
  execute_process(
    COMMAND "${GLSLANG}" --quiet -V -g0 --target-env vulkan1.1 -o "${module}"
      "${CMAKE_CURRENT_LIST_DIR}/shaders/${shader}.comp"
    COMMAND_ERROR_IS_FATAL ANY)
  file(SIZE "${module}" bytes)
  math(EXPR words "${words} + ${bytes} / 4")
  list(APPEND ends ${words})
  list(APPEND modules "${module}")
endforeach()

execute_process(COMMAND "${CMAKE_COMMAND}" -E cat ${modules} OUTPUT_FILE "${folder}/all"
  COMMAND_ERROR_IS_FATAL ANY)
file(ARCHIVE_CREATE OUTPUT "${folder}/all.gz" PATHS "${folder}/all"
  FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
file(READ "${folder}/all.gz" packed HEX)
# The header's time would make each build differ.
string(SUBSTRING "${packed}" 0 8 start)
string(SUBSTRING "${packed}" 16 -1 rest)
string(REGEX REPLACE "(..)" "\\\\x\\1" literal "${start}00000000${rest}")
file(SIZE "${folder}/all.gz" bytes)
list(JOIN ends ", " ends)
file(WRITE "${OUTPUT}" "constexpr std::array kShaderEnds = {${ends}};\n"
  "constexpr std::string_view kPackedShaders(\"${literal}\", ${bytes});\n")
