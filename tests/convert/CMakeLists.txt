add_library(convert_support STATIC prefixes.c)
target_link_libraries(convert_support PUBLIC test_runner ckpt_scr_metadata)

ckpt_add_worker(restart_converted restart_converted.c)
ckpt_add_test(scr_metadata test_kvtree.c test_packing.c LIBRARIES convert_support)
ckpt_add_test(from_scr test_real_prefixes.c test_from_scr.c test_bad_prefixes.c
  LIBRARIES convert_support DEPENDS ckpt-convert restart_converted)
ckpt_add_test(to_scr test_to_scr.c LIBRARIES convert_support DEPENDS ckpt-convert)
ckpt_add_test(from_dir test_from_dir.c LIBRARIES convert_support DEPENDS ckpt-convert)
