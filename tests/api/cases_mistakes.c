/* A mistake on any one rank gives every rank the same status, and a message that names the cause.
 * No case checks the local calls: a program that checks only collective ones must be correct. */
#include "tests/api/sample.h"

enum { BYTES = 40000 };

/* One rank's view of an attempt. Every rank calls the mistake, and one is `guilty`. */
typedef struct {
    const job *j;
    bool guilty;
    ckpt_writer *w;
    ckpt_reader *r;
    uint8_t *data; /* BYTES, the same on every rank */
} attempt;

typedef struct {
    void (*make)(attempt *a);
    ckpt_status status;
    const char *cause;
} mistake;

/* ---- Writing ---- */

static ckpt_box own_row(const attempt *a) {
    return (ckpt_box){2, {(uint64_t)a->j->size, 10}, {(uint64_t)a->j->rank, 0}, {1, 10}, {0}};
}

static void put_grid(attempt *a, ckpt_box box, unsigned flags) {
    ckpt_put_array(a->w, "grid", CKPT_F32, &box, a->data, flags);
}

static void put_if_guilty(attempt *a, const char *name, unsigned flags) {
    if (a->guilty) ckpt_put_file(a->w, name, a->data, 10, flags);
}

static void name_twice(attempt *a) {
    put_if_guilty(a, "twice", 0);
    put_if_guilty(a, "twice", 0);
}

static void name_twice_across_a_flush(attempt *a) {
    put_if_guilty(a, "twice", 0);
    CHECK_OK(ckpt_flush(a->w));
    put_if_guilty(a, "twice", 0);
}

static void name_of_another_rank(attempt *a) {
    put_if_guilty(a, text("rank/%d", (a->j->rank + 1) % a->j->size), 0);
}

static void file_named_as_an_array(attempt *a) {
    put_if_guilty(a, "field", 0);
}

static void shared_file_differs(attempt *a) {
    a->data[BYTES / 2] ^= a->guilty;
    ckpt_put_file(a->w, "config", a->data, BYTES, CKPT_SHARED);
}

static void attribute_differs(attempt *a) {
    ckpt_put_attr(a->w, "field", "units", CKPT_TEXT, a->guilty ? "m" : "s", 1);
}

static void type_differs(attempt *a) {
    ckpt_box box = own_row(a);
    ckpt_put_array(a->w, "grid", a->guilty ? CKPT_I32 : CKPT_F32, &box, a->data, 0);
}

static void joined_differs(attempt *a) {
    put_grid(a, own_row(a), a->guilty ? 0 : CKPT_JOINED);
}

static void untiled_differs(attempt *a) {
    put_grid(a, own_row(a), a->guilty ? CKPT_UNTILED : 0);
}

/* Defines a mistake in which the guilty rank spoils its box. */
#define BAD_BOX(name, spoil)                                                                       \
    static void name(attempt *a) {                                                                 \
        ckpt_box box = own_row(a);                                                                 \
        if (a->guilty) (spoil);                                                                    \
        put_grid(a, box, 0);                                                                       \
    }

BAD_BOX(shape_differs, box.shape[1]++)
BAD_BOX(rank_of_array_differs, box.ndims = 1)
BAD_BOX(hole, box.count[1]--)
BAD_BOX(overlap, put_grid(a, box, 0))
BAD_BOX(overlap_as_large_as_the_hole, box.start[0] = (box.start[0] + 1) % box.shape[0])
BAD_BOX(box_outside, box.start[1] = 1)
BAD_BOX(box_wraps_round, box.start[1] = UINT64_MAX - 4)
BAD_BOX(strides_in_elements, (box.stride[0] = 10, box.stride[1] = 1))
BAD_BOX(stride_left_out, box.stride[0] = 40)
BAD_BOX(too_many_dimensions, box.ndims = CKPT_MAX_DIMS + 1)
BAD_BOX(negative_dimensions, box.ndims = -1)
BAD_BOX(no_array_data, a->data = NULL)

