# One-line ways to add the project's usual kinds of target. Programs land in bin/ of the build tree.

# ckpt_glob(VARIABLE): the current directory's C files.
function(ckpt_glob variable)
  file(GLOB files CONFIGURE_DEPENDS *.c *.h)
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Adds each subdirectory that has a CMakeLists.txt.
function(ckpt_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()

# Versions a shared library by the project's major number, and refuses undefined symbols in it.
function(ckpt_set_soname library)
  ckpt_keep_rpath(${library})
  set_target_properties(${library} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(NOT CKPT_SANITIZE)
    target_link_options(${library} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# As target_compile_definitions(), for NAME="text". It goes through a header, since h5pcc drops any
# argument that holds a quote.
function(ckpt_define_strings target scope)
  list(TRANSFORM ARGN REPLACE "^([A-Z_]+)=(.*)$" "#define \\1 \\2\n" OUTPUT_VARIABLE lines)
  list(JOIN lines "" content)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/${target}.${scope}.$<CONFIG>.h)
  file(GENERATE OUTPUT ${header} CONTENT "${content}")
  target_compile_options(${target} ${scope} $<$<COMPILE_LANGUAGE:C>:-include${header}>)
endfunction()

# ckpt_add_program(NAME SOURCE... [LIBRARIES LIBRARY...])
function(ckpt_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()

# ckpt_add_tool(NAME SOURCE... [LIBRARIES LIBRARY...])
# Installed with docs/man/NAME.1 and tools/completion/NAME. Link ckpt_cli, or ckpt_cli_mpi for MPI.
function(ckpt_add_tool name)
  ckpt_add_program(${name} ${ARGN})
  ckpt_keep_rpath(${name})
  install(TARGETS ${name})
  install(FILES ${PROJECT_SOURCE_DIR}/docs/man/${name}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_SOURCE_DIR}/tools/completion/${name}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endfunction()

# ckpt_add_test(NAME SOURCE... [LIBRARIES LIBRARY...] [DEPENDS PROGRAM...])
# The Criterion program test_NAME, run by CTest as NAME. DEPENDS names the programs that it runs.
function(ckpt_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" DEPENDS)
  ckpt_add_program(test_${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PRIVATE test_runner)
  if(arg_DEPENDS)
    add_dependencies(test_${name} ${arg_DEPENDS})
  endif()
  # CTest runs the programs side by side, so each runs its own tests in turn.
  add_test(NAME ${name} COMMAND test_${name} --jobs 1)
endfunction()

# ckpt_add_worker(NAME SOURCE... [LIBRARIES LIBRARY...])
# An MPI program for tests to launch; see tests/support/worker.h.
function(ckpt_add_worker name)
  ckpt_add_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_worker)
endfunction()

# ckpt_add_preload(NAME)
# A module, made from NAME.c, for a test to put in LD_PRELOAD.
function(ckpt_add_preload name)
  add_library(${name} MODULE ${name}.c)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  # It is also preloaded into programs that have no sanitizer run-time.
  target_compile_options(${name} PRIVATE -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
endfunction()

# ckpt_add_pytest(NAME)
# The current directory's test_*.py, run by CTest as NAME. They find the programs on PATH, and the
# build tree in CKPT_BUILD_DIR. tests/requirements.txt lists what they may import.
function(ckpt_add_pytest name)
  set(python ${PROJECT_SOURCE_DIR}/build-python/bin/python)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env "PATH=${PROJECT_BINARY_DIR}/bin:$ENV{PATH}"
    CKPT_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python
    ${python} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
  # ./dev makes that Python. It cannot load a sanitized library.
  if(NOT EXISTS ${python} OR CKPT_SANITIZE)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

# CMake pads the run path of a target that it will install with empty entries, which the loader takes
# for the current directory. So such a target gets its final run path at once.
function(ckpt_keep_rpath target)
  if(PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
endfunction()
