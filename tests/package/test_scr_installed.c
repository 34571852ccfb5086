/* libscr as it is installed, and the guard that keeps it off a real SCR. */
#include "tests/package/outside.h"

static run_result install(void) {
    return RUN(CMAKE, "--install", BUILD_DIR, "--prefix", scratch("prefix"));
}

/* `table` is nm's option for the symbols that a program can link to. */
static char *exports(const char *table, const char *library) {
    return RUN_SHELL("nm %s -P --defined-only prefix/" LIBDIR "/%s | grep -v ':$' | cut -d' ' -f1 |"
                     "LC_ALL=C sort",
                     table, library)
        .out;
}

Test(scr_installed, the_libraries_export_the_calls_of_the_header_and_no_more) {
    ASSERT_RAN(install());
    ASSERT_RAN(RUN_SHELL("sed -n 's/^[a-z].*[ *]\\(SCR_[A-Za-z_]*\\)(.*/\\1/p' prefix/include/scr.h"
                         "| LC_ALL=C sort >calls"));
    const char *c = read_file(scratch("calls"), NULL);
    const char *fortran = RUN_SHELL("grep -v -e Configf -e Get_version calls | tr A-Z a-z |"
                                    "sed 's/$/_/' | LC_ALL=C sort - calls")
                              .out;
    ASSERT_CONTAINS(c, "SCR_Bcast_file\n");
    cr_assert_str_eq(exports("-D", "libscr.so"), c);
    cr_assert_str_eq(exports("-g", "libscr.a"), c);
    cr_assert_str_eq(exports("-D", "libscrf.so"), fortran);
    cr_assert_str_eq(exports("-g", "libscrf.a"), fortran);
    ASSERT_CONTAINS(RUN("readelf", "-d", "prefix/" LIBDIR "/libscr.so").out, "[libscr.so]");
    ASSERT_CONTAINS(RUN("readelf", "-d", "prefix/" LIBDIR "/libscrf.so").out, "[libscrf.so]");
}

Test(scr_installed, a_program_builds_with_find_package_and_each_target) {
    ASSERT_RAN(install());
    copy_out("tests/package/scr", "campaign");
    copy_out("examples/scr_campaign.c", "campaign");
    build_project("campaign", "-DCMAKE_PREFIX_PATH=\"$PWD/prefix\"");
    const char *targets[] = {"scr", "scr-static", "scrf", "scrf-static"};
    for (size_t i = 0; i < LENGTH_OF(targets); i++)
        ASSERT_CONTAINS(RUN(scratch("campaign.build/with_%s", targets[i])).out,
                        text("step %zu0:", i + 1));
}

Test(scr_installed, a_cxx_program_links) {
    need_program("c++");
    ASSERT_RAN(install());
    write_text(scratch("use.cpp"), "#include <scr.h>\nint main() { return !SCR_Get_version(); }\n");
    ASSERT_RAN(RUN_SHELL("c++ -Iprefix/include use.cpp -Lprefix/" LIBDIR " -lscr -o use"));
}

Test(scr_installed, it_installs_over_itself) {
    ASSERT_RAN(install());
    ASSERT_RAN(install());
}

Test(scr_installed, it_never_installs_over_a_real_scr) {
    const char *files[] = {"include/scr.h", LIBDIR "/libscr.so", "lib64/libscrf.a",
                           "share/scr/cmake/scrConfig.cmake"};
    for (size_t i = 0; i < LENGTH_OF(files); i++) {
        remove_tree(scratch("prefix"));
        write_text(scratch("prefix/%s", files[i]), "the real SCR");
        run_result stopped = install();
        ASSERT_EXIT(stopped, 1);
        ASSERT_CONTAINS(stopped.err, "-DCKPT_WITH_SCR=OFF");
        cr_assert_str_eq(read_file(scratch("prefix/%s", files[i]), NULL), "the real SCR");
        cr_assert_not(file_exists(scratch("prefix/include/scrf.h")));
    }
}
