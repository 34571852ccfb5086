/* Opening: modes, paths, options, and files that are not containers. */
#include "format/header.h"
#include "tests/api/sample.h"
#include "util/checksum.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static ckpt_status try_open(const job *j, ckpt_mode mode, const char *options) {
    ckpt_container *c = NULL;
    ckpt_status status = AGREED(j, ckpt_open(j->comm, j->path, mode, options, &c));
    CHECK_EQ(c != NULL, status == CKPT_OK);
    if (c) CHECK_OK(ckpt_close(c));
    return status;
}

static void check_holds(const job *j, const char *numbers, int current) {
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    CHECK_TEXT(step_numbers(c), numbers);
    check_restart(j, c, current);
    CHECK_OK(ckpt_close(c));
}

CASE(open, each_mode_treats_a_missing_and_an_existing_container_as_documented) {
    CHECK_STATUS(try_open(j, CKPT_READ, NULL), CKPT_ENOENT);
    CHECK_ERROR_HAS(j->path);
    CHECK_OK(try_open(j, CKPT_CREATE, NULL));
    CHECK_OK(try_open(j, CKPT_READ, NULL));
    append_samples(j, NULL, 1, 2);
    CHECK_STATUS(try_open(j, CKPT_CREATE, NULL), CKPT_EEXIST);
    check_holds(j, "1 2", 2);

    ckpt_container *c = open_container(j, CKPT_OVERWRITE, NULL);
    CHECK_TEXT(step_numbers(c), "");
    check_holds(j, "1 2", 2);
    CHECK_OK(write_sample(j, c, 1, 5, 0));
    CHECK_OK(ckpt_close(c));
    check_holds(j, "1", 5);
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");

    job homeless = with_file(j, "missing/run.ckpt");
    CHECK_STATUS(try_open(&homeless, CKPT_APPEND, NULL), CKPT_ENOENT);
}

CASE(open, no_mode_touches_a_file_that_is_not_a_container) {
    static const size_t sizes[] = {5, 4096, 100000};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        const void *content = random_bytes(i, sizes[i]);
        if (leads(j)) write_file(j->path, content, sizes[i]);
        meet(j);
        for (ckpt_mode mode = CKPT_READ; mode <= CKPT_APPEND; mode++) {
            CHECK_STATUS(try_open(j, mode, NULL),
                         mode == CKPT_CREATE ? CKPT_EEXIST : CKPT_ECORRUPT);
            CHECK_ERROR_HAS(j->path);
        }
        CHECK_EQ(file_size(j->path), sizes[i]);
        CHECK(memcmp(read_file(j->path, NULL), content, sizes[i]) == 0);
        CHECK_TEXT(list_dir(j->dir), "run.ckpt");
    }
}

/* Makes both headers those of a newer library, which sets the 32-bit field at `offset` to 2. */
static void modernise(const job *j, size_t offset) {
    enum { SUMMED_BYTES = 504 };
    if (leads(j)) {
        size_t size = 0;
        uint8_t *content = (uint8_t *)read_file(j->path, &size);
        for (uint8_t *header = content; header < content + CKPT_HEADERS_BYTES;
             header += CKPT_SECTOR_BYTES) {
            ckpt__store_le(header + offset, 2, 4);
            ckpt__store_le(header + SUMMED_BYTES, ckpt__checksum(header, SUMMED_BYTES), 8);
        }
        write_file(j->path, content, size);
    }
    meet(j);
}

CASE(open, a_newer_format_is_used_only_as_far_as_it_allows) {
    enum { VERSION = 8, MAY_IGNORE = 12, NEEDED_TO_WRITE = 16, NEEDED_TO_READ = 20 };
    append_samples(j, NULL, 1, 1);
    modernise(j, MAY_IGNORE);
    append_samples(j, NULL, 2, 2);
    modernise(j, NEEDED_TO_WRITE);
    CHECK_STATUS(try_open(j, CKPT_APPEND, NULL), CKPT_EVERSION);
    check_holds(j, "1 2", 2);
    modernise(j, NEEDED_TO_READ);
    CHECK_STATUS(try_open(j, CKPT_READ, NULL), CKPT_EVERSION);
    modernise(j, VERSION);
    CHECK_STATUS(try_open(j, CKPT_READ, NULL), CKPT_EVERSION);
    CHECK_ERROR_HAS("version 2");
    CHECK_ERROR_HAS("newer");
}

CASE(open, a_directory_or_a_pipe_is_refused_without_a_hang) {
    job directory = with_file(j, "directory"), pipe = with_file(j, "pipe");
    if (leads(j)) CHECK(mkdir(directory.path, 0700) == 0 && mkfifo(pipe.path, 0600) == 0);
    meet(j);
    for (ckpt_mode mode = CKPT_READ; mode <= CKPT_APPEND; mode++) {
        CHECK(try_open(&directory, mode, NULL) != CKPT_OK);
        CHECK_ERROR_HAS(directory.path);
        CHECK(try_open(&pipe, mode, NULL) != CKPT_OK);
        CHECK_ERROR_HAS(pipe.path);
    }
    CHECK_TEXT(list_dir(j->dir), "directory pipe");
}

