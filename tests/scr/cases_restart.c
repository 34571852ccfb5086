/* Restarting, broadcasting, and carrying on from SCR. */
#include "tests/scr/program.h"

#include <signal.h>
#include <sys/resource.h>

static void write_three(void) {
    begin_asking("");
    write_dataset("a", CKPT, 1);
    write_dataset("b", CKPT, 2);
    write_dataset("c", CKPT, 3);
    end();
}

CASE(with_no_checkpoint_the_name_is_untouched) {
    char name[SCR_MAX_FILENAME] = "untouched";
    int flag = 1;
    begin("");
    SUCCEEDS(SCR_Have_restart(&flag, name));
    CHECK(flag == 0);
    CHECK_TEXT(name, "untouched");
    write_dataset("a", CKPT, 1);
    SUCCEEDS(SCR_Have_restart(&flag, NULL));
    CHECK(flag == 1);
    end();
}

CASE(an_offer_stands_until_it_is_rejected) {
    write_three();
    begin("");
    restart_from("c", 3);
    restart_from("c", 3);
    reject("c");
    restart_from("b", 2);
    end();
    CHECK_TEXT(datasets(), "1:a 2:b* 3:c!");
    begin("");
    reject("b");
    reject("a");
    CHECK_TEXT(offered(), "");
    write_dataset("d", CKPT, 4);
    restart_from("d", 4);
    end();
    CHECK_TEXT(datasets(), "1:a! 2:b! 3:c! 4:d*");
}

CASE(a_damaged_checkpoint_gives_way_within_one_call) {
    write_three();
    damage("c/rank_1", 3);
    damage("b/rank_0", 2);
    begin(arguments[0]);
    restart_from("a", 1);
    CHECK_TEXT(datasets(), "1:a* 2:b! 3:c!");
    CHECK(!file_exists("b") && !file_exists("c"));
    write_dataset("other", CKPT, 4);
    CHECK_TEXT(datasets(), "1:a 2:other* 3:c!");
    CHECK(!file_exists("b/rank_0") && is_real("b/rank_1", 2));
    end();
}

