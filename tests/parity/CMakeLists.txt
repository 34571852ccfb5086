file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
ckpt_add_worker(parity_worker ${cases} harm.c LIBRARIES test_cases)
ckpt_add_test(parity test_parity.c DEPENDS parity_worker ckpt-inspect ckpt-edit)
