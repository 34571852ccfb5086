foreach(worker IN ITEMS scale_worker nodes_worker)
  ckpt_add_worker(${worker} ${worker}.c meter.c)
  target_link_options(${worker} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
endforeach()
ckpt_add_test(scale test_scale.c test_planners.c simulation.c DEPENDS scale_worker nodes_worker)
