file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
ckpt_add_worker(tier_worker allocation.c ${cases} LIBRARIES test_cases)
ckpt_add_test(tier test_tier.c DEPENDS tier_worker)
