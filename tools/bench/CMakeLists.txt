# The workloads' data needs no MPI, so that tests can call it.
add_library(ckpt_bench_data STATIC layout.c rows.c values.c)
target_compile_definitions(ckpt_bench_data PRIVATE CKPT_NO_MPI)
target_link_libraries(ckpt_bench_data PUBLIC ckpt_core)

ckpt_add_tool(ckpt-bench cache.c chart.c check.c contestant.c main.c probe.c race.c report.c run.c
  system.c trial.c tune.c with_alltoallv.c with_ckpt.c with_device.c with_plain.c with_sendrecv.c
  workspace.c
  LIBRARIES ckpt_bench_data ckpt_cli_mpi)

if(CKPT_HAVE_HDF5)
  target_sources(ckpt-bench PRIVATE with_hdf5.c)
  target_link_libraries(ckpt-bench PRIVATE ckpt_hdf5)
endif()

if(TARGET scr::scr)
  target_sources(ckpt-bench PRIVATE with_scr.c)
  target_compile_definitions(ckpt-bench PRIVATE CKPT_HAVE_SCR)
  target_link_libraries(ckpt-bench PRIVATE scr::scr-static)
endif()

# Off unless asked for: an ADIOS2 that was built for another MPI would link, and then crash.
option(CKPT_BENCH_ADIOS2 "Time ADIOS2 in ckpt-bench; it must be built for the same MPI" OFF)
if(CKPT_BENCH_ADIOS2)
  find_package(ADIOS2 2.9 REQUIRED COMPONENTS C MPI)
  target_sources(ckpt-bench PRIVATE with_adios2.c)
  target_compile_definitions(ckpt-bench PRIVATE CKPT_HAVE_ADIOS2)
  target_link_libraries(ckpt-bench PRIVATE adios2::c_mpi)
endif()

pkg_check_modules(BLOSC2 QUIET IMPORTED_TARGET blosc2)
if(BLOSC2_FOUND)
  target_sources(ckpt-bench PRIVATE with_blosc2.c)
  target_compile_definitions(ckpt-bench PRIVATE CKPT_HAVE_BLOSC2)
  target_link_libraries(ckpt-bench PRIVATE PkgConfig::BLOSC2)
endif()
