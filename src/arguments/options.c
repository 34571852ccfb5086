#include "options.h"

#include "durations.h"
#include "format/step.h"
#include "util/checksum.h"
#include "util/signals.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_CHUNK = 256 << 10, DEFAULT_SET_SIZE = 8, LONGEST_KEY = 255 };

static const char blanks[] = " \t\r\n";

static ckpt_status parse_choice(const char *value, const char *no, const char *yes, bool *out) {
    *out = strcasecmp(value, yes) == 0;
    if (*out || strcasecmp(value, no) == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be %s or %s", no, yes);
}

static ckpt_status parse_io(const char *value, ckpt_io *out) {
    static const char *const names[] = {"mpiio", "posix", "collective"};
    for (*out = CKPT_IO_MPIIO; *out <= CKPT_IO_COLLECTIVE; ++*out)
        if (strcasecmp(value, names[*out]) == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be mpiio, collective or posix");
}

static bool parse_digits(const char *value, uint64_t *number, char **rest) {
    errno = 0;
    *number = strtoull(value, rest, 10);
    return isdigit((unsigned char)value[0]) && errno == 0 && *number <= INT_MAX;
}

static ckpt_status parse_count(const char *value, uint64_t *out) {
    char *rest = NULL;
    if (parse_digits(value, out, &rest) && *rest == '\0') return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be a whole number from 0 to %d", INT_MAX);
}

static ckpt_status parse_subfiles(const char *value, uint64_t *out) {
    *out = CKPT_EACH_NODE;
    if (strcasecmp(value, "node") == 0 ||
        (parse_count(value, out) == CKPT_OK && *out <= CKPT_MOST_SUBFILES))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be node, or a whole number from 0 to %d",
                     CKPT_MOST_SUBFILES);
}

static ckpt_status parse_parity(const char *value, ckpt_code *out) {
    uint64_t data = 0, parity = 0;
    char *rest = NULL;
    *out = (ckpt_code){0};
    if (strcasecmp(value, "off") == 0) return CKPT_OK;
    if (!parse_digits(value, &data, &rest) || *rest != '+' ||
        !parse_digits(rest + 1, &parity, &rest) || *rest != '\0' || data == 0 ||
        data > CKPT_MOST_DATA_CELLS || parity == 0 || parity > CKPT_MOST_PARITY_CELLS)
        return CKPT_FAIL(
            CKPT_EARG,
            "the value must be off, or K+M such as 16+1, with K from 1 to %d and M from 1 to %d",
            CKPT_MOST_DATA_CELLS, CKPT_MOST_PARITY_CELLS);
    *out = (ckpt_code){(int)data, (int)parity};
    return ckpt__code_check(*out);
}

static ckpt_status parse_between(const char *value, uint64_t least, uint64_t most, uint64_t *out) {
    if (parse_count(value, out) == CKPT_OK && *out >= least && *out <= most) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be a whole number from %d to %d", (int)least,
                     (int)most);
}

static ckpt_status parse_redundancy(const char *value, ckpt_options *o) {
    bool is_partner = strcasecmp(value, "partner") == 0;
    o->most_data = is_partner ? 1 : CKPT_MOST_MEMBERS;
    o->most_parity = is_partner || strcasecmp(value, "xor") == 0;
    if (o->most_parity > 0 || strcasecmp(value, "none") == 0 ||
        (strncasecmp(value, "rs:", 3) == 0 &&
         parse_between(value + 3, 1, CKPT_MOST_SET_SIZE - 1, &o->most_parity) == CKPT_OK))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be none, partner, xor, or rs:M to survive the "
                                "loss of M nodes of a set");
}

/* CKPT_ENOENT, with no message, if the key is none of the local tier's. */
static ckpt_status apply_to_tier(ckpt_options *o, const char *key, const char *value) {
    if (strcasecmp(key, "redundancy") == 0) return parse_redundancy(value, o);
    if (strcasecmp(key, "set_size") == 0)
        return parse_between(value, 2, CKPT_MOST_SET_SIZE, &o->set_size);
    if (strcasecmp(key, "drain") == 0) return parse_count(value, &o->drain);
    if (strcasecmp(key, "local_keep") == 0) return parse_between(value, 1, INT_MAX, &o->local_keep);
    if (strcasecmp(key, "local_dir") != 0) return CKPT_ENOENT;
    memcpy(o->local_dir, value, strlen(value) + 1);
    o->has_local_dir = true;
    return CKPT_OK;
}

