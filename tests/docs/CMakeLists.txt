ckpt_add_test(docs test_docs.c)
