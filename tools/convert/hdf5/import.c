/* from-hdf5. Each rank opens the file for itself with HDF5's serial driver, which unlike the MPI-IO
 * one reads virtual datasets and needs no collective call, and reads its share of the blocks. */
#include "attribute.h"
#include "import_tree.h"
#include "layout.h"
#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"
#include "tools/convert/commands.h"
#include "tools/convert/packing.h"
#include "util/caches.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

static const cli_option number_option = {
    .name = "number",
    .value = "N",
    .help = "number the step of another program's file N (default 0)"};
static const cli_option label_option = {
    .name = "label", .value = "TEXT", .help = "label that step"};

typedef struct {
    importer im;
    ckpt_buffer steps; /* of ckpt_step, in the order of their commits */
    ckpt_arena labels;
    ckpt_status listing;
    ckpt_container *container;
    size_t converted;
} import_run;

/* ---- Which steps the file holds ---- */

static ckpt_status read_bounded(hid_t group, const char *key, int64_t least, int64_t most,
                                int64_t *value) {
    CKPT_TRY(attribute_read_number(group, key, value));
    if (*value >= least && *value <= most) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "attribute %s is out of range", key);
}

static ckpt_status add_step(import_run *run, const char *group_name, int64_t number) {
    H5_SCOPED group = H5Gopen2(run->im.file, group_name, H5P_DEFAULT);
    H5_TRY_READ(group);
    ckpt_step step = {.number = number};
    int64_t flags = 0, writers = 0, serial = 0;
    CKPT_TRY(read_bounded(group, LAYOUT_FLAGS, 0,
                          CKPT_CHECKPOINT | CKPT_OUTPUT | CKPT_FAILED | CKPT_PINNED, &flags));
    flags &= CKPT_CHECKPOINT | CKPT_OUTPUT | CKPT_FAILED | CKPT_PINNED;
    CKPT_TRY(read_bounded(group, LAYOUT_WRITERS, 1, INT_MAX, &writers));
    CKPT_TRY(attribute_read_number(group, LAYOUT_SERIAL, &serial));
    CKPT_TRY(attribute_read_number(group, LAYOUT_TIME, &step.time_ns));
    step.flags = (unsigned)flags;
    step.writers = (int)writers;
    step.serial = (uint64_t)serial;
    ckpt_buffer label = {0};
    ckpt_status status = attribute_read_text(group, LAYOUT_LABEL, &label);
    if (status == CKPT_OK) step.label = ckpt__arena_text(&run->labels, (const char *)label.data);
    ckpt__buffer_free(&label);
    CKPT_TRY(status);
    if (!step.label) return CKPT_NO_MEMORY();
    ckpt__buffer_add(&run->steps, &step, sizeof step);
    return ckpt__buffer_status(&run->steps);
}

static bool names_a_step(const char *name, int64_t *number) {
    size_t skip = strlen(LAYOUT_STEP_PREFIX);
    if (strlen(name) <= skip || !cli_is_number(name + skip, number)) return false;
    char canonical[LAYOUT_NAME_BYTES];
    (void)snprintf(canonical, sizeof canonical, LAYOUT_STEP, *number);
    return strcmp(name, canonical) == 0;
}

static herr_t visit_top_link(hid_t root, const char *name, const H5L_info_t *info, void *context) {
    (void)root;
    import_run *run = context;
    int64_t number = 0;
    ckpt_status status = info->type == H5L_TYPE_HARD && names_a_step(name, &number)
                             ? add_step(run, name, number)
                             : CKPT_FAIL(CKPT_ENOENT, "it is not a step");
    if (status == CKPT_ENOENT || status == CKPT_ECORRUPT)
        import_note(&run->im, "/%s: left out: %s", name, ckpt_last_error());
    else
        run->listing = status;
    return run->listing == CKPT_OK ? H5_ITER_CONT : H5_ITER_STOP;
}

static herr_t visit_top_attr(hid_t root, const char *key, const H5A_info_t *info, void *context) {
    (void)root, (void)info;
    if (strcmp(key, LAYOUT_FORMAT) != 0 && strcmp(key, LAYOUT_CURRENT) != 0)
        import_note(context, "/: attribute %s: left out: it belongs to no step", key);
    return H5_ITER_CONT;
}

