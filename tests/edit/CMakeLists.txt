file(GLOB tests CONFIGURE_DEPENDS test_*.c)
ckpt_add_test(edit ${tests} LIBRARIES history_fixture DEPENDS ckpt-edit)
