file(GLOB cases CONFIGURE_DEPENDS cases_*.c)
ckpt_add_worker(fault_worker ${cases} client.c disk.c heap.c journal.c spy.c story.c
  LIBRARIES test_cases)
foreach(name IN ITEMS ckpt__open pread64 pwrite64 fcntl64 # in spy.c
    openat64 close dup3 fsync fdatasync ftruncate64 fallocate64 posix_fadvise64 statx fstat64 stat64
    fstatfs64 statfs64 link unlink mkdir opendir nanosleep ckpt__rename_at # in client.c
    malloc calloc aligned_alloc realloc strdup free pthread_create vtext) # in heap.c
  target_link_options(fault_worker PRIVATE LINKER:--wrap=${name})
endforeach()
ckpt_add_test(faults test_faults.c DEPENDS fault_worker)
ckpt_define_strings(test_faults PRIVATE YIELD_SHIM="$<TARGET_FILE:yield_shim>")