static ckpt_status check_tier(const ckpt_options *o) {
    if (!o->has_local_dir) return CKPT_OK;
    if (o->most_parity >= o->set_size)
        return CKPT_FAIL(CKPT_EARG, "redundancy=rs:%d needs a set_size above %d",
                         (int)o->most_parity, (int)o->most_parity);
    return ckpt__context(ckpt__code_check((ckpt_code){(int)o->most_data, (int)o->most_parity}),
                         "option redundancy");
}

static ckpt_status parse_sectors(const char *value, uint64_t most, uint64_t *out) {
    static const struct {
        const char *suffix;
        unsigned shift;
    } units[] = {{"", 0}, {"K", 10}, {"KiB", 10}, {"M", 20}, {"MiB", 20}};
    char *rest = NULL;
    uint64_t number = 0;
    bool is_number = parse_digits(value, &number, &rest);
    for (size_t i = 0; is_number && i < sizeof units / sizeof *units; i++) {
        *out = number << units[i].shift;
        if (strcasecmp(rest, units[i].suffix) == 0 && *out > 0 && *out <= most &&
            *out % CKPT_SECTOR_BYTES == 0)
            return CKPT_OK;
    }
    return CKPT_FAIL(
        CKPT_EARG, "the value must be a multiple of 4096 bytes up to %dM, such as 65536, 64K or 1M",
        (int)(most >> 20));
}

static ckpt_status add_hint(ckpt_options *options, const char *key, const char *value) {
    size_t used = 0, key_size = strlen(key) + 1, value_size = strlen(value) + 1;
    while (options->hints[used])
        used += strlen(options->hints + used) + 1;
    if (key_size + value_size >= sizeof options->hints - used)
        return CKPT_FAIL(CKPT_ELIMIT, "MPI-IO hints may take %zu bytes in all",
                         sizeof options->hints);
    memcpy(options->hints + used, key, key_size);
    memcpy(options->hints + used + key_size, value, value_size);
    return CKPT_OK;
}

static ckpt_status apply(ckpt_options *o, const char *key, const char *value, bool from_program) {
    bool keep = strcasecmp(key, "keep") == 0, sync = strcasecmp(key, "sync") == 0;
    if ((keep || sync) && !from_program)
        return CKPT_FAIL(CKPT_EARG, "only the program may set it, since it can lose data");
    if (keep) return parse_count(value, &o->keep);
    if (sync) return parse_choice(value, "on", "off", &o->skip_sync);
    if (strcasecmp(key, "codec") == 0) {
        o->codec_given = true;
        return ckpt__codec_parse(value, &o->codec, &o->level);
    }
    if (strcasecmp(key, "incremental") == 0)
        return parse_choice(value, "off", "on", &o->incremental);
    if (strcasecmp(key, "io") == 0) return parse_io(value, &o->io);
    if (strcasecmp(key, "threads") == 0) return parse_choice(value, "on", "off", &o->no_threads);
    if (strcasecmp(key, "direct") == 0) {
        o->direct_chosen = strcasecmp(value, "auto") != 0;
        if (!o->direct_chosen || parse_choice(value, "off", "on", &o->direct) == CKPT_OK)
            return CKPT_OK;
        return CKPT_FAIL(CKPT_EARG, "the value must be auto, on or off");
    }
    if (strcasecmp(key, "chunk") == 0) return parse_sectors(value, CKPT_MAX_CHUNK, &o->chunk_bytes);
    if (strcasecmp(key, "align") == 0) return parse_sectors(value, CKPT_MAX_ALIGN, &o->align);
    if (strcasecmp(key, "aggregators") == 0) return parse_count(value, &o->aggregators);
    if (strcasecmp(key, "subfiles") == 0) {
        o->subfiles_given = true;
        return parse_subfiles(value, &o->subfiles);
    }
    if (strcasecmp(key, "parity") == 0) {
        o->parity_given = true;
        return parse_parity(value, &o->parity);
    }
    if (strcasecmp(key, "every") == 0) return ckpt__parse_duration(value, &o->every);
    if (strcasecmp(key, "mtbf") == 0) return ckpt__parse_duration(value, &o->mtbf);
    if (strcasecmp(key, "walltime") == 0) return ckpt__parse_duration(value, &o->walltime);
    if (strcasecmp(key, "signal") == 0) return ckpt__parse_signals(value, &o->signals);
    if (strncasecmp(key, "mpi.", 4) == 0 && key[4]) return add_hint(o, key + 4, value);
    if (strcasecmp(key, "stage_dir") == 0) {
        memcpy(o->stage_dir, value, strlen(value) + 1);
        return CKPT_OK;
    }
    ckpt_status status = apply_to_tier(o, key, value);
    if (status != CKPT_ENOENT) return status;
    return CKPT_FAIL(CKPT_EARG,
                     "there is no such option; valid are codec, incremental, keep, sync, "
                     "io, stage_dir, threads, direct, chunk, align, aggregators, subfiles, parity, "
                     "local_dir, redundancy, set_size, drain, local_keep, every, mtbf, signal, "
                     "walltime and mpi.KEY");
}