CASE(any_readable_path_routes_in_a_restart) {
    write_three();
    ALONE(write_text("deck", "input"), fill("c/rank_0", "stale", 0));
    begin_asking(arguments[0]);
    SUCCEEDS(SCR_Start_restart(NULL));
    for (int rank = 0; rank < me.size; rank++) {
        expect(rank_file("c", rank), 3);
        expect(rank_file("a", rank), 1);
    }
    CHECK_TEXT(routed("deck"), text("%s/deck", prefix));
    CHECK_TEXT(routed("."), prefix);
    CHECK_TEXT(routed(SOURCE_DIR), SOURCE_DIR);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

CASE(a_base_name_finds_only_this_ranks_file) {
    write_three();
    begin_asking("");
    SUCCEEDS(SCR_Start_restart(NULL));
    const char *own = rank_file("c", me.rank), *other = text("rank_%d", (me.rank + 1) % me.size);
    CHECK(holds(routed(text("rank_%d", me.rank)), own, 3));
    CHECK(holds(routed(rank_file("anywhere", me.rank)), own, 3));
    char path[SCR_MAX_FILENAME];
    FAILS(SCR_Route_file(other, path));
    CHECK_TEXT(path, text("%s/%s", prefix, other));
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

static void check_unpacked_at_init(const char *setting, const char *offer) {
    const char *name = rank_file("c", me.rank);
    ALONE(remove_tree("c"));
    begin(setting);
    CHECK(is_real(name, 3) && !file_exists("b"));
    CHECK_TEXT(offered(), offer);
    if (*offer) {
        SUCCEEDS(SCR_Start_restart(NULL));
        CHECK_TEXT(routed(name), text("%s/%s", prefix, name));
        SUCCEEDS(SCR_Complete_restart(1));
    }
    end();
    CHECK(is_real(name, 3));
}

CASE(three_settings_unpack_the_current_checkpoint_at_init) {
    write_three();
    check_unpacked_at_init("SCR_GLOBAL_RESTART=1", "c");
    check_unpacked_at_init("SCR_FLUSH_ON_RESTART=1", "c");
    check_unpacked_at_init("SCR_FETCH=0", "");
    begin("SCR_FETCH=0;SCR_CURRENT=a");
    CHECK(is_real(rank_file("a", me.rank), 1));
    write_dataset("d", CKPT, 4);
    restart_from("d", 4);
    end();
}

CASE(unpacking_moves_a_different_file_aside) {
    write_three();
    ALONE(write_text("c/rank_0", "edited"), fill("c/rank_1", "c/rank_1", 3));
    begin("SCR_GLOBAL_RESTART=1");
    CHECK(is_real(rank_file("c", me.rank), 3));
    CHECK_TEXT(RUN_SHELL("cat %s/c/.*displaced*", prefix).out, "edited");
    end();
}

CASE(fetch_bypass_reads_through_the_prefix) {
    write_three();
    const char *settings[] = {"SCR_CACHE_BYPASS=0", "SCR_CACHE_BYPASS=0;SCR_FETCH_BYPASS=1"};
    const char *places[] = {"/cache/", "/.scr/"};
    for (size_t i = 0; i < LENGTH_OF(settings); i++) {
        begin(settings[i]);
        SUCCEEDS(SCR_Start_restart(NULL));
        CHECK(strstr(routed("c/rank_1"), places[i]));
        expect("c/rank_1", 3);
        SUCCEEDS(SCR_Complete_restart(1));
        end();
    }
}

/* ---- Other rank counts ---- */

CASE(writes_three) {
    write_three();
}

CASE(restarts_from_the_third) {
    begin("");
    restart_from("c", 3);
    end();
}

/* A program that was only relinked: each rank reads the two files that it wrote, whose names never
 * change. Arguments: settings, the version to write, and what it does that others do not. */
CASE(reads_only_its_own) {
    int version = (int)strtol(arguments[1], NULL, 10), ranks = 0;
    const char *habits = arguments[2];
    const char *names[] = {text("state_%d", me.rank), text("%d/mesh", me.rank)};
    char path[SCR_MAX_FILENAME];
    bool resumed = false;
    begin(arguments[0]);
    while (*offered()) {
        if (strstr(habits, "asks")) SUCCEEDS(SCR_Restart_ranks(&ranks));
        SUCCEEDS(SCR_Start_restart(NULL));
        bool valid = true;
        for (size_t i = 0; i < LENGTH_OF(names); i++) {
            bool found = SCR_Route_file(names[i], path) == SCR_SUCCESS;
            if (found && !strstr(habits, "older")) CHECK(holds(path, names[i], version - 1));
            valid &= found || strstr(habits, "careless");
        }
        resumed = SCR_Complete_restart(valid) == SCR_SUCCESS;
        if (resumed || strstr(habits, "once")) break;
    }
    SUCCEEDS(SCR_Start_output(strstr(habits, "one-name") ? "c" : text("c%d", version), CKPT));
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        put(names[i], version);
    SUCCEEDS(SCR_Complete_output(1));
    end();
}

CASE(cannot_unpack) {
    begin("");
    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, 500}) == 0);
    (void)offered();
}

CASE(cannot_broadcast) {
    ALONE(write_text("blocked", ""));
    begin("SCR_CACHE_BASE=blocked/cache");
    for (int valid = 1; valid >= 0; valid--) {
        SUCCEEDS(SCR_Start_restart(NULL));
        FAILS(SCR_Bcast_file("c/rank_0"));
        expect("c/rank_0", 3);
        CHECK(SCR_Complete_restart(valid) == !valid);
    }
    (void)offered();
}

/* Writer w has w % 4 files, so rank 0 has none. */
static char *chain_file(int link, int writer, int index) {
    return text("link.%d/%d.%d", link, writer, index);
}

static void check_share(int link, int writers) {
    int count = -1, index = 0, owner = -1;
    char name[SCR_MAX_FILENAME];
    SUCCEEDS(SCR_Restart_file_count(&count));
    for (int writer = 0; writer < writers; writer++) {
        for (int i = 0; writer * me.size / writers == me.rank && i < writer % 4; i++) {
            SUCCEEDS(SCR_Restart_file(index++, name, &owner));
            CHECK_TEXT(name, text("%s/%s", prefix, chain_file(link, writer, i)));
            CHECK(owner == writer && holds(routed(name), chain_file(link, writer, i), link));
            CHECK(holds(routed(strrchr(name, '/') + 1), chain_file(link, writer, i), link));
        }
    }
    CHECK(count == index);
    FAILS(SCR_Restart_file(count, name, NULL));
}

