"""One build of the package, under each MPI that mpi4py can load."""

import os
import shutil
import sys

import numpy as np
import pytest
from support import BUILD, SOURCE, assert_same, run

import ckpt

SETTINGS = {
    "mpich": {
        "MPI4PY_LIBMPI": "libmpich.so.12",
        "LD_LIBRARY_PATH": ".",
        # The shim finds only what is loaded globally, which Python's modules are not.
        "LD_PRELOAD": f"{BUILD}/lib/libyield_shim.so:libmpich.so.12",
    },
    "openmpi": {
        "MPI4PY_LIBMPI": "libmpi.so.40",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_btl": "self,vader",
    },
}


def launch(mpi, ranks, script):
    if not shutil.which(f"mpiexec.{mpi}"):
        pytest.skip(f"mpiexec.{mpi} is missing")
    if mpi == "mpich":
        # mpi4py's wheel asks for MPICH's library by its usual name, which Debian changes.
        os.symlink(run("cc", "-print-file-name=libmpich.so.12").strip(), "libmpi.so.12")
    command = f"mpiexec.{mpi}", "-n", str(ranks), sys.executable, "-m", "mpi4py", SOURCE / script
    return run(*command, env={**os.environ, **SETTINGS[mpi], "MPIEXEC_TIMEOUT": "200"})


@pytest.mark.parametrize(("mpi", "vendor"), [("mpich", "MPICH"), ("openmpi", "Open MPI")])
def test_cases(path, mpi, vendor):
    assert f"cases passed on {vendor}\n" in launch(mpi, 3, "tests/python/mpi_cases.py")


def test_the_example_resumes_on_another_mpi_and_rank_count(path):
    launch("mpich", 2, "examples/restart.py")
    launch("openmpi", 1, "examples/restart.py")
    with ckpt.open(path) as f:
        assert f.steps == [19, 20]
        assert_same(f[20]["u"][:], 20.0 * np.arange(1000))
