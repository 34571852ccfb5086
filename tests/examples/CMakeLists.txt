ckpt_add_test(examples test_heat.c test_small_examples.c
  DEPENDS adaptive heat minimal rank_files upgrade)
ckpt_add_test(mesh_examples test_meshes.c
  DEPENDS device particles refined unstructured ckpt-inspect)
