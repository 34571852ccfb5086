# ckpt-inspect links no MPI. To verify under a launcher, it becomes ckpt-inspect-mpi.
ckpt_glob(sources)
add_library(ckpt_inspect_objects OBJECT ${sources})
target_link_libraries(ckpt_inspect_objects PUBLIC ckpt_cli ckpt_png)

ckpt_add_tool(ckpt-inspect LIBRARIES ckpt_inspect_objects ckpt_cli_serial)
if(CKPT_HAVE_MPI)
  ckpt_add_program(ckpt-inspect-mpi LIBRARIES ckpt_inspect_objects ckpt_cli_mpi)
  add_dependencies(ckpt-inspect ckpt-inspect-mpi)
  ckpt_keep_rpath(ckpt-inspect-mpi)
  install(TARGETS ckpt-inspect-mpi)
endif()
