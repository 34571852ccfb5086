/* SCR programs whose prefix is the working directory:
 *
 *     cluster_scr_worker rotate N     restarts if it can, and then writes N more checkpoints
 *     cluster_scr_worker resume N     the same, but each rank reads its own file, not the next's
 *     cluster_scr_worker drop         writes a checkpoint, and has it unpacked by dropping it
 *     cluster_scr_worker append TEXT  adds that to the file "log" in an output
 *     cluster_scr_worker query KEY    prints a setting
 *     cluster_scr_worker delete NAME  deletes a dataset
 *     cluster_scr_worker share        the ranks take turns to write one small file
 *     cluster_scr_worker read-shared  restarts from that */
#include "scr.h"
#include "tests/support/worker.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SUCCEEDS(call) CHECK((call) == SCR_SUCCESS)

enum { RANK_FILE_BYTES = 300000, PART_BYTES = 1000 };

static const char *routed(const char *name) {
    char *path = test_alloc(SCR_MAX_FILENAME);
    SUCCEEDS(SCR_Route_file(name, path));
    return path;
}

static void expect(const char *name, const void *bytes, size_t size) {
    size_t stored = 0;
    const char *got = read_file(routed(name), &stored);
    CHECK_THAT(stored == size, "%s has %zu bytes, not %zu", name, stored, size);
    CHECK(memcmp(got, bytes, size) == 0);
}

static const void *rank_bytes(long number, int rank) {
    return random_bytes((uint64_t)number << 8 | (uint64_t)rank, RANK_FILE_BYTES);
}

static void rotate(worker me, int shift, long more) {
    char name[SCR_MAX_FILENAME];
    int offered = 0;
    long last = 0;
    SUCCEEDS(SCR_Have_restart(&offered, name));
    if (offered) {
        SUCCEEDS(SCR_Start_restart(name));
        last = strtol(name, NULL, 10);
        int next = (me.rank + shift) % me.size;
        expect(text("%ld/%d", last, next), rank_bytes(last, next), RANK_FILE_BYTES);
        SUCCEEDS(SCR_Complete_restart(1));
        if (me.rank == 0) printf("restarted from %ld\n", last);
    }
    for (long number = last + 1; number <= last + more; number++) {
        SUCCEEDS(SCR_Start_output(text("%ld", number), SCR_FLAG_CHECKPOINT));
        write_file(routed(text("%ld/%d", number, me.rank)), rank_bytes(number, me.rank),
                   RANK_FILE_BYTES);
        SUCCEEDS(SCR_Complete_output(1));
    }
}

static void drop(worker me) {
    rotate(me, 1, 1);
    SUCCEEDS(SCR_Drop("1"));
    const char *real = read_file(text("1/%d", me.rank), NULL);
    CHECK(file_size(text("1/%d", me.rank)) == RANK_FILE_BYTES);
    CHECK(memcmp(real, rank_bytes(1, me.rank), RANK_FILE_BYTES) == 0);
}

static void append(const char *words) {
    SUCCEEDS(SCR_Start_output(words, SCR_FLAG_OUTPUT));
    FILE *log = fopen(routed("log"), "a");
    CHECK(log && fputs(words, log) >= 0 && fclose(log) == 0);
    SUCCEEDS(SCR_Complete_output(1));
    printf("%s", read_file("log", NULL));
}

static void query(const char *key) {
    const char *value = SCR_Config(key);
    printf("%s", value ? value : "unset");
    free((void *)value);
}

static void share(worker me, const char *whole) {
    SUCCEEDS(SCR_Start_output("shared", SCR_FLAG_CHECKPOINT));
    const char *path = routed("shared/file");
    for (int turn = 0; turn < me.size; turn++) {
        if (turn == me.rank) {
            int fd = open(path, O_WRONLY | O_CREAT, 0666);
            off_t offset = (off_t)turn * PART_BYTES;
            CHECK(pwrite(fd, whole + offset, PART_BYTES, offset) == PART_BYTES);
            CHECK(fsync(fd) == 0 && close(fd) == 0);
            /* The node now has in its cache a size that the next rank's write outdates. */
            (void)file_size(path);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    SUCCEEDS(SCR_Complete_output(1));
}

static void read_shared(const char *whole, size_t size) {
    int offered = 0;
    SUCCEEDS(SCR_Have_restart(&offered, NULL));
    CHECK(offered);
    SUCCEEDS(SCR_Start_restart(NULL));
    expect("shared/file", whole, size);
    SUCCEEDS(SCR_Complete_restart(1));
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    size_t size = (size_t)me.size * PART_BYTES;
    SUCCEEDS(SCR_Init());
    if (argc == 3 && strcmp(argv[1], "rotate") == 0) {
        rotate(me, 1, strtol(argv[2], NULL, 10));
    } else if (argc == 3 && strcmp(argv[1], "resume") == 0) {
        rotate(me, 0, strtol(argv[2], NULL, 10));
    } else if (argc == 2 && strcmp(argv[1], "drop") == 0) {
        drop(me);
    } else if (argc == 3 && strcmp(argv[1], "append") == 0) {
        append(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "query") == 0) {
        query(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "delete") == 0) {
        SUCCEEDS(SCR_Delete(argv[2]));
    } else if (argc == 2 && strcmp(argv[1], "share") == 0) {
        share(me, random_bytes(1, size));
    } else {
        CHECK_THAT(argc == 2 && strcmp(argv[1], "read-shared") == 0, "no such program");
        read_shared(random_bytes(1, size), size);
    }
    SUCCEEDS(SCR_Finalize());
    return worker_finish();
}
