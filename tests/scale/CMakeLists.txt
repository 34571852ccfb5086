ckpt_add_worker(scale_worker scale_worker.c meter.c)
target_link_options(scale_worker PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
ckpt_add_test(scale test_scale.c DEPENDS scale_worker)
