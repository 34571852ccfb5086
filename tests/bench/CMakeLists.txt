ckpt_add_test(bench test_bench.c test_bench_data.c test_check.c
  LIBRARIES ckpt_bench_data PkgConfig::JANSSON DEPENDS ckpt-bench)
