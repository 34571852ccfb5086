"""pip, where no MPI can be found. It downloads nothing: the build's tools are this Python's."""

import os
import shutil
import sys
import zipfile

import pytest
from support import SOURCE, run

import ckpt

TOOLS = "ar as cc cmake gcc git ld ninja objdump pkg-config ranlib sh strip uname"
PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"
OFFLINE = "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"

USE = """
import pathlib, sys, ckpt
assert "mpi4py" not in sys.modules
with ckpt.open("run.ckpt", "x", codec="zlib") as f, f.begin(7) as w:
    w.put("u", [1.5, 2.5])
maps = pathlib.Path("/proc/self/maps").read_text()
assert "libmpi" not in maps and "site/ckpt/libxxhash" in maps
import xarray
for engine in "ckpt", None:
    print(ckpt.__version__, xarray.open_dataset("run.ckpt", engine=engine).u.values.tolist())
"""


@pytest.fixture
def bare(path):
    """An environment with only a compiler's programs, in which a search for MPI is an error."""
    tools = path.with_name("bin")
    tools.mkdir()
    for tool in TOOLS.split():
        (tools / tool).symlink_to(shutil.which(tool))
    (tools / "FindMPI.cmake").write_text('message(FATAL_ERROR "the build looks for MPI")')
    return {
        "PATH": str(tools),
        "CMAKE_ARGS": f"-DCMAKE_MODULE_PATH={tools}",
        "SKBUILD_CMAKE_BUILD_TYPE": "None",  # without optimisation, it builds in seconds
    }


def test_a_git_url_gives_a_wheel_that_installs_and_works(bare):
    # The files as they are now, committed or not.
    ignored = shutil.ignore_patterns("build", "build-*", ".git", "__pycache__", "tests")
    shutil.copytree(SOURCE, "origin", ignore=ignored)
    git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false"
    run("sh", "-c", f"git init -q && git add -A && {git} commit -qm all", cwd="origin")
    run(*PIP, "wheel", *OFFLINE, "-w", "wheels", f"git+file://{os.getcwd()}/origin", env=bare)
    (wheel,) = os.listdir("wheels")
    assert wheel.startswith(f"ckpt-{ckpt.__version__}-py3-none-linux")
    assert "ckpt/py.typed" in zipfile.ZipFile(f"wheels/{wheel}").namelist()

    run(*PIP, "install", *OFFLINE, "--target", "site", f"wheels/{wheel}", env=bare)
    printed = run(sys.executable, "-c", USE, env={"PYTHONPATH": "site"})
    assert printed == f"{ckpt.__version__} [[1.5, 2.5]]\n" * 2


def test_missing_headers_are_named_with_their_packages(bare):
    without = {**bare, "PKG_CONFIG_LIBDIR": os.getcwd()}
    printed = run(*PIP, "install", *OFFLINE, "--target", "site", SOURCE, env=without, status=1)
    assert "cannot find libxxhash" in printed
    assert "apt-get install gcc pkg-config libxxhash-dev" in printed
