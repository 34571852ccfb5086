# ckpt-edit links no MPI. Under a launcher it becomes ckpt-edit-mpi, which has the same commands.
ckpt_glob(sources)
add_library(ckpt_edit_objects OBJECT ${sources})
target_link_libraries(ckpt_edit_objects PRIVATE ckpt_cli)

ckpt_add_tool(ckpt-edit $<TARGET_OBJECTS:ckpt_edit_objects> LIBRARIES ckpt_cli_serial)
if(CKPT_HAVE_MPI)
  ckpt_add_program(ckpt-edit-mpi $<TARGET_OBJECTS:ckpt_edit_objects> LIBRARIES ckpt_cli_mpi)
  add_dependencies(ckpt-edit ckpt-edit-mpi)
  ckpt_keep_rpath(ckpt-edit-mpi)
  install(TARGETS ckpt-edit-mpi)
endif()