#define BAD_NAME(name, spelling)                                                                   \
    static void name(attempt *a) {                                                                 \
        put_if_guilty(a, spelling, 0);                                                             \
    }

BAD_NAME(name_climbs, "out/../../x")
BAD_NAME(name_is_absolute, "/etc/x")
BAD_NAME(name_has_a_dot, "out/./x")
BAD_NAME(name_has_an_empty_part, "out//x")
BAD_NAME(name_ends_in_a_slash, "out/")
BAD_NAME(name_is_empty, "")
BAD_NAME(name_is_null, NULL)
BAD_NAME(name_is_too_long, text("%0*d", CKPT_MAX_NAME + 1, 0))
BAD_NAME(name_has_control_characters, "\033[2J/..")

static void unknown_flag(attempt *a) {
    put_if_guilty(a, "flagged", 1 << 10);
}

static void no_file_data(attempt *a) {
    a->data = NULL;
    put_if_guilty(a, "nothing", 0);
}

static void text_without_a_width(attempt *a) {
    if (a->guilty) ckpt_put_array(a->w, "words", CKPT_TEXT, &(ckpt_box){0}, a->data, 0);
}

static void attribute_is_too_large(attempt *a) {
    if (a->guilty)
        ckpt_put_attr(a->w, NULL, "large", CKPT_U8, test_alloc(CKPT_MAX_ATTR + 1),
                      CKPT_MAX_ATTR + 1);
}

static void source_is_missing(attempt *a) {
    if (a->guilty) ckpt_put_path(a->w, "copy", "no-such-source", 0);
}

static void source_is_a_directory(attempt *a) {
    if (a->guilty) ckpt_put_path(a->w, "copy", a->j->dir, 0);
}

static void routed_file_is_never_made(attempt *a) {
    const char *path = NULL;
    if (a->guilty) CHECK_OK(ckpt_route_write(a->w, "forgotten", 0, &path));
}

static void file_buffer_is_reused(attempt *a) {
    if (a->guilty) ckpt_put_file(a->w, "scratch", a->data, BYTES, 0);
    rng_fill(&(rng){2}, a->data, BYTES);
}

static void array_buffer_is_reused(attempt *a) {
    put_grid(a, own_row(a), 0);
    if (a->guilty) rng_fill(&(rng){2}, a->data, BYTES);
}

static const mistake writing[] = {
    {name_twice, CKPT_EEXIST, "twice"},
    {name_twice_across_a_flush, CKPT_EEXIST, "twice"},
    {name_of_another_rank, CKPT_EEXIST, "rank/"},
    {file_named_as_an_array, CKPT_EEXIST, "field"},
    {shared_file_differs, CKPT_EMISMATCH, "config"},
    {attribute_differs, CKPT_EMISMATCH, "units"},
    {type_differs, CKPT_EMISMATCH, "grid"},
    {joined_differs, CKPT_EMISMATCH, "grid"},
    {untiled_differs, CKPT_EMISMATCH, "grid"},
    {shape_differs, CKPT_EMISMATCH, "grid"},
    {rank_of_array_differs, CKPT_EMISMATCH, "grid"},
    {hole, CKPT_ETILING, "grid"},
    {overlap, CKPT_ETILING, "grid"},
    {overlap_as_large_as_the_hole, CKPT_ETILING, "grid"},
    {strides_in_elements, CKPT_EARG, "stride[1] is 1"},
    {stride_left_out, CKPT_EARG, "stride[1] is 0"},
    {box_outside, CKPT_EARG, "grid"},
    {box_wraps_round, CKPT_EARG, "grid"},
    {too_many_dimensions, CKPT_ELIMIT, "grid"},
    {negative_dimensions, CKPT_EARG, "grid"},
    {no_array_data, CKPT_EARG, "grid"},
    {name_climbs, CKPT_EARG, "out/../../x"},
    {name_is_absolute, CKPT_EARG, "/etc/x"},
    {name_has_a_dot, CKPT_EARG, "out/./x"},
    {name_has_an_empty_part, CKPT_EARG, "out//x"},
    {name_ends_in_a_slash, CKPT_EARG, "out/"},
    {name_is_empty, CKPT_EARG, "name"},
    {name_is_null, CKPT_EARG, "name"},
    {name_is_too_long, CKPT_ELIMIT, "4095"},
    {name_has_control_characters, CKPT_EARG, "[2J/.."},
    {unknown_flag, CKPT_EARG, "flag"},
    {no_file_data, CKPT_EARG, "nothing"},
    {text_without_a_width, CKPT_EARG, "words"},
    {attribute_is_too_large, CKPT_ELIMIT, "large"},
    {source_is_missing, CKPT_ENOENT, "no-such-source"},
    {source_is_a_directory, CKPT_EARG, "regular file"},
    {routed_file_is_never_made, CKPT_ENOENT, "forgotten"},
    {file_buffer_is_reused, CKPT_EARG, "scratch"},
    {array_buffer_is_reused, CKPT_EARG, "grid"},
};

