#include "prefixes.h"

#include "ckpt_tools.h"
#include "scr/metadata/prefix.h"

#include <inttypes.h>

static char *index_text(const char *path) {
    ckpt_scr_prefix prefix;
    ASSERT_OK(ckpt__scr_prefix_open(&prefix, scratch("%s", path)));
    char *all = text("%s", "");
    for (size_t i = 0; i < prefix.count; i++) {
        const ckpt_scr_dataset *d = &prefix.datasets[i];
        all = text("%s%s%" PRId64 ":%s%s%s", all, i > 0 ? " " : "", d->descriptor.id,
                   d->descriptor.name, d == prefix.current ? "*" : "", d->failed ? "!" : "");
    }
    ckpt__scr_prefix_close(&prefix);
    return all;
}

static void check_same_tree(const char *path) {
    cr_assert_str_eq(tree_file_text(text("back/.scr/%s", path)),
                     tree_file_text(text("run42/.scr/%s", path)));
}

Test(to_scr, a_round_trip_gives_the_files_and_metadata_that_scr_wrote) {
    unpack_prefix("v3-odd-files");
    ASSERT_RAN(CONVERT("from-scr", "run42", "in"));
    ASSERT_RAN(RUN_MPI(3, "ckpt-convert", "to-scr", "in", "back"));
    ASSERT_RAN(RUN("diff", "-r", "-x", ".scr", "run42", "back"));
    for (int id = 1; id <= 4; id++) {
        check_same_tree(text("scr.dataset.%d/rank2file", id));
        check_same_tree(text("scr.dataset.%d/rank2file.0.0", id));
        check_same_tree(text("scr.dataset.%d/summary.scr", id));
        edit_tree("run42/.scr/index.scr", LIST("DSET", text("%d", id), "FLUSHED"), NULL);
        edit_tree("back/.scr/index.scr", LIST("DSET", text("%d", id), "FLUSHED"), NULL);
    }
    check_same_tree("index.scr");
}

Test(to_scr, a_step_of_any_program_gets_every_key_that_scr_needs) {
    ckpt_container *c = open_scratch("in", CKPT_CREATE);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, 7, "my ckpt", CKPT_CHECKPOINT, &w));
    ckpt_set_origin(w, 3, 5000);
    ASSERT_OK(ckpt_put_file(w, "d/a", "a", 1, 0));
    ASSERT_OK(ckpt_put_file(w, "top", "t", 1, CKPT_SHARED));
    ckpt_act_as(w, 2);
    ASSERT_OK(ckpt_put_file(w, "d/b", "b", 1, 0));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));

    run_result result = CONVERT("to-scr", "in", "p");
    ASSERT_RAN(result);
    ASSERT_CONTAINS(result.out, "SCR restarts from my ckpt on 3 ranks");
    const char *entry = "COMPLETE=1 DSET{CKPT=7 COMPLETE=1 CREATED=5 FILES=3 FLAG_CKPT=1 "
                        "FLAG_OUTPUT=0 ID=7 NAME=my ckpt SIZE=3}";
    const char *index = tree_file_text("p/.scr/index.scr");
    ASSERT_CONTAINS(index, text("CURRENT=my ckpt DSET{7{%s FLUSHED=2", entry));
    ASSERT_CONTAINS(index, "}} NAME{my ckpt{DSET=7}} VERSION=2");
    cr_assert_str_eq(tree_file_text("p/.scr/scr.dataset.7/summary.scr"),
                     text("%s VERSION=6", entry));
    cr_assert_str_eq(tree_file_text("p/.scr/scr.dataset.7/rank2file"),
                     "LEVEL=1 RANK{0{FILE=.0.0 OFFSET=0}} RANKS=3");
    cr_assert_str_eq(tree_file_text("p/.scr/scr.dataset.7/rank2file.0.0"),
                     "LEVEL=0 RANK{0{FILE{d/a top}} 1 2{FILE=d/b}} RANKS=3");
    cr_assert_str_eq(read_file(scratch("p/d/b"), NULL), "b");
}

Test(to_scr, a_long_list_is_split_and_every_leaf_states_the_jobs_size) {
    enum { RANKS = 100000 };
    ckpt_container *c = open_scratch("in", CKPT_CREATE);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, 1, "wide", CKPT_CHECKPOINT, &w));
    ckpt_set_origin(w, RANKS, 5000);
    for (int rank = 0; rank < RANKS; rank += RANKS / 3) {
        ckpt_act_as(w, rank);
        ASSERT_OK(ckpt_put_file(w, text("f%d", rank), "x", 1, 0));
    }
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    ASSERT_RAN(CONVERT("to-scr", "in", "p"));

    ckpt_kvtree root = {0};
    ASSERT_OK(ckpt__kvtree_load(&root, scratch("p/.scr/scr.dataset.1/rank2file"), 0));
    const ckpt_kv *pointers = ckpt__kv_child(&root.root, "RANK");
    cr_assert_eq(pointers->count, 3);
    for (uint32_t i = 0; i < pointers->count; i++) {
        ckpt_kvtree leaf = {0};
        const char *suffix = ckpt__kv_text(pointers->children[i], "FILE");
        ASSERT_OK(ckpt__kvtree_load(&leaf, scratch("p/.scr/scr.dataset.1/rank2file%s", suffix), 0));
        cr_assert_eq(ckpt__kv_number(&leaf.root, "RANKS", 0), RANKS);
        ckpt__kvtree_free(&leaf);
    }
    ckpt__kvtree_free(&root);
    ASSERT_RAN(RUN_MPI(2, "ckpt-convert", "from-scr", "p", "back"));
    cr_assert_str_eq(files_text("back", 1), "f0@0 f33333@33333 f66666@66666 f99999@99999");
}

