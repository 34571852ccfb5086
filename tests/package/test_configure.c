/* ckpt's own sources, configured in other ways than this build's. */
#include "tests/package/outside.h"

#include <stdlib.h>

#define THIS_MPI "-DMPI_C_COMPILER='" MPICC "'"

/* A folder of pkg-config files that lacks the optional codecs, Jansson and Criterion. */
static const char *bare_pkg_config(void) {
    ASSERT_RAN(
        RUN_SHELL("mkdir bare && for module in libxxhash zlib; do "
                  "cp \"$(pkg-config --variable=pcfiledir $module)/$module.pc\" bare; done"));
    return scratch("bare");
}

Test(fetch_content, the_solver_builds_from_a_git_url_with_only_the_required_libraries) {
    need_program("git");
    /* The files as they are now, committed or not. */
    ASSERT_RAN(
        RUN_SHELL("mkdir origin && cd origin && git init -q -b main && "
                  "tar -C '%s' --exclude='./build*' --exclude=./.git -c . | tar -x "
                  "--no-same-owner && git add -A && git -c user.name=test "
                  "-c user.email=test@example.invalid -c commit.gpgsign=false commit -qm all",
                  SOURCE_DIR));
    copy_out("tests/package/fetch", "fetch");
    copy_out("examples/heat", "fetch");
    setenv("PKG_CONFIG_LIBDIR", bare_pkg_config(), true);
    unsetenv("PKG_CONFIG_PATH");
    build_project("fetch",
                  THIS_MPI " -DCKPT_URL=\"file://$PWD/origin\" -DCKPT_HAVE_XXH_DISPATCH=OFF");
    assert_solver_works("fetch.build/heat/heat");
    /* That build has hashed without xxHash's dispatcher, and this one must agree with it. */
    ASSERT_RAN(RUN_MPI(1, "fetch.build/heat/heat", "large.ckpt", "--size=40", "--steps=1"));
    ASSERT_RAN(RUN("ckpt-inspect", "verify", "large.ckpt"));

    run_options zlib = {.ranks = 1, .env = LIST("CKPT_OPTIONS=codec=zlib")};
    ASSERT_RAN(run_with(zlib, LIST("fetch.build/heat/heat", "zlib.ckpt", "--size=6", "--steps=1")));
    run_options zstd = {.ranks = 1, .env = LIST("CKPT_OPTIONS=codec=zstd")};
    run_result refused = run_with(zstd, LIST("fetch.build/heat/heat", "zstd.ckpt"));
    ASSERT_EXIT(refused, 1);
    ASSERT_CONTAINS(refused.err, "zstd");
    run_options parity = {.ranks = 1, .env = LIST("CKPT_OPTIONS=parity=4+1")};
    refused = run_with(parity, LIST("fetch.build/heat/heat", "parity.ckpt"));
    ASSERT_EXIT(refused, 1);
    ASSERT_CONTAINS(refused.err, "this build has no ISA-L");
}

Test(configure, an_hdf5_for_another_mpi_is_refused) {
    const char *wrapper = text("h5pcc.%s", need_other_mpi());
    need_program(wrapper);
    run_result cmake =
        configure(SOURCE_DIR, text(THIS_MPI " -DCKPT_WITH_FORTRAN=OFF "
                                            "-DHDF5_C_COMPILER_EXECUTABLE=$(command -v %s)",
                                   wrapper));
    ASSERT_EXIT(cmake, 1);
    ASSERT_CONTAINS(cmake.err, "HDF5 and MPI do not match");
}