static ckpt_status commit_in_one_of_three_ways(const job *j, ckpt_container *c, ckpt_writer *w,
                                               int way) {
    if (way % 3 == 0) return ckpt_commit(w, true);
    if (way % 3 == 1) {
        AGREED(j, ckpt_flush(w));
        return ckpt_commit(w, true);
    }
    CKPT_TRY(AGREED(j, ckpt_commit_async(w, true)));
    return ckpt_wait(c);
}

static void check_diagnosis(const mistake *list, size_t index, ckpt_status status) {
    CHECK_THAT(status == list[index].status && strstr(ckpt_last_error(), list[index].cause),
               "mistake %zu should give %s and name \"%s\", but gave %s: %s", index,
               ckpt_status_name(list[index].status), list[index].cause, ckpt_status_name(status),
               ckpt_last_error());
    CHECK(!strchr(ckpt_last_error(), '\033'));
}

CASE(mistakes, a_bad_put_on_any_rank_fails_the_commit_and_changes_nothing) {
    append_samples(j, NULL, 1, 1);
    uint64_t size = file_size(j->path);
    ckpt_container *c = open_container(j, CKPT_APPEND, "sync=off");
    for (size_t i = 0; i < LENGTH_OF(writing); i++) {
        for (int culprit = 0; culprit < j->size; culprit++) {
            attempt a = {j, j->rank == culprit, begin_checkpoint(c, 2),
                         .data = random_bytes(1, BYTES)};
            put_sample(j, a.w, 2);
            writing[i].make(&a);
            check_diagnosis(writing, i, AGREED(j, commit_in_one_of_three_ways(j, c, a.w, culprit)));
            CHECK_TEXT(step_numbers(c), "1");
        }
    }
    CHECK_OK(ckpt_close(c));
    CHECK_EQ(file_size(j->path), size);
    CHECK_TEXT(list_dir(j->dir), "run.ckpt");

    append_samples(j, NULL, 2, 2);
    c = open_container(j, CKPT_READ, NULL);
    check_sample(j, c, 1, 1);
    check_restart(j, c, 2);
    CHECK_OK(ckpt_close(c));
}

/* ---- Reading: only the guilty rank calls these ---- */

static const ckpt_box corner = {2, {0}, {0, 0}, {2, 2}, {0}};

#define BAD_READ(name, call)                                                                       \
    static void name(attempt *a) {                                                                 \
        ckpt_reader *r = a->r;                                                                     \
        (void)(call);                                                                              \
    }

