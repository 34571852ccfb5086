ckpt_glob(sources)
add_library(ckpt_util_objects OBJECT ${sources})
target_compile_definitions(ckpt_util_objects PRIVATE CKPT_NO_MPI)
target_link_libraries(ckpt_util_objects PRIVATE ckpt_dependencies)
