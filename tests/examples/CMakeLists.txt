ckpt_add_test(examples test_heat.c test_small_examples.c DEPENDS heat minimal rank_files upgrade)
