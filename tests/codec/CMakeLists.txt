ckpt_add_test(codec test_codec.c test_convert.c test_shuffle.c)
