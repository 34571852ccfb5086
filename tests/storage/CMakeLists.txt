ckpt_add_preload(fake_lustre)
ckpt_add_preload(large_pages)
ckpt_add_worker(storage_worker storage_worker.c)
ckpt_add_test(storage test_storage.c DEPENDS storage_worker fake_lustre large_pages)
ckpt_define_strings(test_storage PRIVATE
  FAKE_LUSTRE="$<TARGET_FILE:fake_lustre>" LARGE_PAGES="$<TARGET_FILE:large_pages>")
