# The jar's native library. It has all of Kerf inside, so that it is one file.
add_library(kerf_jni MODULE jni/marshal.cc jni/natives.cc jni/tools.cc)
target_include_directories(kerf_jni PRIVATE ${PROJECT_SOURCE_DIR}/bindings)
target_link_libraries(kerf_jni PRIVATE kerf_internals kerf_warnings)
target_compile_options(kerf_jni PRIVATE $<$<CONFIG:Release>:-Os>)
target_compile_definitions(kerf_jni PRIVATE $<$<BOOL:${KERF_RUN_ONLY}>:KERF_RUN_ONLY>)

# Only jni.h is needed, which the NDK has among its own headers. A JDK's serves every processor of
# its system, so a cross build takes the host's.
if(NOT ANDROID)
  find_program(KERF_JAVAC javac HINTS ENV JAVA_HOME PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
  file(REAL_PATH "${KERF_JAVAC}" javac)
  cmake_path(GET javac PARENT_PATH programs)
  find_path(KERF_JNI_INCLUDE jni.h HINTS "${programs}/../include" NO_CMAKE_FIND_ROOT_PATH)
  if(NOT KERF_JNI_INCLUDE)
    message(FATAL_ERROR "KERF_BUILD_JAVA needs a JDK. Set JAVA_HOME, or on Debian or Ubuntu run\n"
      "  sudo apt-get install default-jdk-headless")
  endif()
  target_include_directories(kerf_jni SYSTEM PRIVATE
    ${KERF_JNI_INCLUDE} ${KERF_JNI_INCLUDE}/$<IF:$<BOOL:${APPLE}>,darwin,linux>)
endif()

kerf_export_only(kerf_jni JNI_OnLoad)
if(APPLE)
  set_target_properties(kerf_jni PROPERTIES SUFFIX .dylib)
else()
  # The pool's threads outlive a class loader, so their code must never be unloaded.
  target_link_options(kerf_jni PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
endif()
