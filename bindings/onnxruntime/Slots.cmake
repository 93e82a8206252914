# Writes a macro KERF_FOR_EACH_SLOT_OF_<table>(X) for each of the tables that follow `output`. The
# code that uses one asserts that it has as many names as the table has slots.
function(kerf_list_slots header output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" text)
  set(name "[A-Za-z0-9_]+")
  set(macros "")
  foreach(table IN LISTS ARGN)
    string(FIND "${text}" "\nstruct ${table} {" start)
    string(SUBSTRING "${text}" ${start} -1 body)
    string(FIND "${body}" "\n};" end)
    string(SUBSTRING "${body}" 0 ${end} body)
    string(REPLACE "ORT_CLASS_RELEASE(" "ORT_API2_STATUS(Release" body "${body}")
    # A slot is declared in one of three ways. Each match ends with its name.
    string(REGEX MATCHALL
      "\n  (ORT_API2_STATUS\\(|ORT_API_T\\([^,]+,|[A-Za-z][^(;\n]*\\(ORT_API_CALL\\*)[ \n]*${name}"
      declarations "${body}")
    string(APPEND macros "#define KERF_FOR_EACH_SLOT_OF_${table}(X)")
    foreach(declaration IN LISTS declarations)
      string(REGEX MATCH "${name}$" slot "${declaration}")
      string(APPEND macros " X(${slot})")
    endforeach()
    string(APPEND macros "\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" CONTENT "${macros}")
endfunction()
