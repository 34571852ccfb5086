# A sanitized library cannot be linked into the plain programs that these tests build.
if(CKPT_SANITIZE)
  return()
endif()

ckpt_add_test(package outside.c test_configure.c test_installed.c)
ckpt_define_strings(test_package PRIVATE
  CMAKE="${CMAKE_COMMAND}"
  CPACK="${CMAKE_CPACK_COMMAND}"
  MPICC="${MPI_C_COMPILER}"
  MPIFORT="$<$<TARGET_EXISTS:ckpt_fortran>:${MPI_Fortran_COMPILER}>"
  LIBDIR="${CMAKE_INSTALL_LIBDIR}")
if(TARGET scr::scr)
  target_sources(test_package PRIVATE test_scr_installed.c)
endif()