/* Arguments: settings, this run's number from 1, and the last run's rank count. */
CASE(chain_link) {
    int link = (int)strtol(arguments[1], NULL, 10), writers = 0;
    begin(arguments[0]);
    CHECK_TEXT(offered(), link > 1 ? text("link.%d", link - 1) : "");
    if (link > 1) {
        SUCCEEDS(SCR_Restart_ranks(&writers));
        CHECK(writers == strtol(arguments[2], NULL, 10));
        SUCCEEDS(SCR_Start_restart(NULL));
        check_share(link - 1, writers);
        for (int writer = 0; writer < writers; writer++)
            for (int i = 0; i < writer % 4; i++)
                expect(chain_file(link - 1, writer, i), link - 1);
        SUCCEEDS(SCR_Complete_restart(1));
    }
    SUCCEEDS(SCR_Start_output(text("link.%d", link), CKPT));
    for (int i = 0; i < me.rank % 4; i++)
        put(chain_file(link, me.rank, i), link);
    SUCCEEDS(SCR_Complete_output(1));
    end();
}

/* ---- SCR_Bcast_file ---- */

CASE(a_broadcast_file_routes_everywhere_until_the_restart_ends) {
    write_three();
    begin(arguments[0]);
    for (int valid = 1; valid >= 0; valid--) {
        SUCCEEDS(SCR_Start_restart(NULL));
        SUCCEEDS(SCR_Bcast_file("c/rank_0"));
        SUCCEEDS(SCR_Bcast_file("c/rank_0"));
        SUCCEEDS(SCR_Bcast_file("rank_1"));
        char *first = routed("c/rank_0"), *second = routed("rank_1");
        CHECK(strstr(first, "/cache/") && holds(first, "c/rank_0", 3));
        CHECK(holds(second, "c/rank_1", 3));
        CHECK(SCR_Complete_restart(valid) == !valid);
        check_unstaged();
        CHECK(!file_exists(first) && !file_exists(second));
    }
    end();
}

CASE(a_broadcast_of_an_unknown_name_fails_everywhere_and_harms_nothing) {
    write_three();
    ALONE(write_text("deck", "input"));
    begin("");
    SUCCEEDS(SCR_Start_restart(NULL));
    FAILS(SCR_Bcast_file("c/nothing"));
    FAILS(SCR_Bcast_file("deck"));
    FAILS(SCR_Bcast_file(me.rank == 1 ? NULL : "c/rank_0"));
    FAILS(SCR_Bcast_file(rank_file("c", me.rank)));
    expect(rank_file("c", me.rank), 3);
    SUCCEEDS(SCR_Complete_restart(1));
    end();
}

/* ---- A prefix that SCR wrote ---- */

/* Arguments: settings, and the name that should be on offer. Copies each file to got/. */
CASE(copies_the_offer) {
    begin(arguments[0]);
    CHECK_TEXT(offered(), arguments[1]);
    if (*arguments[1]) {
        int count = 0;
        char name[SCR_MAX_FILENAME];
        SUCCEEDS(SCR_Start_restart(NULL));
        SUCCEEDS(SCR_Restart_file_count(&count));
        for (int i = 0; i < count; i++) {
            SUCCEEDS(SCR_Restart_file(i, name, NULL));
            CHECK(strstr(routed(name), "/.scr/"));
            copy_file(routed(name), text("got%s", name + strlen(prefix)));
        }
        SUCCEEDS(SCR_Complete_restart(1));
    }
    write_dataset("next", CKPT, 1);
    const char *list = datasets();
    if (me.rank == 0) write_text("datasets", list);
    end();
}

/* Arguments: settings, and the checkpoints to reject in turn. The one after them is accepted. */
CASE(goes_back) {
    begin(arguments[0]);
    char **name = arguments + 1;
    for (; name[1]; name++)
        reject(*name);
    CHECK_TEXT(offered(), *name);
    end();
}

/* Writes, as SCR's samples do, the checkpoint that the second argument names. */
CASE(writes_like_scr) {
    begin_asking(arguments[0]);
    SUCCEEDS(SCR_Start_output(arguments[1], CKPT));
    put(text("%s/rank_%d.ckpt", arguments[1], me.rank), 1);
    SUCCEEDS(SCR_Complete_output(1));
    end();
}

CASE(drops_everything) {
    begin("");
    while (*offered())
        SUCCEEDS(SCR_Drop(offered()));
    end();
}

CASE(fails_to_start) {
    FAILS(SCR_Init());
}
