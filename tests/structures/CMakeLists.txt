ckpt_add_test(structures test_alignment.c test_memory.c test_space.c test_tree.c)
