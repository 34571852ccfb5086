if(NOT TARGET ckpt::fortran)
  return()
endif()

add_library(fortran_checks STATIC checks.f90)
target_link_libraries(fortran_checks PUBLIC ckpt::fortran)
ckpt_add_program(fortran_worker fortran_worker.f90 LIBRARIES fortran_checks)
ckpt_add_program(fortran_mesh_worker mesh_worker.f90 LIBRARIES fortran_checks)
ckpt_add_test(fortran test_fortran.c LIBRARIES ckpt_hdf5
  DEPENDS fortran_worker fortran_mesh_worker plate ckpt-inspect ckpt-convert)
