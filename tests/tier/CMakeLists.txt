file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
ckpt_add_worker(tier_worker allocation.c crash.c ${cases} LIBRARIES test_cases)
target_link_options(tier_worker PRIVATE LINKER:--wrap=ckpt__open LINKER:--wrap=malloc)
ckpt_add_test(tier test_tier.c DEPENDS tier_worker)
