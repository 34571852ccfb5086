ckpt_add_pytest(python)
