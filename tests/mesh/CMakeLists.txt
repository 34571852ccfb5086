file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
ckpt_add_worker(mesh_worker ${cases} ids.c ../scale/meter.c LIBRARIES test_cases)
target_link_options(mesh_worker PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)
ckpt_add_test(mesh test_mesh.c test_vast.c test_windows.c
  DEPENDS mesh_worker ckpt-inspect ckpt-edit)
