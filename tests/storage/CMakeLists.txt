ckpt_add_preload(bad_sector)
ckpt_add_preload(fake_lustre)
ckpt_add_preload(large_pages)
ckpt_add_worker(storage_worker storage_worker.c)
ckpt_add_worker(collective_worker collective_worker.c)
ckpt_add_test(storage test_storage.c test_collective.c
  DEPENDS storage_worker collective_worker bad_sector fake_lustre large_pages)
ckpt_define_strings(test_storage PRIVATE BAD_SECTOR="$<TARGET_FILE:bad_sector>"
  FAKE_LUSTRE="$<TARGET_FILE:fake_lustre>" LARGE_PAGES="$<TARGET_FILE:large_pages>")
