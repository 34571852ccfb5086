ckpt_add_worker(due_worker cases_due.c LIBRARIES test_cases)
target_link_options(due_worker PRIVATE LINKER:--wrap=ckpt__clock)
ckpt_add_test(due test_due.c DEPENDS due_worker)
