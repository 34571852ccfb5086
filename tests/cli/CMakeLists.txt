if(CKPT_BUILD_TOOLS)
  ckpt_add_test(cli test_text.c test_output.c test_progress.c LIBRARIES ckpt_cli)
endif()
