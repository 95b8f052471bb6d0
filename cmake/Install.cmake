# Installs the headers and a relocatable package for find_package(bayeslin) and pkg-config.
include(CMakePackageConfigHelpers)

set(BAYESLIN_PACKAGE_DIR "${CMAKE_INSTALL_DATADIR}/cmake/bayeslin" CACHE STRING "Where the CMake package goes")
write_basic_package_version_file(bayeslinConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/bayeslin TYPE INCLUDE)
install(TARGETS bayeslin EXPORT bayeslinTargets)
install(EXPORT bayeslinTargets NAMESPACE bayeslin:: DESTINATION "${BAYESLIN_PACKAGE_DIR}")
install(FILES cmake/bayeslinConfig.cmake cmake/Compiled.cmake "${PROJECT_BINARY_DIR}/bayeslinConfigVersion.cmake"
        DESTINATION "${BAYESLIN_PACKAGE_DIR}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/bayeslin")

file(RELATIVE_PATH include_from_pc "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/bayeslin.pc.in bayeslin.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/bayeslin.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
