# The installed libraries, the files by which other builds find them, and the Debian package.
# Nothing installed names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ckpt)
install(TARGETS ckpt_serial EXPORT ckptSerialTargets)
install(FILES include/ckpt.h include/ckpt_tools.h TYPE INCLUDE)
install(EXPORT ckptSerialTargets NAMESPACE ckpt:: DESTINATION ${package_dir})

configure_package_config_file(cmake/ckptConfig.cmake.in package/ckptConfig.cmake
  INSTALL_DESTINATION ${package_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/ckptConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/MPIFamily.cmake ${PROJECT_BINARY_DIR}/package/ckptConfig.cmake
  ${PROJECT_BINARY_DIR}/package/ckptConfigVersion.cmake DESTINATION ${package_dir})

function(ckpt_install_pkg_config name)
  file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
  cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
  # Only the static library needs these, but pkg-config fails even a shared link if one is missing.
  if(CKPT_INSTALL_STATIC)
    list(JOIN CKPT_PKG_CONFIG_MODULES " " pc_modules)
  endif()
  configure_file(cmake/${name}.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
ckpt_install_pkg_config(ckpt-serial)

if(CKPT_HAVE_MPI)
  install(TARGETS ckpt EXPORT ckptTargets)
  if(CKPT_INSTALL_STATIC)
    install(TARGETS ckpt_static EXPORT ckptTargets)
  endif()
  install(EXPORT ckptTargets NAMESPACE ckpt:: DESTINATION ${package_dir})
  ckpt_install_pkg_config(ckpt)
endif()

if(TARGET ckpt_fortran)
  install(TARGETS ckpt_fortran EXPORT ckptFortranTargets)
  # A folder of its own, since pkg-config drops -I/usr/include and gfortran does not look there.
  install(DIRECTORY $<TARGET_PROPERTY:ckpt_fortran,Fortran_MODULE_DIRECTORY>/
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ckpt)
  install(EXPORT ckptFortranTargets NAMESPACE ckpt:: DESTINATION ${package_dir})
  ckpt_install_pkg_config(ckpt-fortran)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY docs examples spec TYPE DOC PATTERN man EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "ckpt developers" CACHE STRING "Maintainer field of the Debian package")
set(audience "use without MPI")
if(CKPT_HAVE_MPI)
  set(audience ${CKPT_MPI_FAMILY})
endif()
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers and the ckpt-* tools, for ${audience}.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# ckpt.h includes mpi.h, and the static library needs the others to link.
list(TRANSFORM CKPT_PKG_CONFIG_MODULES REPLACE "^zlib$" zlib1g OUTPUT_VARIABLE debian_packages)
if(CKPT_HAVE_MPI AND NOT CKPT_MPI_FAMILY STREQUAL other)
  list(APPEND debian_packages lib${CKPT_MPI_FAMILY})
endif()
list(TRANSFORM debian_packages APPEND -dev)
list(JOIN debian_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
include(CPack)
