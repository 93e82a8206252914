# Installs the library with its headers, and what CMake and pkg-config find it by. All paths in
# those are relative, so an installed tree can be moved.
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kerf)
install(TARGETS kerf EXPORT kerf INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kerf TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
# The headers expose no other library, so the targets are the whole configuration.
install(EXPORT kerf NAMESPACE kerf:: FILE kerf-targets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(kerf-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/kerf-config.cmake ${PROJECT_BINARY_DIR}/kerf-config-version.cmake
  DESTINATION ${config_folder})

file(RELATIVE_PATH include_from_pkgconfig
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/kerf.pc.in kerf.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kerf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
