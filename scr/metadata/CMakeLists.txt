# SCR's metadata, and packing files from disk: for ckpt-convert and the SCR interface.
ckpt_glob(sources)
add_library(ckpt_scr_metadata STATIC ${sources})
target_link_libraries(ckpt_scr_metadata PUBLIC ckpt_core)
