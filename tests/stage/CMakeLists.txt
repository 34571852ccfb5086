ckpt_add_test(stage test_stage.c test_directory.c)
