/* What the tools parse and print. */
#include "tests/support/test.h"
#include "tools/common/json.h"
#include "tools/common/parse.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"

#include <inttypes.h>
#include <locale.h>

static void use_utf8(void) {
    cr_assert_not_null(setlocale(LC_CTYPE, "C.UTF-8"));
}

TestSuite(text, .init = use_utf8);

Test(text, controls_and_invalid_utf8_are_escaped_and_letters_are_not) {
    cr_assert_str_eq(CLI_ESCAPED("a\033[2J\n\x7f"), "a\\x1b[2J\\x0a\\x7f");
    cr_assert_str_eq(CLI_ESCAPED("\xc2\x9b \x9b \xff \xe6\xb8"),
                     "\\xc2\\x9b \\x9b \\xff \\xe6\\xb8");
    const char right_to_left[] = {'\xe2', '\x80', '\xae', '\0'};
    cr_assert_str_eq(CLI_ESCAPED(right_to_left), "\\xe2\\x80\\xae");
    cr_assert_str_eq(CLI_ESCAPED("température 温度"), "température 温度");
    cr_assert_str_eq(CLI_ESCAPED(""), "");
}

Test(text, bash_reads_a_quoted_word_back_unchanged) {
    const char *words[] = {"plain.ckpt", "", "a b", "it's", "$HOME `x` \\ *", "a\nb\377c'\\", "~"};
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        cr_assert_str_eq(RUN("bash", "-c", text("printf '<%%s>' %s", CLI_QUOTED(words[i]))).out,
                         text("<%s>", words[i]));
}

Test(text, any_bytes_make_a_valid_json_string) {
    json_auto_t *mixed = cli_json_text("é\xff温\xed\xa0\x80");
    cr_assert_str_eq(json_string_value(mixed), "é\\xff温\\xed\\xa0\\x80");
    for (uint64_t seed = 0; seed < 500; seed++) {
        char *bytes = random_bytes(seed, 24);
        bytes[23] = '\0';
        json_auto_t *value = cli_json_text(bytes);
        json_auto_t *checked = json_string(json_string_value(value));
        cr_assert_not_null(checked, "seed %" PRIu64, seed);
    }
}

Test(text, sizes_and_times_roll_over_at_their_units) {
    cr_assert_str_eq(cli_size(1023).text, "1023 B");
    cr_assert_str_eq(cli_size(1536).text, "1.5 KiB");
    cr_assert_str_eq(cli_size((1 << 20) - 1).text, "1.0 MiB");
    cr_assert_str_eq(cli_size(UINT64_MAX).text, "16.0 EiB");
    cr_assert_str_eq(cli_duration(59.7).text, "1 min 0 s");
    cr_assert_str_eq(cli_duration(7320).text, "2 h 2 min");
    cr_assert_str_eq(cli_time(-1).text, "1969-12-31T23:59:59Z");
}

Test(parse, a_number_is_whole_decimal_and_in_range) {
    int64_t number = 0;
    ASSERT_OK(cli_parse_number("n", " -010 \r\n", -10, 10, &number));
    cr_assert_eq(number, -10);
    const char *bad[] = {"", " ", "1x", "0x1", "1.0", "1e1", "1 2", "11", "99999999999999999999"};
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        ASSERT_STATUS(cli_parse_number("n", bad[i], -10, 10, &number), CKPT_EARG);
}

Test(parse, a_size_takes_binary_units_in_any_case) {
    const char *good[] = {"2097152", "2048k", "2 MiB", "2mb", " 2M ", "2097152B"};
    const char *bad[] = {"", "M", "-1", "2X", "2iB", "1.5G", "9000P"};
    uint64_t size = 0;
    for (size_t i = 0; i < LENGTH_OF(good); i++) {
        ASSERT_OK(cli_parse_size("s", good[i], &size));
        cr_assert_eq(size, 2 << 20, "%s", good[i]);
    }
    for (size_t i = 0; i < LENGTH_OF(bad); i++)
        ASSERT_STATUS(cli_parse_size("s", bad[i], &size), CKPT_EARG);
}

static const char *chosen(const char *list) {
    static const ckpt_step steps[] = {{.number = -5, .label = ""},
                                      {.number = 10, .label = "twin"},
                                      {.number = 20, .label = "10"},
                                      {.number = 30, .label = "twin"},
                                      {.number = 40, .label = "1-99"}};
    ckpt_buffer numbers = {0};
    ckpt_status status = cli_choose_among(steps, LENGTH_OF(steps), list, &numbers);
    const char *result = status == CKPT_OK ? "" : ckpt_status_name(status);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, numbers); i++)
        result = text("%s%" PRId64 ";", result, CKPT_ITEMS(int64_t, numbers)[i]);
    ckpt__buffer_free(&numbers);
    return result;
}

Test(step_list, takes_numbers_labels_and_ranges) {
    cr_assert_str_eq(chosen(NULL), "-5;10;20;30;40;");
    cr_assert_str_eq(chosen("30, -5 ,30"), "-5;30;");
    cr_assert_str_eq(chosen("twin"), "10;30;");
    cr_assert_str_eq(chosen("15-30"), "20;30;");
    cr_assert_str_eq(chosen("..10,35.."), "-5;10;40;");
    cr_assert_str_eq(chosen("-9--1"), "-5;");
}

Test(step_list, a_stride_counts_from_the_start_of_its_range_or_from_zero) {
    cr_assert_str_eq(chosen("10..40:20"), "10;30;");
    cr_assert_str_eq(chosen("0-30:20"), "20;");
    cr_assert_str_eq(chosen("-5..:15"), "-5;10;40;");
    cr_assert_str_eq(chosen("..:20"), "20;40;");
    cr_assert_str_eq(chosen("..10:5"), "-5;10;");
    cr_assert_str_eq(chosen("-9223372036854775808..:9223372036854775803"), "-5;");
    cr_assert_str_eq(chosen("0..40:0"), "CKPT_EARG");
    cr_assert_str_eq(chosen("0..40:-10"), "CKPT_EARG");
    cr_assert_str_eq(chosen("1..40:10"), "CKPT_ENOENT");
    cr_assert_str_eq(chosen(":10"), "CKPT_ENOENT");
}

Test(step_list, a_number_beats_a_label_and_a_label_beats_a_range) {
    cr_assert_str_eq(chosen("10"), "10;");
    cr_assert_str_eq(chosen("1-99"), "40;");
}

Test(step_list, an_item_that_chooses_nothing_is_refused) {
    cr_assert_str_eq(chosen("10,11"), "CKPT_ENOENT");
    cr_assert_str_eq(chosen("50..60"), "CKPT_ENOENT");
    cr_assert_str_eq(chosen("30..10"), "CKPT_EARG");
    cr_assert_str_eq(chosen("10,,20"), "CKPT_EARG");
    cr_assert_str_eq(chosen(""), "CKPT_EARG");
}
