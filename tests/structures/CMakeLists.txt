ckpt_add_test(structures test_space.c test_tree.c)
