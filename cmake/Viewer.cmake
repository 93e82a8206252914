# Builds the page in viewer/ into a string literal, `viewer_page.inc`. Without
# Node.js, or if npm cannot fetch the packages, the literal is empty and all else still builds.
set(KERF_VIEWER_FOLDER "${PROJECT_BINARY_DIR}/viewer")

# Installs what the bundle needs into the build tree, once for each state of the lock file, and sets
# `obstacle` if that cannot be done. It runs while configuring, since a failure later would be fatal.
function(kerf_install_viewer_packages source)
  find_program(KERF_NODE node)
  find_program(KERF_NPM npm)
  if(NOT KERF_NODE OR NOT KERF_NPM)
    set(obstacle "Node.js and npm are not installed" PARENT_SCOPE)
    return()
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}/package-lock.json")
  file(SHA256 "${source}/package-lock.json" hash)
  set(stamp "${KERF_VIEWER_FOLDER}/node_modules/.installed-${hash}")
  if(EXISTS "${stamp}")
    return()
  endif()
  message(STATUS "Installing the viewer's packages with npm")
  file(COPY "${source}/package.json" "${source}/package-lock.json" DESTINATION "${KERF_VIEWER_FOLDER}")
  execute_process(
    COMMAND "${KERF_NPM}" ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline
    WORKING_DIRECTORY "${KERF_VIEWER_FOLDER}" TIMEOUT 300
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  if(status EQUAL 0)
    file(TOUCH "${stamp}")
  else()
    set(obstacle "`npm ci` failed (${status}):\n${errors}" PARENT_SCOPE)
  endif()
endfunction()

# Makes the literal before `file`, which includes it, is compiled.
function(kerf_embed_viewer file)
  set(source "${PROJECT_SOURCE_DIR}/viewer")
  set(obstacle "")
  if(KERF_BUILD_VIEWER)
    kerf_install_viewer_packages("${source}")
  endif()
  if(obstacle)
    message(WARNING "Kerf is built without its viewer, so `kerf view` will not work: ${obstacle}")
  endif()

  if(KERF_BUILD_VIEWER AND NOT obstacle)
    set(folder "${KERF_VIEWER_FOLDER}/built")
    file(MAKE_DIRECTORY "${folder}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${source}/src/*")
    add_custom_command(
      OUTPUT "${folder}/viewer_page.inc"
      COMMAND "${KERF_NODE}" "${source}/build.js" "${folder}/viewer_page.inc"
      DEPENDS ${sources} "${source}/build.js" "${source}/package-lock.json"
      WORKING_DIRECTORY "${KERF_VIEWER_FOLDER}"
      COMMENT "Bundling the viewer"
      VERBATIM)
  else()
    set(folder "${KERF_VIEWER_FOLDER}/empty")
    file(CONFIGURE OUTPUT "${folder}/viewer_page.inc" CONTENT "\"\"\n")
  endif()
  set_source_files_properties("${file}" PROPERTIES
    INCLUDE_DIRECTORIES "${folder}" OBJECT_DEPENDS "${folder}/viewer_page.inc")
endfunction()