/* Copies up to one of `ends`, and moves `*text` there. False if that is nothing, or too long. */
static bool take_word(const char **text, const char *ends, char *word, size_t capacity) {
    size_t size = strcspn(*text, ends);
    if (size == 0 || size >= capacity) return false;
    memcpy(word, *text, size);
    word[size] = '\0';
    *text += size;
    return true;
}

static bool take_setting(const char **text, char key[LONGEST_KEY + 1], char value[PATH_MAX]) {
    if (!take_word(text, "= \t\r\n", key, LONGEST_KEY + 1)) return false;
    *text += strspn(*text, blanks);
    if (*(*text)++ != '=') return false;
    bool apart = strspn(*text, blanks) > 0;
    *text += strspn(*text, blanks);
    /* In "stage_dir= keep=2" the value is missing. */
    if (**text != '"')
        return take_word(text, blanks, value, PATH_MAX) && !(apart && strchr(value, '='));
    ++*text;
    return take_word(text, "\"", value, PATH_MAX) && *(*text)++ == '"';
}

/* Whether a comma or semicolon in the value seems meant to part it from the next option. */
static bool runs_on(const char *value) {
    const char *mark = strpbrk(value, ",;");
    return mark && (strchr(mark, '=') || strchr(",;", value[strlen(value) - 1]));
}

/* A local_dir that is missing is bypassed, so a slip of the pen would switch the tier off. */
static ckpt_status check_bare_directory(const char *value) {
    if (!runs_on(value) && !strchr("~$'", value[0])) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "put only spaces between options, and write the path out, since no "
                                "shell expands it; if this is its name, put it in double quotes");
}

static ckpt_status apply_all(ckpt_options *options, const char *text, bool from_program) {
    while (text && *(text += strspn(text, blanks))) {
        char key[LONGEST_KEY + 1], value[PATH_MAX];
        const char *setting = text;
        if (!take_setting(&text, key, value))
            return CKPT_FAIL(CKPT_EARG,
                             "options have the form \"key=value key=value\", unlike \"%.80s\"",
                             setting);
        ckpt_status status = apply(options, key, value, from_program);
        if (status != CKPT_OK && runs_on(value))
            status = CKPT_FAIL(status, "put spaces, and nothing else, between options");
        if (status == CKPT_OK && strcasecmp(key, "local_dir") == 0 && text[-1] != '"')
            status = check_bare_directory(value);
        CKPT_TRY(ckpt__context(status, "option %s=%s", key, value));
    }
    return CKPT_OK;
}

ckpt_status ckpt__options_amend(const char *text, ckpt_options *options) {
    ckpt_options before;
    memcpy(&before, options, sizeof before);
    CKPT_TRY(apply_all(options, text, true));
    before.most_data = options->most_data;
    before.most_parity = options->most_parity;
    before.set_size = options->set_size;
    before.drain = options->drain;
    if (ckpt__checksum(&before, sizeof before) != ckpt__checksum(options, sizeof before))
        return CKPT_FAIL(CKPT_EARG, "a step may have its own redundancy, set_size and drain only");
    CKPT_TRY(apply_all(options, getenv("CKPT_OPTIONS"), false));
    return check_tier(options);
}

ckpt_status ckpt__options_parse(const char *text, ckpt_options *options) {
    memset(options, 0, sizeof *options);
    options->codec = CKPT_CODEC_NONE;
    options->chunk_bytes = DEFAULT_CHUNK;
    options->set_size = DEFAULT_SET_SIZE;
    options->drain = 1;
    options->local_keep = 2;
    CKPT_TRY(parse_redundancy(ckpt__code_check((ckpt_code){2, 1}) == CKPT_OK ? "xor" : "partner",
                              options));
    CKPT_TRY(apply_all(options, text, true));
    CKPT_TRY(ckpt__context(apply_all(options, getenv("CKPT_OPTIONS"), false), "CKPT_OPTIONS"));
    return check_tier(options);
}
