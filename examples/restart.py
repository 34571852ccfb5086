"""A restart and ten checkpoints on any number of ranks: mpiexec -n 4 python -m mpi4py restart.py"""

import numpy as np
from mpi4py import MPI

import ckpt

comm = MPI.COMM_WORLD
n = 1000
first, end = n * comm.rank // comm.size, n * (comm.rank + 1) // comm.size
u = np.zeros(end - first)


def load(r: ckpt.Reader) -> None:
    r.get_into("u", u, shape=n, start=first)


with ckpt.open("run.ckpt", "a", comm=comm, keep=2) as f:
    resumed = f.restart(load)  # None at the first start
    done = resumed.number if resumed else 0
    for number in range(done + 1, done + 11):
        u += np.arange(first, end)
        with f.begin(number, replace=True) as w:  # on disk and whole, or absent
            w.put("u", u, shape=n, start=first)
            w.attrs["time"] = 0.5 * number

if comm.rank == 0:
    print(f"ran from step {done} to step {number}")
