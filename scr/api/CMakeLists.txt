# libscr and libscrf, under the names, sonames and CMake package of SCR 3.1.

ckpt_glob(sources)
list(FILTER sources EXCLUDE REGEX "/fortran\\.c$")
add_library(ckpt_scr_api STATIC ${sources})
target_link_libraries(ckpt_scr_api PUBLIC ckpt_scr_metadata ckpt_mpi)
ckpt_define_strings(ckpt_scr_api PRIVATE
  CKPT_SCR_SYSTEM_FILE="${CMAKE_INSTALL_FULL_SYSCONFDIR}/scr.conf")
add_library(ckpt_scr_fortran OBJECT fortran.c)
target_link_libraries(ckpt_scr_fortran PRIVATE ckpt_scr_api)

# Each library is one object that holds its own copy of ckpt, with only SCR's calls global. So a
# program may link libckpt as well, even statically. A compiler wrapper would add its MPI to it.
set(archives ckpt_scr_api ckpt_scr_metadata ckpt_mpi ckpt_core)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)
set(bindings_of_scrf $<TARGET_OBJECTS:ckpt_scr_fortran>)

foreach(name IN ITEMS scr scrf)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r -o ${object} --undefined=SCR_Init
      ${bindings_of_${name}} --start-group ${archive_files} --end-group
    COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=SCR_* --keep-global-symbol=scr_*_
      ${object}
    DEPENDS ${archives} ckpt_scr_fortran ${bindings_of_${name}}
    VERBATIM COMMAND_EXPAND_LISTS)
  add_library(${name} SHARED ${object})
  add_library(${name}-static STATIC ${object})
  add_dependencies(${name}-static ${name}) # or both would make the object at once
  foreach(library IN ITEMS ${name} ${name}-static)
    add_library(scr::${library} ALIAS ${library})
    target_link_libraries(${library}
      PUBLIC MPI::MPI_C PRIVATE Threads::Threads ${CKPT_LIBRARY_FILES})
    target_include_directories(${library} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  endforeach()
endforeach()

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/scr/cmake)
configure_package_config_file(scrConfig.cmake.in scrConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_LIBDIR NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(scrConfigVersion.cmake
  VERSION 3.1.0 COMPATIBILITY SameMajorVersion)
configure_file(InstallGuard.cmake.in InstallGuard.cmake @ONLY)

install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/InstallGuard.cmake)
install(TARGETS scr scrf EXPORT scrTargets)
if(CKPT_INSTALL_STATIC)
  install(TARGETS scr-static scrf-static EXPORT scrTargets)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/include/scr.h ${PROJECT_SOURCE_DIR}/include/scrf.h TYPE INCLUDE)
install(EXPORT scrTargets NAMESPACE scr:: DESTINATION ${package_dir})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/scrConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/scrConfigVersion.cmake DESTINATION ${package_dir})