Test(configure, a_compiler_that_brings_hdf5_itself_builds_the_converter_with_it) {
    const char *wrapper = "h5pcc." MPI_FAMILY;
    need_program(wrapper);
    /* As on a Cray, where pkg-config knows of no HDF5. */
    bare_pkg_config();
    ASSERT_RAN(RUN_SHELL("cp \"$(pkg-config --variable=pcfiledir jansson)/jansson.pc\" bare"));
    setenv("PKG_CONFIG_LIBDIR", scratch("bare"), true);
    unsetenv("PKG_CONFIG_PATH");
    setenv("CC", wrapper, true);
    ASSERT_RAN(configure(SOURCE_DIR, "-DCKPT_WITH_FORTRAN=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"));
    ASSERT_RAN(RUN_SHELL("grep -q 'h5pcc.*convert/hdf5/export.c' *.build/compile_commands.json"));
    if (!soaking()) return;
    build_project(SOURCE_DIR, "-DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=None");
    ASSERT_RAN(
        RUN_SHELL("*.build/bin/ckpt-convert to-hdf5 '%s/spec/golden/tiny.ckpt' a.h5", SOURCE_DIR));
}

Test(configure, a_missing_required_library_is_named_with_its_package) {
    make_dirs(scratch("nothing"));
    setenv("PKG_CONFIG_LIBDIR", scratch("nothing"), true);
    unsetenv("PKG_CONFIG_PATH");
    run_result cmake = configure(SOURCE_DIR, THIS_MPI " -DCKPT_WITH_FORTRAN=OFF");
    ASSERT_EXIT(cmake, 1);
    ASSERT_CONTAINS(cmake.err, "libxxhash-dev");
}

Test(configure, a_packager_can_insist_on_the_features_that_are_on) {
    setenv("PKG_CONFIG_LIBDIR", bare_pkg_config(), true);
    unsetenv("PKG_CONFIG_PATH");
    run_result cmake = configure(SOURCE_DIR, "-DCKPT_REQUIRE_FEATURES=ON -DCKPT_BUILD_TOOLS=OFF "
                                             "-DCKPT_WITH_MPI=OFF -DCKPT_WITH_FORTRAN=OFF "
                                             "-DCKPT_WITH_ZSTD=OFF -DCKPT_WITH_LZ4=OFF");
    ASSERT_EXIT(cmake, 1);
    ASSERT_CONTAINS(cmake.err, "CKPT_WITH_ISAL is on");
    ASSERT_RAN(configure(SOURCE_DIR, "-DCKPT_WITH_ISAL=OFF"));
}

Test(configure, with_no_mpi_the_serial_library_and_two_tools_remain) {
    run_result cmake = configure(SOURCE_DIR, "-GNinja -DCKPT_WITH_FORTRAN=OFF "
                                             "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON");
    ASSERT_RAN(cmake);
    ASSERT_CONTAINS(cmake.err, "No MPI was found");
    run_result plan = RUN_SHELL("ninja -C *.build -t commands install | grep -o ' -o [bl][^ ]*'");
    ASSERT_CONTAINS(plan.out, "lib/libckpt_serial.so");
    ASSERT_CONTAINS(plan.out, "bin/ckpt-inspect\n");
    ASSERT_CONTAINS(plan.out, "bin/ckpt-edit\n");
    cr_assert_null(strstr(plan.out, "libckpt.so"));
    cr_assert_null(strstr(plan.out, "-mpi"), "%s", plan.out);
    if (soaking()) build_project(SOURCE_DIR, "-DCMAKE_BUILD_TYPE=None");
}

Test(configure, with_no_tests_hdf5_or_fortran_the_tools_still_build_and_install) {
    if (!soaking()) cr_skip_test("a second whole build: only when soaking");
    build_project(SOURCE_DIR, THIS_MPI " -DBUILD_TESTING=OFF -DCKPT_WITH_HDF5=OFF "
                                       "-DCMAKE_Fortran_COMPILER=NOTFOUND -DCMAKE_BUILD_TYPE=None");
    ASSERT_RAN(
        RUN_SHELL("test ! -e *.build/tests && '%s' --install *.build --prefix prefix", CMAKE));
    ASSERT_RAN(RUN("prefix/bin/ckpt-convert", "--version"));
}
