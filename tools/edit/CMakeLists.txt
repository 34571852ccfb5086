ckpt_glob(sources)
ckpt_add_tool(ckpt-edit ${sources} LIBRARIES ckpt_cli_mpi)
