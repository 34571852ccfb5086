ckpt_glob(sources)
ckpt_add_tool(ckpt-convert ${sources} LIBRARIES ckpt_cli_mpi ckpt_scr_metadata)
ckpt_add_subdirectories()
