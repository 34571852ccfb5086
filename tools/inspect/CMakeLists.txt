ckpt_glob(sources)
ckpt_add_tool(ckpt-inspect ${sources} LIBRARIES ckpt_cli ckpt_png)
