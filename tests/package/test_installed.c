/* What `cmake --install` and CPack deliver. */
#include "tests/package/outside.h"

#define PKG_CONFIG "PKG_CONFIG_PATH=prefix/" LIBDIR "/pkgconfig pkg-config"
#define RPATH "-Wl,-rpath,\"$PWD/prefix/" LIBDIR "\""
#define PREFIX_PATH "-DCMAKE_PREFIX_PATH=\"$PWD/prefix\""

/* The tree is moved once installed, so that every test also shows that it can be. */
static void install(void) {
    ASSERT_RAN(RUN(CMAKE, "--install", BUILD_DIR, "--prefix", scratch("first-prefix")));
    ASSERT_RAN(RUN("mv", "first-prefix", "prefix"));
}

static void need_fortran(void) {
    if (!*MPIFORT) cr_skip_test("this build has no Fortran module");
}

static void assert_links_no_mpi(const char *file) {
    run_result libraries = RUN_SHELL("ldd '%s' | cut -d' ' -f1", file);
    ASSERT_CONTAINS(libraries.out, "libz.so");
    cr_assert_null(strstr(libraries.out, "libmpi"), "%s", libraries.report);
}

TestSuite(installed, .init = install);

Test(installed, the_library_exports_the_calls_of_its_headers_and_no_more) {
    run_result exported = RUN_SHELL("nm -D --defined-only prefix/%s/libckpt.so | cut -d' ' -f3 |"
                                    "LC_ALL=C sort",
                                    LIBDIR);
    run_result declared = RUN_SHELL("sed -n 's/^CKPT_API.*[ *]\\(ckpt_[a-z_]*\\)(.*/\\1/p' "
                                    "prefix/include/ckpt*.h | LC_ALL=C sort");
    /* The list is checked in, so that a call cannot vanish from both unnoticed. */
    const char *released = read_file(SOURCE_DIR "/tests/package/exports.txt", NULL);
    cr_assert_str_eq(exported.out, released);
    cr_assert_str_eq(declared.out, released);
}

Test(installed, the_serial_library_has_all_but_ckpt_open_and_links_no_mpi) {
    run_result exported = RUN_SHELL("(nm -D --defined-only prefix/%s/libckpt_serial.so |"
                                    "cut -d' ' -f3; echo ckpt_open) | LC_ALL=C sort",
                                    LIBDIR);
    cr_assert_str_eq(exported.out, read_file(SOURCE_DIR "/tests/package/exports.txt", NULL));
    assert_links_no_mpi("prefix/" LIBDIR "/libckpt_serial.so");
}

Test(installed, a_tool_builds_on_the_serial_library_with_find_package_and_with_pkg_config) {
    need_program("c++");
    copy_out("tests/package/serial", "serial");
    build_project("serial", PREFIX_PATH " -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON");
    cr_assert_str_eq(RUN(scratch("serial.build/walk")).out, "greeting: hello\n");
    ASSERT_RAN(RUN_SHELL("c++ serial/main.cpp -o walk $(%s --cflags --libs ckpt-serial) %s",
                         PKG_CONFIG, RPATH));
    cr_assert_str_eq(RUN(scratch("walk")).out, "greeting: hello\n");
    assert_links_no_mpi("walk");
}

Test(installed, ckpt_edit_links_no_mpi_and_still_shares_its_work) {
    const char *edit = scratch("prefix/bin/ckpt-edit");
    assert_links_no_mpi(edit);
    ASSERT_RAN(RUN_MPI(2, "minimal"));
    run_result copy = RUN_MPI(3, edit, "copy", "run.ckpt", "copy.ckpt");
    ASSERT_RAN(copy);
    cr_assert_str_eq(copy.out, RUN(edit, "copy", "run.ckpt", "copy.ckpt", "--force").out);

    ASSERT_RAN(RUN("rm", "prefix/bin/ckpt-edit-mpi"));
    run_result refused = RUN_MPI(2, edit, "drop", "run.ckpt", "10");
    ASSERT_EXIT(refused, 3);
    ASSERT_CONTAINS(refused.err, "ckpt-edit-mpi cannot be run");
    ASSERT_CONTAINS(RUN(edit, "drop", "run.ckpt", "10").out, "removed step 10");
}

Test(installed, the_static_library_defines_no_name_outside_its_prefix) {
    run_result symbols = RUN_SHELL(
        "nm -gP --defined-only prefix/%s/libckpt.a | grep -v -e ':$' -e '^ckpt_'", LIBDIR);
    cr_assert_str_empty(symbols.out, "%s", symbols.report);
    cr_assert_str_empty(symbols.err, "%s", symbols.report);
}

Test(installed, the_library_has_a_soname_and_no_path_into_the_build) {
    run_result dynamic = RUN("readelf", "-d", "prefix/" LIBDIR "/libckpt.so." CKPT_VERSION);
    ASSERT_CONTAINS(dynamic.out, "soname: [libckpt.so.1]");
    cr_assert_null(strstr(dynamic.out, BUILD_DIR "/lib"));
}

