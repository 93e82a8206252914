# What the engine's rewrites may add to any model. Every build has their families.
set(KERF_CORE_OPERATORS Add Cast Concat HardSwish Identity Shape Slice Transpose)

# Sets `result` to the families of src/ops/families.inc that a build needs for the operators which
# `file` lists, and for all that those may turn into.
function(kerf_select_families file result)
  set(table "${PROJECT_SOURCE_DIR}/src/ops/families.inc")
  if(NOT EXISTS "${file}")
    message(FATAL_ERROR
      "KERF_OPERATORS names ${file}, which does not exist. scripts/list_operators.py writes one.")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}" "${table}")

  file(READ "${table}" text)
  string(REGEX MATCHALL "\nFAMILY\\([^)]*\\)" entries "${text}")
  foreach(entry IN LISTS entries)
    string(REGEX MATCH "\\(([^,]*),([^,]*),([^)]*)" fields "${entry}")
    set(family "${CMAKE_MATCH_1}")
    set(parts "${CMAKE_MATCH_3}")
    string(REGEX MATCHALL "[A-Za-z0-9.]+" operators "${CMAKE_MATCH_2}")
    string(REGEX MATCHALL "[A-Za-z0-9.]+" parts_of_${family} "${parts}")
    foreach(operator IN LISTS operators)
      set(family_of_${operator} ${family})
    endforeach()
  endforeach()

  file(STRINGS "${file}" wanted REGEX "^ *[^# ]")
  list(TRANSFORM wanted STRIP)
  list(APPEND wanted ${KERF_CORE_OPERATORS})
  set(families "")
  while(NOT wanted STREQUAL "")
    list(POP_FRONT wanted operator)
    if(NOT DEFINED "family_of_${operator}")
      message(FATAL_ERROR
        "${file} lists '${operator}', which Kerf does not have. Correct the name, or remove the "
        "line if your program registers that operator.")
    endif()
    set(family "${family_of_${operator}}")
    if(NOT family IN_LIST families)
      list(APPEND families ${family})
      list(APPEND wanted ${parts_of_${family}})
    endif()
  endwhile()
  list(SORT families)
  set(${result} "${families}" PARENT_SCOPE)
endfunction()
