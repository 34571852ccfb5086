/* What the benchmark asks of the operating system. None of it needs privileges. */
#ifndef CKPT_BENCH_SYSTEM_H
#define CKPT_BENCH_SYSTEM_H

#include "util/error.h"

/* Creates a file to write, or opens one to read. CKPT_EVERSION if `flags` are not supported. */
ckpt_status bench_open(const char *path, bool writing, int flags, int *fd);
/* Writes or reads exactly `size` bytes at the file's position. */
ckpt_status bench_transfer(int fd, bool writing, void *data, uint64_t size);
/* Accepts -1. */
ckpt_status bench_close(int fd);
/* All three, for a whole file. */
ckpt_status bench_transfer_file(const char *path, bool writing, void *data, uint64_t size);

/* Makes everything that this node wrote to the directory's file system durable. */
ckpt_status bench_sync(const char *directory);
/* Drops the files below `directory`, which are synced, from this node's page cache. */
ckpt_status bench_evict(const char *directory);
/* Reads them into it. */
ckpt_status bench_warm(const char *directory);
/* Adds up their lengths. */
ckpt_status bench_stored_bytes(const char *directory, uint64_t *bytes);

/* Restarts the measure of this process's peak resident memory. False if the system cannot. */
bool bench_reset_peak_memory(void);
uint64_t bench_peak_memory(void);

/* The processor's name, or "unknown". */
void bench_processor(char *name, size_t size);

#endif
