# What `cmake --install` and CPack give. The installed tree can be moved as a whole.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include("${CMAKE_CURRENT_LIST_DIR}/Library.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/Manual.cmake")

install(TARGETS tiletune tt_shared_library tt_static_library)
install(DIRECTORY include/tiletune TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/tiletune.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES LICENSE README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC PATTERN "*.in" EXCLUDE)
# Not CMAKE_INSTALL_DATADIR: the command looks for jobs in ../share/tiletune/scripts, and they name ../kernels.
foreach(folder scripts kernels examples)
  install(DIRECTORY ${folder} DESTINATION share/tiletune OPTIONAL PATTERN "*.sh" EXCLUDE PATTERN __pycache__ EXCLUDE)
endforeach()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/tiletune")
configure_package_config_file(
  cmake/tiletuneConfig.cmake.in "${generated}/tiletuneConfig.cmake"
  INSTALL_DESTINATION "${package_dir}"
  PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file("${generated}/tiletuneConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${generated}/tiletuneConfig.cmake" "${generated}/tiletuneConfigVersion.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH TT_PC_INCLUDEDIR "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM TT_STATIC_NEEDS PREPEND "-l" OUTPUT_VARIABLE TT_PC_PRIVATE)
string(JOIN " " TT_PC_PRIVATE ${TT_PC_PRIVATE} -lm -ldl -pthread)
configure_file(cmake/tiletune.pc.in "${generated}/tiletune.pc" @ONLY)
install(FILES "${generated}/tiletune.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The tiletune project" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "Finds the fastest correct configuration of a CUDA kernel, keeps best-config tables,
and exports winners for programs to launch. Tuning needs an NVIDIA driver and NVRTC,
which are loaded at run time.")
set(CPACK_PACKAGE_FILE_NAME "tiletune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
