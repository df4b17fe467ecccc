# Installs the library, its public headers, the command, and the files by which CMake and pkg-config
# find them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(wick_command PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")
install(TARGETS wick_command)
install(TARGETS wick EXPORT wickTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# The C interface has only grown, so programs that were linked against it at 0 still run.
file(CREATE_LINK libwick.so.1 ${PROJECT_BINARY_DIR}/libwick.so.0 SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libwick.so.0 DESTINATION ${CMAKE_INSTALL_LIBDIR})
wick_install_licences(${CMAKE_INSTALL_DOCDIR}/licences)

install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wick)
set(version_file ${PROJECT_BINARY_DIR}/wickConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(EXPORT wickTargets NAMESPACE wick:: DESTINATION ${package_folder})
install(FILES cmake/wickConfig.cmake ${version_file} DESTINATION ${package_folder})

# Its paths are relative to itself, so that the tree can be moved.
file(RELATIVE_PATH include_folder ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/wick.pc.in wick.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/wick.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
