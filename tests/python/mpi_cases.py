"""Runs on three ranks. Each case is a function of the communicator, and gets a path of its own."""

import ctypes
import gc
import operator
import pathlib
import signal
import sys
import threading
import warnings
from unittest import mock

import numpy as np
from mpi4py import MPI
from support import assert_same, damage, noise

import ckpt
from ckpt._transport import Transport

comm = MPI.COMM_WORLD
rank = comm.rank
CASES = []


def case(function):
    CASES.append(function)


def outcome(function):
    try:
        function()
    except BaseException as error:
        return f"{type(error).__name__}: {error}"
    return None


def fail_on(failing):
    if rank == failing:
        raise ZeroDivisionError("oops")


def assert_aborted_by(failing, function):
    expected = "ZeroDivisionError: oops"
    if rank != failing:
        expected = f"AbortedError: rank {failing}: {expected}"
    assert (got := outcome(function)) == expected, got


@case
def a_job_restarts_on_fewer_ranks_in_another_layout(path):
    whole = noise(1, (300, 3000))
    with ckpt.open(path, "x", comm=comm) as f:
        for number, background in (1, False), (2, True):
            with f.begin(number, background=background) as w:
                mine = whole[:, rank * 1000 :][:, :1000]
                w.put("u", mine, shape=whole.shape, start=(0, rank * 1000))
                w.put("ranks", [rank] * rank or np.zeros(0, int), joined=True)
                w.put("table", [1, 2], shared=True)
                w.put_file(f"rank{rank}", str(rank))
                w.put_file("deck", "shared", shared=True)
                w.attrs["time"] = 0.5
    pair = comm.Split(rank // 2)
    rows = np.zeros((300 // pair.size, 3000))

    def load(r):
        r.get_into("u", rows, start=(pair.rank * len(rows), 0))
        assert r.broadcast("deck").read_text() == "shared"
        assert pair.allreduce([file.read() for file in r.assigned_files()]) == [b"0", b"1", b"2"]

    with ckpt.open(path, comm=pair) as f:
        step = f.restart(load)
        assert (step.number, step.writers, step["ranks"][:].tolist()) == (2, 3, [1, 2, 2])
        assert [block.writer for block in step["u"].blocks] == [0, 1, 2]
    assert_same(rows, whole[pair.rank * len(rows) :][: len(rows)])


@case
def ranks_may_share_subfiles(path):
    with ckpt.open(path, "x", comm=comm, subfiles=2, sync=False) as f:
        with f.begin(1) as w:
            w.put("u", noise(rank, 100_000), joined=True)
        assert_same(f[1]["u"][:], np.concatenate([noise(i, 100_000) for i in range(3)]))
    assert len([*pathlib.Path(f"{path}.d").glob("*/*")]) == 2


@case
def one_ranks_signal_stops_all_and_a_local_step_restarts(path):
    options = {"comm": comm, "signal": "USR1", "local_dir": ".", "drain": 0}
    with ckpt.open(path, "x", **options) as f:
        if rank == 1:
            signal.raise_signal(signal.SIGUSR1)
        assert f.due() == (True, True)
        with f.begin(1) as w:
            w.put("u", noise(rank, 100_000), joined=True)
    u = np.zeros(100_000)
    with ckpt.open(path, "a", **options) as f:
        step = f.restart(lambda r: r.get_into("u", u, start=(2 - rank) * len(u)))
        assert "local" in step.flags
        assert_same(step["u"][: len(u)], noise(0, len(u)))
    assert_same(u, noise(2 - rank, len(u)))


@case
def rows_move_by_their_ids(path):
    total = 30_000
    points, ids = noise(1, (total, 3)), np.random.default_rng(2).permutation(total)[rank::3]

    def cells(ids):
        """Row i has i % 4 values, all of them i."""
        return np.repeat(ids, ids % 4), np.r_[0, np.cumsum(ids % 4)]

    with ckpt.open(path, "x", comm=comm, sync=False) as f:
        with f.begin(1) as w:
            w.put_rows("points", np.asfortranarray(points[ids]), ids=ids.astype("i4"), total=total)
            w.put_rows("names", ids.astype("S5"), ids=ids, total=total)
            values, offsets = cells(ids)
            w.put_ragged("cells", values, offsets=offsets, ids=ids, total=total)
        assert_same(f[1]["points"][:], points)
        assert_same(f[1]["names"][:], np.arange(total).astype("S5"))
        wanted = np.random.default_rng(rank).integers(total, size=1000 * rank)
        rows = np.zeros((len(wanted), 3), "f4")
        with f.select(1) as r:
            r.get_rows_into("points", rows, ids=wanted, convert=True)
            for got, expected in zip(
                r.fetch_ragged("cells", ids=wanted), cells(wanted), strict=True
            ):
                assert_same(got, expected)
    assert_same(rows, points[wanted].astype("f4"))


@case
def one_rank_may_look_and_all_may_edit(path):
    with ckpt.open(path, "x", comm=comm, sync=False) as f:
        for number in range(4):
            with f.begin(number) as w:
                w.put("u", [10 * number + rank], shape=3, start=rank)
            if rank == number:
                assert f[number]["u"][2] == 10 * number + 2
        f.truncate(2)
        del f[0]
        f.compact()
        assert f.history("u", rank).tolist() == [10 + rank, 20 + rank]


@case
def an_exception_on_one_rank_drops_the_step_on_all(path):
    def step(failing, flushes):
        with f.begin(1) as w:
            w.put("u", [rank], joined=True)
            fail_on(failing)
            for _ in range(flushes):
                w.flush()

    with ckpt.open(path, "x", comm=comm, sync=False) as f:
        assert_aborted_by(0, lambda: step(0, 0))
        assert_aborted_by(2, lambda: step(2, 2))
        assert f.steps == []
        step(None, 1)
        assert f[1]["u"][:].tolist() == [0, 1, 2]


@case
def an_exception_between_steps_closes_the_container_on_all(path):
    def job():
        with ckpt.open(path, "x", comm=comm) as f:
            f.begin(1, background=True).commit()
            fail_on(1)
            f.begin(2).commit()

    assert_aborted_by(1, job)
    with ckpt.open(path, "a", comm=comm) as f:
        assert f.steps == [1]


@case
def all_ranks_fall_back_together(path):
    with ckpt.open(path, "x", comm=comm, sync=False) as f:
        for number in 1, 2, 3:
            with f.begin(number) as w:
                w.put(f"u{rank}", noise(10 * number + rank))
    if rank == 0:
        damage(path, noise(32))
    comm.Barrier()

    def load(r):
        r[f"u{rank}"][:]
        r.fetch()
        if (r.number, rank) == (2, 1):
            raise ckpt.RejectedError("too cold")

    with ckpt.open(path, comm=comm) as f, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        assert f.restart(load).number == 1
        assert len(warned) == (2 if rank == 0 else 0)
        assert "checksum" in f.refused[0] and "too cold" in f.refused[1]
    with ckpt.open(path, comm=comm) as f:
        assert_aborted_by(2, lambda: f.restart(lambda r: (fail_on(2), r.fetch())))


@case
def ranks_that_disagree_get_an_error_and_no_hang(path):
    assert outcome(lambda: ckpt.open(path, comm=comm)).startswith("NoFileError")
    assert outcome(lambda: ckpt.open(path, comm=MPI.COMM_NULL)).startswith("TypeError")
    for bad in {"mode": "q"}, {"stage_dir": '"'}:
        how = {"mode": "a", **(bad if rank == 1 else {})}
        assert outcome(lambda how=how: ckpt.open(path, comm=comm, **how))
    with ckpt.open(path, "x", comm=comm) as f:
        assert outcome(lambda: f.begin(rank)).startswith("MismatchError")
        assert outcome(f.wait if rank else f.refresh).startswith("MismatchError")
        w = f.begin(1)
        assert (outcome(w.commit if rank else w.abort) or "").startswith("Rejected" * bool(rank))
        assert f.steps == []


@case
def a_finaliser_makes_no_collective_call(path):
    ckpt.open(path, "x", comm=comm).close()
    f = ckpt.open(path, comm=comm)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for turn in range(comm.size):
            if turn == rank:
                del f
                gc.collect()
            comm.Barrier()
    assert [warning.category for warning in warned] == [ResourceWarning]


@case
def an_exception_is_shown_while_the_others_are_elsewhere(path):
    shown = threading.Event()

    def write(text):
        if "ZeroDivisionError: oops" in text:
            shown.set()
            comm.send(None, 0)

    def job():
        with ckpt.open(path, "x", comm=comm):
            fail_on(1)
            if rank == 0:
                comm.recv(source=1)

    with (
        mock.patch("ckpt._handle.PATIENCE_SECONDS", 0.01),
        mock.patch("sys.stderr", mock.Mock(write=write)),
    ):
        assert_aborted_by(1, job)
    assert shown.is_set() == (rank == 1)


@case
def an_exception_from_a_signal_handler_is_not_lost_in_a_callback(path):
    """The C library's raise() takes the place of a call, so the handler runs in the next one."""

    def interrupt(*_):
        raise KeyboardInterrupt

    signal.signal(signal.SIGUSR2, interrupt)
    transport, call = Transport(MPI.COMM_SELF), ckpt._c.Call(ckpt._c.CALL_BARRIER)
    calls = [(ctypes.CDLL(None)["raise"], signal.SIGUSR2), (transport.for_c.perform, call)]
    # No bytecode runs between the two.
    assert list(map(operator.call, *zip(*calls, strict=True))) == [0, False]
    assert isinstance(transport.error, KeyboardInterrupt)


if __name__ == "__main__":
    for function in CASES:
        function(pathlib.Path(f"{function.__name__}.ckpt"))
        comm.Barrier()
    if rank == 0:
        sys.stdout.write(f"{len(CASES)} cases passed on {MPI.get_vendor()[0]}\n")