CASE(open, long_and_odd_paths_work) {
    const char *deep = text("%0200d/%0200d/%0200d", 1, 2, 3);
    const char *names[] = {"12:30:00.ckpt",   "ufs:run.ckpt",
                           " two  words ",    "r\xc3\xa9sum\xc3\xa9-\xe6\x97\xa5\xe6\x9c\xac",
                           "100%s%n.ckpt",    "-$(x)*'\"\n",
                           text("%0255d", 0), text("%s/run.ckpt", deep)};
    CHECK(chdir(j->dir) == 0);
    if (leads(j)) make_dirs(deep);
    meet(j);
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        job absolute = with_file(j, names[i]), relative = *j;
        relative.path = names[i];
        append_samples(&relative, "sync=off", 1, 1);
        append_samples(&absolute, "sync=off", 2, 2);
        check_holds(&relative, "1 2", 2);
        CHECK_EQ(count_files("."), i + 1);
    }
    CHECK(chdir("..") == 0);
}

CASE(open, a_handle_outlives_a_change_of_directory) {
    job relative = *j;
    relative.path = "run.ckpt";
    CHECK(chdir(j->dir) == 0);
    ckpt_container *c = open_container(&relative, CKPT_CREATE, NULL);
    CHECK(chdir("..") == 0);
    CHECK_OK(write_sample(j, c, 1, 1, 0));
    CHECK_OK(ckpt_close(c));
    check_holds(j, "1", 1);
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");
}

CASE(open, a_link_to_a_container_is_that_container) {
    append_samples(j, NULL, 1, 1);
    job link = with_file(j, "latest");
    if (leads(j)) CHECK(symlink("run.ckpt", link.path) == 0);
    meet(j);
    ckpt_container *c = open_container(&link, CKPT_OVERWRITE, NULL);
    CHECK_STATUS(try_open(j, CKPT_APPEND, NULL), CKPT_EBUSY);
    CHECK_OK(write_sample(j, c, 2, 2, 0));
    CHECK_OK(ckpt_close(c));
    check_holds(j, "2", 2);
}

CASE(open, a_bad_option_is_named_with_what_would_be_right) {
    static const char *const bad[][2] = {
        {"kepe=2", "keep"},      {"codec=gzip", "zlib"},
        {"codec=zlib:99", "99"}, {"io=fast", "posix"},
        {"sync=maybe", "off"},   {"keep=-1", "keep"},
        {"keep=2x", "keep"},     {"keep=", "keep"},
        {"keep", "keep"},        {"keep=99999999999999999999", "keep"},
        {"chunk=0", "chunk"},    {"chunk=1099511627776", "chunk"},
        {"align=5000", "align"}, {"aggregators=-2", "aggregators"},
    };
    for (size_t i = 0; i < LENGTH_OF(bad); i++) {
        CHECK_THAT(try_open(j, CKPT_APPEND, bad[i][0]) == CKPT_EARG, "%s", bad[i][0]);
        CHECK_ERROR_HAS(bad[i][1]);
    }
    CHECK_TEXT(list_dir(j->dir), "");
}

CASE(open, options_may_be_spaced_freely_and_carry_mpi_hints) {
    append_samples(j, " \tkeep=1\r\n  mpi.striping_factor=4 mpi.unheard_of=x ", 1, 2);
    check_holds(j, "2", 2);
}

CASE(open, the_environment_overrides_the_program_but_not_what_it_keeps) {
    setenv("CKPT_OPTIONS", "keep=1", true);
    CHECK_STATUS(try_open(j, CKPT_APPEND, NULL), CKPT_EARG);
    CHECK_ERROR_HAS("CKPT_OPTIONS");
    setenv("CKPT_OPTIONS", "sync=off", true);
    CHECK_STATUS(try_open(j, CKPT_APPEND, NULL), CKPT_EARG);

    setenv("CKPT_OPTIONS", "codec=zlib", true);
    ckpt_container *c = open_container(j, CKPT_APPEND, "codec=none");
    unsetenv("CKPT_OPTIONS");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_file(w, "digits", text("%010000d", 0), 10000, CKPT_SHARED);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_BELOW(find_step(c, 1).stored_bytes, 1000);
    CHECK_OK(ckpt_close(c));
}

CASE(open, a_serial_handle_shares_a_container_with_parallel_jobs) {
    append_samples(j, NULL, 1, 1);
    if (leads(j)) {
        job one = alone(j);
        ckpt_container *c = NULL;
        CHECK_OK(ckpt_open_serial(j->path, CKPT_APPEND, NULL, &c));
        check_restart(&one, c, 1);
        CHECK_OK(write_sample(&one, c, 2, 2, 0));
        CHECK_OK(ckpt_close(c));
    }
    meet(j);
    check_holds(j, "1 2", 2);
}

CASE(open, the_callers_messages_are_left_alone) {
    int received = -1, arrived = 0;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, j->comm, &request);
    append_samples(j, "aggregators=1", 1, 1);
    check_holds(j, "1", 1);
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
    CHECK(!arrived);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
