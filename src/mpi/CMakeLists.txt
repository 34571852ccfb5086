ckpt_glob(sources)
add_library(ckpt_mpi_objects OBJECT ${sources} ${PROJECT_SOURCE_DIR}/include/ckpt.h)
target_link_libraries(ckpt_mpi_objects PRIVATE ckpt_dependencies MPI::MPI_C)

# For the tools and tests: adds ckpt_open() to ckpt_core.
add_library(ckpt_mpi STATIC $<TARGET_OBJECTS:ckpt_mpi_objects> ${PROJECT_SOURCE_DIR}/include/ckpt.h)
target_link_libraries(ckpt_mpi PUBLIC ckpt_core MPI::MPI_C)
set_target_properties(ckpt_mpi PROPERTIES
  COMPATIBLE_INTERFACE_BOOL CKPT_USES_MPI INTERFACE_CKPT_USES_MPI ON)
set_target_properties(ckpt_mpi ckpt_mpi_objects PROPERTIES LINKER_LANGUAGE C)