Test(installed, each_tool_runs_and_has_a_man_page_and_a_completion) {
    const char *tools[] = {"ckpt-inspect", "ckpt-edit", "ckpt-convert", "ckpt-bench"};
    for (size_t i = 0; i < LENGTH_OF(tools); i++) {
        ASSERT_CONTAINS(RUN(scratch("prefix/bin/%s", tools[i]), "--version").out, CKPT_VERSION);
        ASSERT_CONTAINS(read_file(scratch("prefix/share/man/man1/%s.1", tools[i]), NULL), ".TH");
        ASSERT_RAN(RUN("bash", "-c",
                       text(". prefix/share/bash-completion/completions/%s && complete -p %s",
                            tools[i], tools[i])));
    }
}

Test(installed, headers_compile_as_c99_and_as_cxx) {
    need_program("c++");
    const char *strict = "-Wall -Wextra -Werror -pedantic-errors -fsyntax-only -Iprefix/include";
    ASSERT_RAN(RUN_SHELL("for header in $(ls prefix/include | grep '\\.h$' | grep -vx scrf.h); do"
                         " echo \"#include <$header>\" >use.c && '%s' -std=c99 %s use.c &&"
                         " c++ -x c++ -std=c++11 -DCKPT_NO_MPI %s use.c || exit; done",
                         MPICC, strict, strict));
}

Test(installed, the_solver_builds_with_find_package) {
    copy_out("examples/heat", "heat");
    build_project("heat", PREFIX_PATH);
    assert_solver_works("heat.build/heat");
}

Test(installed, a_cxx_project_links_the_shared_and_the_static_library) {
    need_program("c++");
    copy_out("tests/package/cxx", "cxx");
    build_project("cxx", PREFIX_PATH);
    ASSERT_RAN(RUN_MPI(2, scratch("cxx.build/with_ckpt")));
    ASSERT_RAN(RUN("rm", "-r", "prefix"));
    ASSERT_RAN(RUN_MPI(2, scratch("cxx.build/with_ckpt_static")));
}

Test(installed, the_solver_builds_with_pkg_config) {
    copy_out("examples/heat", "heat");
    ASSERT_RAN(
        RUN_SHELL("$(%s --variable=mpicc ckpt) heat/*.c -o solver $(%s --cflags --libs ckpt) %s",
                  PKG_CONFIG, PKG_CONFIG, RPATH));
    assert_solver_works("solver");
}

Test(installed, pkg_config_names_all_that_the_static_library_needs) {
    copy_out("examples/heat", "heat");
    ASSERT_RAN(RUN_SHELL("rm prefix/%s/libckpt.so* && '%s' heat/*.c -o solver "
                         "$(%s --static --cflags --libs ckpt)",
                         LIBDIR, MPICC, PKG_CONFIG));
    assert_solver_works("solver");
}

Test(installed, a_project_on_another_mpi_is_refused_when_configured) {
    copy_out("examples/heat", "heat");
    run_result cmake =
        configure("heat", text(PREFIX_PATH " -DMPI_C_COMPILER=mpicc.%s", need_other_mpi()));
    ASSERT_EXIT(cmake, 1);
    ASSERT_CONTAINS(cmake.err, "ckpt was built for " MPI_FAMILY);
}

Test(installed, a_fortran_program_builds_with_find_package_and_with_pkg_config) {
    need_fortran();
    copy_out("tests/package/fortran", "fortran");
    copy_out("examples/plate.f90", "fortran");
    build_project("fortran", PREFIX_PATH);
    ASSERT_RAN(RUN_MPI(2, scratch("fortran.build/plate")));
    ASSERT_RAN(RUN_SHELL("'%s' fortran/plate.f90 -o plate $(%s --cflags --libs ckpt-fortran) %s",
                         MPIFORT, PKG_CONFIG, RPATH));
    ASSERT_CONTAINS(RUN_MPI(3, scratch("plate")).out, "step 20:");
}

Test(debian_package, the_solver_builds_against_its_unpacked_files) {
    need_program("dpkg-shlibdeps");
    need_program("file");
    ASSERT_RAN(
        RUN(CPACK, "--config", text("%s/CPackConfig.cmake", BUILD_DIR), "-B", scratch_dir()));
    run_result fields = RUN_SHELL("dpkg-deb --field ckpt_%s_*.deb Depends", CKPT_VERSION);
    ASSERT_CONTAINS(fields.out, "libxxhash0");
    ASSERT_CONTAINS(fields.out, "libxxhash-dev");

    ASSERT_RAN(RUN_SHELL("dpkg-deb --extract ckpt_*.deb root && rm -r _CPack_Packages"));
    build_project("root/usr/share/doc/ckpt/examples/heat", "-DCMAKE_PREFIX_PATH=\"$PWD/root/usr\"");
    assert_solver_works("heat.build/heat");
    ASSERT_RAN(RUN("root/usr/bin/ckpt-inspect", "verify", "run.ckpt"));
}