static int compare_serials(const void *a, const void *b) {
    uint64_t x = ((const ckpt_step *)a)->serial, y = ((const ckpt_step *)b)->serial;
    return x != y ? ckpt__order(x, y) : ckpt__ascending(a, b);
}

static ckpt_status keep_chosen_steps(import_run *run) {
    ckpt__buffer_sort(&run->steps, sizeof(ckpt_step), ckpt__ascending);
    ckpt_step *steps = CKPT_ITEMS(ckpt_step, run->steps);
    size_t count = CKPT_COUNT(ckpt_step, run->steps), kept = 0;
    ckpt_buffer numbers = {0};
    ckpt_status status =
        cli_choose_among(steps, count, cli_value(run->im.call, &cli_steps_option), &numbers);
    for (size_t i = 0; i < count && kept < CKPT_COUNT(int64_t, numbers); i++)
        if (steps[i].number == CKPT_ITEMS(int64_t, numbers)[kept]) steps[kept++] = steps[i];
    run->steps.size = kept * sizeof *steps;
    ckpt__buffer_free(&numbers);
    /* keep=N goes by the order of commits. */
    ckpt__buffer_sort(&run->steps, sizeof(ckpt_step), compare_serials);
    return status;
}

static ckpt_status list_exported_steps(import_run *run) {
    importer *im = &run->im;
    if (cli_has(im->call, &number_option) || cli_has(im->call, &label_option))
        return CKPT_FAIL(CKPT_EARG, "its steps have numbers and labels; omit --number and --label");
    H5_TRY_READ(H5Aiterate2(im->file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_top_attr, im));
    H5_TRY_READ(H5Literate(im->file, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_top_link, run));
    CKPT_TRY(run->listing);
    return keep_chosen_steps(run);
}

static ckpt_status list_lone_step(import_run *run) {
    const cli_call *call = run->im.call;
    if (cli_has(call, &cli_steps_option))
        return CKPT_FAIL(CKPT_EARG, "to-hdf5 did not write it, so it is one step; omit --steps");
    const char *number = cli_value(call, &number_option);
    ckpt_step step = {
        .label = cli_value(call, &label_option), .flags = CKPT_CHECKPOINT, .writers = call->ranks};
    if (number) CKPT_TRY(cli_parse_number("--number", number, INT64_MIN, INT64_MAX, &step.number));
    ckpt__buffer_add(&run->steps, &step, sizeof step);
    return ckpt__buffer_status(&run->steps);
}

/* Formats that share a suffix with HDF5 files, and are known by their first bytes. */
static ckpt_status explain_unreadable(const char *path) {
    ckpt_status status = ckpt__context(h5_failure(CKPT_ECORRUPT), "not a readable HDF5 file");
    char magic[4] = "";
    FILE *file = fopen(path, "rbe");
    if (file) {
        (void)!fread(magic, sizeof magic, 1, file);
        (void)fclose(file);
    }
    if (memcmp(magic, "CDF", 3) == 0 && magic[3] > 0 && magic[3] <= 5)
        return CKPT_FAIL(
            status,
            "it is classic netCDF, not HDF5; convert it first: nccopy -k netCDF-4 %s new.nc",
            CLI_QUOTED(path));
    if (memcmp(magic, "\x0e\x03\x13\x01", sizeof magic) == 0)
        return CKPT_FAIL(status, "it is HDF4, not HDF5; convert it first: h4toh5 %s new.h5",
                         CLI_QUOTED(path));
    return status;
}

static ckpt_status open_input(import_run *run) {
    importer *im = &run->im;
    struct stat info;
    if (ckpt__stat_afresh(im->input, &info) != 0) return ckpt__fail_errno(errno, "cannot open");
    if (!S_ISREG(info.st_mode)) return CKPT_FAIL(CKPT_EIO, "not a regular file");
    im->progress = cli_progress_start(im->call, "converting", (uint64_t)info.st_size);
    h5_register_lzf();
    H5_SCOPED access = h5_new_file_access();
    im->reader.file = im->file = H5Fopen(im->input, H5F_ACC_RDONLY, access);
    if (im->file < 0) return explain_unreadable(im->input);

    int64_t version = 0;
    ckpt_status status = attribute_read_number(im->file, LAYOUT_FORMAT, &version);
    if (status == CKPT_ENOENT) return list_lone_step(run);
    CKPT_TRY(status);
    if (version < 1 || version > LAYOUT_VERSION)
        return CKPT_FAIL(CKPT_EVERSION, "a newer ckpt-convert wrote it; use that one");
    im->exported = true;
    H5_SCOPED creation = H5Fget_create_plist(im->file);
    hsize_t user_block = 0;
    if (H5Pget_userblock(creation, &user_block) >= 0 && user_block > 0)
        import_note(im, "the user block at the start of the file is left out");
    return list_exported_steps(run);
}