BAD_READ(no_such_file, ckpt_get_file(r, "absent", 0, 1, a->data))
BAD_READ(no_such_array, ckpt_get_array(r, "absent", CKPT_F64, &corner, a->data, 0))
BAD_READ(no_such_attribute, ckpt_get_attr(r, NULL, "absent", CKPT_I32, &(const void *){0}, NULL))
BAD_READ(no_such_routed_file, ckpt_route_read(r, "absent", &(const char *){0}))
BAD_READ(no_such_writer, ckpt_writer_files(r, 99, &(const ckpt_entry *){0}, &(size_t){0}))
BAD_READ(past_the_end, ckpt_get_file(r, "root", 299, 2, a->data))
BAD_READ(range_wraps_round, ckpt_get_file(r, "root", UINT64_MAX, 2, a->data))
BAD_READ(nowhere_to_put_it, ckpt_get_file(r, "root", 0, 2, NULL))
BAD_READ(array_as_a_file, ckpt_get_file(r, "field", 0, 1, a->data))
BAD_READ(file_as_an_array, ckpt_get_array(r, "root", CKPT_F64, &corner, a->data, 0))
BAD_READ(wrong_type, ckpt_get_array(r, "field", CKPT_I64, &corner, a->data, 0))
BAD_READ(wrong_attribute_type,
         ckpt_get_attr(r, NULL, "version", CKPT_F32, &(const void *){0}, NULL))
BAD_READ(wrong_shape,
         ckpt_get_array(r, "field", CKPT_F64, &(ckpt_box){2, {0, 7}, {0}, {1, 1}, {0}}, a->data, 0))
BAD_READ(wrong_dimensions,
         ckpt_get_array(r, "field", CKPT_F64, &(ckpt_box){1, {0}, {0}, {1}, {0}}, a->data, 0))
BAD_READ(box_past_the_edge, ckpt_get_array(r, "field", CKPT_F64,
                                           &(ckpt_box){2, {0}, {0, 39}, {1, 2}, {0}}, a->data, 0))
BAD_READ(hole_without_the_flag, ckpt_get_array(r, "sparse", CKPT_F64, &corner, a->data, 0))

static const mistake reading[] = {
    {no_such_file, CKPT_ENOENT, "absent"},      {no_such_array, CKPT_ENOENT, "absent"},
    {no_such_attribute, CKPT_ENOENT, "absent"}, {no_such_routed_file, CKPT_ENOENT, "absent"},
    {no_such_writer, CKPT_EARG, "99"},          {past_the_end, CKPT_EARG, "root"},
    {range_wraps_round, CKPT_EARG, "root"},     {nowhere_to_put_it, CKPT_EARG, "root"},
    {array_as_a_file, CKPT_EMISMATCH, "field"}, {file_as_an_array, CKPT_EMISMATCH, "root"},
    {wrong_type, CKPT_EMISMATCH, "f64"},        {wrong_attribute_type, CKPT_EMISMATCH, "version"},
    {wrong_shape, CKPT_EMISMATCH, "field"},     {wrong_dimensions, CKPT_EMISMATCH, "field"},
    {box_past_the_edge, CKPT_EARG, "field"},    {hole_without_the_flag, CKPT_ETILING, "sparse"},
};

CASE(mistakes, a_bad_read_on_any_rank_fails_both_fetch_and_finish) {
    uint8_t *data = test_alloc(BYTES);
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    ckpt_writer *w = begin_checkpoint(c, 1);
    put_sample(j, w, 1);
    ckpt_put_array(w, "sparse", CKPT_F64, &(ckpt_box){2, {2, 2}, {0}, {1, 2}, {0}}, data,
                   CKPT_UNTILED);
    CHECK_OK(ckpt_commit(w, true));
    for (size_t i = 0; i < LENGTH_OF(reading); i++) {
        for (int culprit = 0; culprit < j->size; culprit++) {
            attempt a = {j, .r = select_step(c, 1), .data = data};
            CHECK_OK(ckpt_get_file(a.r, "root", 0, 100, data + 1000));
            if (j->rank == culprit) reading[i].make(&a);
            if (culprit % 2) check_diagnosis(reading, i, AGREED(j, ckpt_fetch(a.r)));
            check_diagnosis(reading, i, AGREED(j, ckpt_finish(a.r, true)));
        }
    }
    check_restart(j, c, 1);
    CHECK_OK(ckpt_close(c));
}
