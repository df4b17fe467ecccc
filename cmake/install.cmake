# Installs the library, its headers, the command, and the package for find_package(wick).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
set(version_file ${PROJECT_BINARY_DIR}/wickConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(wick_command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")

install(TARGETS wick_command)
install(TARGETS wick EXPORT wickTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/wick TYPE INCLUDE
  FILES_MATCHING PATTERN "*.h" PATTERN backends EXCLUDE PATTERN compiler EXCLUDE)
install(EXPORT wickTargets NAMESPACE wick:: DESTINATION ${package_folder})
install(FILES cmake/wickConfig.cmake ${version_file} DESTINATION ${package_folder})
