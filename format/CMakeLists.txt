ckpt_glob(sources)
add_library(ckpt_format_objects OBJECT ${sources})
target_compile_definitions(ckpt_format_objects PRIVATE CKPT_NO_MPI)
target_link_libraries(ckpt_format_objects PRIVATE ckpt_dependencies)
