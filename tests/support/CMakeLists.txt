add_library(test_support STATIC support.c files.c run.c stray_subfiles.c verify_whole.c)
target_link_libraries(test_support PUBLIC ckpt_core)
ckpt_define_strings(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  BUILD_DIR="${PROJECT_BINARY_DIR}"
  MPIEXEC="${MPIEXEC_EXECUTABLE}"
  WEAK_STORAGE="$<TARGET_FILE:weak_storage>"
  PRETEND_NODES="$<TARGET_FILE:pretend_nodes>"
  MPI_FAMILY="${CKPT_MPI_FAMILY}")
ckpt_define_strings(test_support PRIVATE YIELD_SHIM="$<TARGET_FILE:yield_shim>")
add_dependencies(test_support yield_shim weak_storage pretend_nodes)

add_library(test_runner STATIC runner.c)
target_link_libraries(test_runner PUBLIC test_support PkgConfig::CRITERION)

add_library(test_worker STATIC worker.c)
target_link_libraries(test_worker PUBLIC test_support ckpt_mpi)

ckpt_add_preload(yield_shim)
ckpt_add_preload(weak_storage)
ckpt_add_preload(pretend_nodes)
target_link_libraries(pretend_nodes PRIVATE MPI::MPI_C)
