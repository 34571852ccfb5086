# The package is Python over libckpt_serial, which it loads from its own directory.

if(NOT SKBUILD)
  # python/ in the build tree can be put on PYTHONPATH.
  set(package ${PROJECT_BINARY_DIR}/python/ckpt)
  file(REMOVE_RECURSE ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS ckpt/*.py)
  foreach(file IN LISTS modules ITEMS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libckpt_serial.so)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
  return()
endif()

# A wheel cannot hold links, so the library gets no version in its name.
set_property(TARGET ckpt_serial PROPERTY VERSION)
set_property(TARGET ckpt_serial PROPERTY SOVERSION)
install(TARGETS ckpt_serial LIBRARY DESTINATION ckpt COMPONENT python)

# A wheel carries the libraries that ckpt links, so that it needs only the C library. Under a package
# manager that has its own, copies would miss their updates.
option(CKPT_BUNDLE_LIBRARIES "Copy the libraries that ckpt links into the Python package" ON)
if(NOT CKPT_BUNDLE_LIBRARIES)
  return()
endif()
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:ckpt_serial> RESOLVED_DEPENDENCIES_VAR found
    PRE_EXCLUDE_REGEXES "^ld" "^lib(c|m|dl|rt|pthread)[.]")
  foreach(library IN LISTS found)
    get_filename_component(soname ${library} NAME)
    file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/ckpt/${soname})
  endforeach()
]] COMPONENT python)
