/* The manual quotes only code that the tests run, and links only to what exists.
 *
 * The line before each C or Fortran fence names the file that it quotes:
 *     <!-- examples/minimal.c -->
 * A quote may be indented differently, and a line of just "..." stands for lines left out. */
#include "tests/support/test.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>

typedef struct {
    char **at;
    size_t count;
} lines;

static lines split_and_unindent(const char *content) {
    char *rest = text("%s", content);
    lines all = {.at = test_alloc((strlen(rest) + 1) * sizeof(char *))};
    for (char *line; (line = strsep(&rest, "\n"));)
        all.at[all.count++] = line + strspn(line, " ");
    return all;
}

/* The line after the first place, from `from` on, where `source` has the lines `part`; or 0. */
static size_t find_lines(lines source, size_t from, lines part) {
    for (; from + part.count <= source.count; from++) {
        size_t same = 0;
        while (same < part.count && strcmp(source.at[from + same], part.at[same]) == 0)
            same++;
        if (same == part.count) return from + same;
    }
    return 0;
}

static bool quotes(lines quote, lines source) {
    size_t from = 0, first = 0;
    for (size_t end = 0; end <= quote.count; end++) {
        if (end < quote.count && strcmp(quote.at[end], "...") != 0) continue;
        if (end > first) {
            from = find_lines(source, from, (lines){quote.at + first, end - first});
            if (from == 0) return false;
        }
        first = end + 1;
    }
    return true;
}

/* The file that a marker line names, or NULL. */
static const char *quoted_file(const char *line) {
    char name[256];
    return sscanf(line, "<!-- examples/%255s -->", name) == 1 ? text("examples/%s", name) : NULL;
}

static lines pages(void) {
    glob_t found;
    cr_assert_eq(glob(SOURCE_DIR "/{,docs/,spec/}*.md", GLOB_BRACE, NULL, &found), 0);
    lines paths = {test_alloc(found.gl_pathc * sizeof(char *)), found.gl_pathc};
    for (size_t i = 0; i < paths.count; i++)
        paths.at[i] = text("%s", found.gl_pathv[i]);
    globfree(&found);
    return paths;
}

/* Gives the number of quotes in the page. */
static size_t check_quotes(const char *path) {
    lines page = split_and_unindent(read_file(path, NULL));
    size_t checked = 0;
    for (size_t i = 1; i < page.count; i++) {
        const char *file = quoted_file(page.at[i - 1]);
        if (!file) {
            bool is_code = strcmp(page.at[i], "```c") == 0 || strcmp(page.at[i], "```fortran") == 0;
            cr_expect_not(is_code, "%s:%zu: put <!-- examples/FILE --> before code", path, i + 1);
            continue;
        }
        lines quote = {page.at + i + 1, 0};
        while (i + 1 + quote.count < page.count && strcmp(quote.at[quote.count], "```") != 0)
            quote.count++;
        lines source = split_and_unindent(read_file(text(SOURCE_DIR "/%s", file), NULL));
        cr_expect(quote.count > 0 && quotes(quote, source), "%s:%zu: this is not in %s", path,
                  i + 1, file);
        checked++;
    }
    return checked;
}

Test(docs, quoted_code_is_in_the_examples) {
    lines paths = pages();
    size_t checked = 0;
    for (size_t i = 0; i < paths.count; i++)
        if (!strstr(paths.at[i], SOURCE_DIR "/spec/")) checked += check_quotes(paths.at[i]);
    cr_assert_gt(checked, 0);
}

Test(docs, a_quote_that_has_drifted_is_noticed) {
    lines source = split_and_unindent("a\n    b\nc\nd");
    cr_assert(quotes(split_and_unindent("b\nc"), source));
    cr_assert(quotes(split_and_unindent("a\n...\nd"), source));
    cr_assert_not(quotes(split_and_unindent("a\nc"), source));
    cr_assert_not(quotes(split_and_unindent("d\n...\na"), source));
}

/* The anchor that a heading gets: its letters and digits in lower case, with dashes for spaces. */
static const char *anchor_of(const char *heading) {
    char *anchor = text("%s", heading), *end = anchor;
    for (const char *at = heading + strspn(heading, "# "); *at; at++)
        if (isalnum((unsigned char)*at) || strchr(" -_", *at))
            *end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
    *end = '\0';
    return anchor;
}

static bool has_anchor(const char *content, const char *anchor) {
    lines page = split_and_unindent(content);
    for (size_t i = 0; i < page.count; i++)
        if (page.at[i][0] == '#' && strcmp(anchor_of(page.at[i]), anchor) == 0) return true;
    return false;
}

Test(docs, a_renamed_heading_is_noticed) {
    const char *page = "# Title\nprose\n## How `ckpt_due` decides, and why";
    cr_assert(has_anchor(page, "how-ckpt_due-decides-and-why"));
    cr_assert_not(has_anchor(page, "how-ckpt_due-decides"));
    cr_assert_not(has_anchor(page, "prose"));
}

Test(docs, the_readme_links_to_every_page) {
    const char *readme = read_file(SOURCE_DIR "/README.md", NULL);
    lines paths = pages();
    for (size_t i = 0; i < paths.count; i++) {
        const char *page = paths.at[i] + strlen(SOURCE_DIR "/");
        if (strstr(page, "docs/") == page) ASSERT_CONTAINS(readme, text("](%s)", page));
    }
}

Test(docs, relative_links_lead_to_files_and_headings) {
    lines paths = pages();
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.at[i];
        int directory_length = (int)(strrchr(path, '/') - path);
        for (const char *at = read_file(path, NULL); (at = strstr(at, "]("));) {
            at += 2;
            const char *target = text("%.*s", (int)strcspn(at, "#)"), at);
            if (strstr(target, "://")) continue;
            const char *file = *target ? text("%.*s/%s", directory_length, path, target) : path;
            cr_expect(file_exists(file), "%s links to %s, which is missing", path, target);
            at += strlen(target);
            if (*at != '#' || !file_exists(file)) continue;
            const char *anchor = text("%.*s", (int)strcspn(at + 1, ")"), at + 1);
            cr_expect(has_anchor(read_file(file, NULL), anchor),
                      "%s links to %s#%s, which is no heading", path, target, anchor);
        }
    }
}
