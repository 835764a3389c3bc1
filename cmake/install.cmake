# The headers and a CMake package, none of which depends on the processor. For the programs, see
# command.cmake.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/greyfit)
install(DIRECTORY include/greyfit TYPE INCLUDE FILES_MATCHING PATTERN *.hpp)
install(TARGETS greyfit EXPORT greyfit-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT greyfit-targets NAMESPACE greyfit:: DESTINATION ${package_folder})
write_basic_package_version_file(greyfit-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/greyfit-config.cmake cmake/compiled.cmake cmake/find-boost.cmake
              ${PROJECT_BINARY_DIR}/greyfit-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/greyfit)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME greyfit-${PROJECT_VERSION})
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build" "/__pycache__/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
