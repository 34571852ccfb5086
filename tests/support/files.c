/* Scratch directories and whole-file operations for tests. */
#include "tests/support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void cannot(const char *verb, const char *path) {
    give_up("cannot %s %s: %s", verb, path, strerror(errno));
}

static char *scratch_path;
static pid_t scratch_owner;

static void remove_scratch(void) {
    /* A forked child that exits must leave its parent's directory alone. */
    if (getpid() == scratch_owner && !getenv("CKPT_KEEP_SCRATCH")) remove_tree(scratch_path);
}

const char *scratch_dir(void) {
    if (scratch_path) return scratch_path;
    const char *parent = getenv("CKPT_SCRATCH");
    if (!parent) parent = getenv("TMPDIR");
    scratch_path = text("%s/ckpt-test-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(scratch_path)) cannot("create", scratch_path);
    scratch_owner = getpid();
    atexit(remove_scratch);
    return scratch_path;
}

char *scratch(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *name = vtext(format, arguments);
    va_end(arguments);
    return text("%s/%s", scratch_dir(), name);
}

char *built(const char *program) {
    return text(BUILD_DIR "/bin/%s", program);
}

char *read_file(const char *path, size_t *size) {
    size_t length = file_size(path);
    char *data = test_alloc(length + 1);
    FILE *file = fopen(path, "rb");
    if (!file || fread(data, 1, length, file) != length) cannot("read", path);
    fclose(file);
    if (size) *size = length;
    return data;
}

static void make_parents(const char *path) {
    char *prefix = text("%s", path);
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST) cannot("create", prefix);
        *slash = '/';
    }
}

void make_dirs(const char *path) {
    make_parents(text("%s/", path));
}

void write_file(const char *path, const void *data, size_t size) {
    make_parents(path);
    FILE *file = fopen(path, "wb");
    if (!file || (size > 0 && fwrite(data, size, 1, file) != 1) || fclose(file) != 0)
        cannot("write", path);
}

void write_text(const char *path, const char *content) {
    write_file(path, content, strlen(content));
}

void copy_file(const char *from, const char *to) {
    size_t size = 0;
    const char *data = read_file(from, &size);
    write_file(to, data, size);
}

void flip_byte(const char *path, uint64_t offset) {
    uint8_t byte = 0;
    int fd = open(path, O_RDWR);
    if (fd < 0 || pread(fd, &byte, 1, (off_t)offset) != 1) cannot("read a byte of", path);
    byte ^= 0xFF;
    if (pwrite(fd, &byte, 1, (off_t)offset) != 1) cannot("write", path);
    close(fd);
}

bool file_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

uint64_t file_size(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) cannot("find", path);
    return (uint64_t)status.st_size;
}

bool same_content(const char *path, const char *other_path) {
    size_t size = file_size(path);
    return size == file_size(other_path) &&
           memcmp(read_file(path, NULL), read_file(other_path, NULL), size) == 0;
}

static int is_not_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

char *list_dir(const char *path) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_not_dots, alphasort);
    if (count < 0) cannot("list", path);
    char *names = test_alloc((size_t)count * sizeof entries[0]->d_name + 1);
    char *end = names;
    for (int i = 0; i < count; i++) {
        if (i > 0) *end++ = ' ';
        end = stpcpy(end, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path) {
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
