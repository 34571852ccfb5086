if(NOT TARGET scr::scr)
  return()
endif()

ckpt_add_worker(scr_worker program.c cases_cache.c cases_config.c cases_datasets.c cases_output.c
  cases_restart.c LIBRARIES scr::scr ckpt_scr_metadata)
set(programs scr_worker scr_campaign ckpt-convert)
if(CKPT_HAVE_FORTRAN)
  ckpt_add_program(scr_free scr_free.f90 LIBRARIES scr::scrf MPI::MPI_Fortran)
  ckpt_add_program(scr_fixed scr_fixed.f LIBRARIES scr::scrf-static MPI::MPI_Fortran)
  list(APPEND programs scr_free scr_fixed)
endif()

ckpt_add_test(scr_calls test_cases.c DEPENDS scr_worker)
ckpt_add_test(scr_cache test_cache.c DEPENDS scr_worker)
ckpt_add_test(scr_runs test_runs.c test_takeover.c ../convert/prefixes.c
  LIBRARIES ckpt_scr_metadata DEPENDS ${programs})
target_compile_definitions(test_scr_runs PRIVATE HAVE_FORTRAN=$<BOOL:${CKPT_HAVE_FORTRAN}>)
