ckpt_add_worker(harness_worker harness_worker.c)
ckpt_add_test(harness test_harness.c DEPENDS harness_worker)
