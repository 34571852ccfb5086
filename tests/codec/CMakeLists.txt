ckpt_add_test(codec test_codec.c test_shuffle.c)
