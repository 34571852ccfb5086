ckpt_glob(sources)
add_library(ckpt_core_objects OBJECT ${sources})
target_compile_definitions(ckpt_core_objects PRIVATE CKPT_NO_MPI)
target_link_libraries(ckpt_core_objects PRIVATE ckpt_dependencies)
set_target_properties(ckpt_core_objects PROPERTIES LINKER_LANGUAGE C)
set(core_objects $<TARGET_OBJECTS:ckpt_format_objects> $<TARGET_OBJECTS:ckpt_core_objects>)

# For the tools and tests: the library with its internal functions, and without MPI. Whatever links
# it is compiled with CKPT_NO_MPI, unless it also links ckpt_mpi.
add_library(ckpt_core STATIC ${core_objects})
target_link_libraries(ckpt_core PUBLIC ckpt_dependencies)
target_compile_definitions(ckpt_core INTERFACE
  $<$<NOT:$<BOOL:$<TARGET_PROPERTY:CKPT_USES_MPI>>>:CKPT_NO_MPI>)

ckpt_add_subdirectories()

# For users.
add_library(ckpt SHARED ${core_objects} $<TARGET_OBJECTS:ckpt_mpi_objects>)
target_link_libraries(ckpt PUBLIC MPI::MPI_C PRIVATE ckpt_dependencies)
