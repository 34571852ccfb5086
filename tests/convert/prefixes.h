/* For the converter's tests: SCR prefixes to read or spoil, and containers as text. */
#ifndef CKPT_TESTS_PREFIXES_H
#define CKPT_TESTS_PREFIXES_H

#include "scr/metadata/kvtree.h"
#include "tests/support/test.h"

#define PREFIXES SOURCE_DIR "/tests/convert/prefixes"
#define CONVERT(...) RUN("ckpt-convert", __VA_ARGS__)

/* Unpacks a prefix that SCR wrote as "run42" in the scratch directory, in place of any there. */
void unpack_prefix(const char *name);
/* Makes "run42" as SCR 3.1.0 leaves it when 4 ranks write that many files each, past 1024 in all:
 * its one checkpoint lists 96. */
void make_short_listed_prefix(int files_per_rank);

/* A tree as "A=1 B{C D=2}". Paths here and below are relative to the scratch directory. */
char *tree_text(const ckpt_kv *node);
char *tree_file_text(const char *path);
/* Replaces what is under `keys`, a LIST() that starts at the root, by `value`. A NULL value removes
 * the last key. */
void edit_tree(const char *path, const char *const *keys, const char *value);

/* The steps as "1:ckpt.1 2:ckpt.2* 3:ckpt.3!", where * is current and ! failed. */
char *steps_text(const char *container);
/* A step's files as "a@0 b@1 root@shared". */
char *files_text(const char *container, int64_t number);
ckpt_container *open_scratch(const char *container, ckpt_mode mode);
/* One file of a step, followed by a NUL. */
char *entry_bytes(ckpt_reader *r, const char *name, ckpt_entry *entry);
/* Adds a step whose files, a LIST(), each hold the label. */
void add_step(const char *container, int64_t number, const char *label, unsigned flags,
              const char *const *files);

#endif