/* ---- Converting them: all collective ---- */

/* CKPT_EREJECTED if something is left out, unless the step is marked as failed. */
static ckpt_status attempt_step(import_run *run, const ckpt_step *step) {
    importer *im = &run->im;
    char group_path[LAYOUT_NAME_BYTES] = "/";
    if (im->exported) (void)snprintf(group_path, sizeof group_path, "/" LAYOUT_STEP, step->number);
    CKPT_TRY(ckpt_begin(run->container, step->number, step->label, step->flags | CKPT_NOT_LOCAL,
                        &im->writer));
    if (im->exported) ckpt_set_origin(im->writer, step->writers, step->time_ns);
    ckpt_spill_index(im->writer, CKPT_USUAL_SPILL);
    im->writers = step->writers;
    im->notes = im->dealt = im->unflushed = im->copied = 0;
    im->failure_agreed = im->has_loss = false;
    ckpt_status status = import_tree(im, group_path);
    if (!im->failure_agreed) status = cli_agree(status);
    if (status == CKPT_OK && !(step->flags & CKPT_FAILED))
        status = cli_agree(im->has_loss ? CKPT_FAIL(CKPT_EREJECTED, "it is incomplete") : CKPT_OK);
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    (void)ckpt__remember(&failure, ckpt_commit(im->writer, failure.status == CKPT_OK));
    ckpt__arena_free(&im->parts);
    return ckpt__recall(&failure);
}

/* Whether the fault lies in the step, so that the others may still convert. */
static bool is_fault_of_step(ckpt_status status) {
    return status == CKPT_ECORRUPT || status == CKPT_EVERSION || status == CKPT_ETILING ||
           status == CKPT_EMISMATCH || status == CKPT_ELIMIT || status == CKPT_EEXIST;
}

static void warn_failed(importer *im, const ckpt_step *step) {
    im->lossy = true;
    cli_progress_clear(&im->progress);
    if (step->flags & CKPT_CHECKPOINT)
        cli_warn(im->call,
                 "step %" PRId64 " is incomplete, so it is kept as failed; to restart from it all "
                 "the same: ckpt-edit current %s %" PRId64,
                 step->number, CLI_QUOTED(im->call->operands[1]), step->number);
    else
        cli_warn(im->call, "step %" PRId64 " is incomplete, so it is kept as failed", step->number);
}

static ckpt_status convert_step(import_run *run, const ckpt_step *step) {
    importer *im = &run->im;
    im->noted = 0;
    /* A step's flags are set at its start, so that an incomplete one is never the current
     * checkpoint. Values are read only in a flush, so the first attempt has mostly just walked the
     * tree. */
    ckpt_step failed = *step;
    failed.flags |= CKPT_FAILED;
    ckpt_status status = attempt_step(run, step);
    bool incomplete = status == CKPT_EREJECTED;
    if (incomplete) status = attempt_step(run, &failed);
    /* Unreadable values show only in the flush, which loses the step. They are rare, so only a
     * further attempt pays for finding them beforehand. */
    if ((status == CKPT_ECORRUPT || status == CKPT_EVERSION) && !im->exported) {
        im->checks_values = incomplete = true;
        status = attempt_step(run, &failed);
    }
    if (status == CKPT_OK && incomplete) warn_failed(im, step);
    run->converted += status == CKPT_OK;
    if (!im->exported || !is_fault_of_step(status)) return status;
    im->notes = im->noted;
    import_note(im, "step %" PRId64 " is left out: %s", step->number, ckpt_last_error());
    return CKPT_OK;
}

