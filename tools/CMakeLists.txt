ckpt_add_subdirectories()