Test(to_scr, the_current_checkpoint_and_failure_marks_are_kept) {
    unpack_prefix("v3-failed");
    ASSERT_EXIT(CONVERT("from-scr", "run42", "in"), 1);
    ASSERT_RAN(CONVERT("to-scr", "in", "all"));
    cr_assert_str_eq(index_text("all"), "1:ckpt.1 2:ckpt.2* 3:ckpt.3!");
    ASSERT_RAN(CONVERT("to-scr", "in", "some", "--steps", "1,3"));
    cr_assert_str_eq(index_text("some"), "1:ckpt.1* 3:ckpt.3!");
}

Test(to_scr, numbers_and_labels_that_scr_cannot_use_are_replaced) {
    add_step("in", 0, "", CKPT_CHECKPOINT, LIST("a"));
    add_step("in", 100, "twin", CKPT_CHECKPOINT, LIST("b"));
    add_step("in", INT64_MAX, "twin", CKPT_CHECKPOINT, LIST("c"));
    run_result result = CONVERT("to-scr", "in", "p");
    ASSERT_RAN(result);
    ASSERT_CONTAINS(result.err, "step 100 is named scr.dataset.2");
    cr_assert_str_eq(index_text("p"), "1:scr.dataset.1 2:scr.dataset.2 3:twin*");
}

Test(to_scr, the_current_checkpoint_wins_a_contested_path) {
    add_step("in", 1, "old", CKPT_CHECKPOINT, LIST("only", "state/part"));
    add_step("in", 3, "abandoned", CKPT_CHECKPOINT, LIST("state"));
    add_step("in", 4, "shallow", CKPT_CHECKPOINT, LIST("deep"));
    add_step("in", 2, "current", CKPT_CHECKPOINT, LIST("deep/part", "state"));
    run_result result = RUN_MPI(2, "ckpt-convert", "to-scr", "in", "p");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "step 3 is skipped: another step has taken the path state");
    ASSERT_CONTAINS(result.err, "step 4 is skipped: another step has taken the path deep");
    cr_assert_str_eq(index_text("p"), "2:current*");
    cr_assert_str_eq(list_dir(scratch("p")), ".scr deep state");
    cr_assert_str_eq(read_file(scratch("p/state"), NULL), "current");
}

Test(to_scr, what_scr_cannot_hold_is_named) {
    add_step("in", 1, "meddler", CKPT_CHECKPOINT, LIST(".scr/halt.scr"));
    ckpt_container *c = open_scratch("in", CKPT_APPEND);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, 2, "annotated", CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_attr(w, NULL, "units", CKPT_TEXT, "m", 1));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_begin(c, 3, "field", CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_array(w, "rho", CKPT_U8, &(ckpt_box){0}, "x", 0));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    const char *said[] = {"among SCR's metadata", "1 attribute, such as units", "rho is an array"};
    for (int step = 1; step <= 3; step++) {
        run_result result = CONVERT("to-scr", "in", text("p%d", step), "--step", text("%d", step));
        ASSERT_EXIT(result, 1);
        ASSERT_CONTAINS(result.err, said[step - 1]);
    }
    cr_assert_str_eq(list_dir(scratch_dir()), "in p2");
}

Test(to_scr, a_damaged_step_is_skipped_and_leaves_no_file) {
    add_step("in", 1, "sound", CKPT_CHECKPOINT, LIST("old/a"));
    ckpt_container *c = open_scratch("in", CKPT_APPEND);
    ckpt_writer *w;
    ASSERT_OK(ckpt_begin(c, 2, "rotten", CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_file(w, "new/a", "fine", 4, 0));
    ASSERT_OK(ckpt_put_file(w, "new/b", "spoil me", 8, 0));
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    size_t size;
    const char *bytes = read_file(scratch("in"), &size),
               *payload = memmem(bytes, size, "spoil me", 8);
    flip_byte(scratch("in"), (uint64_t)(payload - bytes));

    run_result result = RUN_MPI(2, "ckpt-convert", "to-scr", "in", "p");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "step 2 is skipped");
    cr_assert_str_eq(index_text("p"), "1:sound*");
    cr_assert_str_eq(list_dir(scratch("p")), ".scr old");
}

Test(to_scr, a_directory_in_use_is_never_touched) {
    add_step("in", 1, "one", CKPT_CHECKPOINT, LIST("a"));
    write_text(scratch("p/a"), "precious");
    ASSERT_EXIT(CONVERT("to-scr", "in", "p"), 3);
    ASSERT_EXIT(CONVERT("to-scr", "in", "in"), 3);
    cr_assert_str_eq(read_file(scratch("p/a"), NULL), "precious");
    make_dirs(scratch("empty"));
    ASSERT_RAN(CONVERT("to-scr", "in", "empty/"));
    cr_assert_str_eq(list_dir(scratch_dir()), "empty in p");
}