/* As when a step is dropped: if the recorded one is not there, the next lower takes its place. */
static ckpt_status choose_current(import_run *run, bool *found, int64_t *number) {
    int64_t recorded = INT64_MAX;
    ckpt_status status = attribute_read_number(run->im.file, LAYOUT_CURRENT, &recorded);
    if (status != CKPT_ENOENT) CKPT_TRY(status);
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(run->container, &steps, &count));
    for (size_t i = 0; i < count && steps[i].number <= recorded; i++) {
        if ((steps[i].flags & (CKPT_CHECKPOINT | CKPT_FAILED)) != CKPT_CHECKPOINT) continue;
        *found = true;
        *number = steps[i].number;
    }
    int64_t current = 0;
    if (*found && ckpt_get_current(run->container, &current) == CKPT_OK)
        *found = current != *number;
    return CKPT_OK;
}

static ckpt_status restore_current(import_run *run) {
    bool differs = false;
    int64_t number = 0;
    CKPT_TRY(cli_agree(choose_current(run, &differs, &number)));
    ckpt_status status = differs ? ckpt_set_current(run->container, number) : CKPT_OK;
    if (status != CKPT_EARG) return status;
    run->im.notes = run->im.noted;
    import_note(&run->im, "step %" PRId64 " is no longer the current checkpoint: %s", number,
                ckpt_last_error());
    return CKPT_OK;
}

static ckpt_status convert_steps(import_run *run) {
    size_t count = CKPT_COUNT(ckpt_step, run->steps);
    for (size_t i = 0; i < count; i++)
        CKPT_TRY(convert_step(run, CKPT_ITEMS(ckpt_step, run->steps) + i));
    if (run->converted == 0 && run->im.lossy)
        return CKPT_FAIL(CKPT_ECORRUPT, "%s: no step could be converted", run->im.input);
    return run->im.exported ? restore_current(run) : CKPT_OK;
}

static ckpt_status import_file(import_run *run, const char *out) {
    const cli_call *call = run->im.call;
    CKPT_TRY(cli_agree(cli_check_distinct(run->im.input, out)));
    CKPT_TRY(cli_agree(ckpt__context(open_input(run), "%s", run->im.input)));
    packing target = {.call = call};
    ckpt_status status =
        packing_open(&target, CKPT_COUNT(ckpt_step, run->steps), run->im.progress.total);
    run->container = target.container;
    return packing_end(&target, status == CKPT_OK ? convert_steps(run) : status);
}

static cli_exit run_command(const cli_call *call) {
    if (cli_has(call, &append_option) && cli_has(call, &cli_force_option))
        return cli_misuse(call, "--append keeps OUT and --force replaces it; give one of them");
    import_run run = {.im = {.call = call, .input = call->operands[0], .file = H5I_INVALID_HID}};
    ckpt_status status = import_file(&run, call->operands[1]);
    cli_progress_clear(&run.im.progress);
    cli_exit result = cli_report(call, status);
    if (status == CKPT_OK)
        printf("%s: %s\n", CLI_ESCAPED(call->operands[1]),
               cli_count(run.converted, "step", "steps").text);
    dataset_reader_free(&run.im.reader);
    h5_release(&run.im.file);
    ckpt__buffer_free(&run.steps);
    ckpt__arena_free(&run.labels);
    return result == CLI_SOUND && run.im.lossy ? CLI_DAMAGED : result;
}

const cli_command from_hdf5_command = {
    .name = "from-hdf5",
    .operands = "IN OUT",
    .summary = "pack an HDF5 file into a container",
    .details = "A file that to-hdf5 wrote gives its steps back. Any other becomes one checkpoint,\n"
               "with an array for each dataset or member of a compound dataset, and a record\n"
               "from which to-hdf5 makes the file again. What cannot be carried over is named;\n"
               "its step is then kept as failed, and the exit status is 1.",
    .examples = "ckpt-convert from-hdf5 run.h5 run.ckpt --options codec=zstd\n"
                "mpiexec -n 8 ckpt-convert from-hdf5 plt0400.h5 run.ckpt --number 400 --append",
    .options = {&cli_steps_option, &number_option, &label_option, &append_option,
                &cli_options_option, &cli_force_option},
    .run = run_command,
};
