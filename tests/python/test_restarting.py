"""Restarting in one process."""

import numpy as np
import pytest
from support import assert_same, damage, noise, write

import ckpt


@pytest.fixture
def three(path):
    write(path, {n: {"u": noise(n), "n": n} for n in (1, 2, 3)})
    return path


def test_a_first_start_gives_none(path):
    with ckpt.open(path, "a") as f:
        assert f.restart(lambda r: pytest.fail("there is nothing to load")) is None


def test_values_arrive_in_any_strides_and_types(three):
    ghosts, part, counter, new = (
        np.zeros((102, 2)),
        np.zeros(5, "f4"),
        np.zeros((), "i2"),
        np.ones(3),
    )

    def load(r):
        r.get_into("u", ghosts[-2:0:-1, 1])
        r.get_into("u", part, start=10, convert=True)
        r.get_into("n", counter, convert=True)
        assert not r.get_into("new", new, optional=True)

    with ckpt.open(three) as f:
        step = f.restart(load)
        assert (step.number, counter, step["n"][()], f.refused) == (3, 3, 3, [])
    assert_same(ghosts[:, 1], np.r_[0, noise(3)[::-1], 0])
    assert_same(part, noise(3)[10:15].astype("f4"))
    assert not ghosts[:, 0].any()
    assert new.all()


@pytest.mark.parametrize("at_once", [False, True])
def test_damaged_and_rejected_checkpoints_are_passed_over_with_a_warning(three, at_once):
    damage(three, noise(3))
    u = np.zeros(100)

    def load(r):
        if r.number == 2:
            raise ckpt.RejectedError("too cold")
        if at_once:
            u[:] = r["u"]
        else:
            r.get_into("u", u)

    with ckpt.open(three, "a") as f, pytest.warns(ckpt.RestartWarning) as warned:
        assert f.restart(load).number == 1
        f.begin(3).commit()
    assert_same(u, noise(1))
    first, second = (str(warning.message) for warning in warned)
    assert "step 3" in first and "checksum" in first
    assert "step 2" in second and "too cold" in second
    assert len(f.refused) == 2


def test_a_job_never_starts_afresh_because_all_checkpoints_are_bad(three):
    def load(r):
        raise ckpt.RejectedError("no")

    with ckpt.open(three) as f, pytest.raises(ckpt.RejectedError, match="after 3"):
        f.restart(load)


@pytest.mark.parametrize(
    ("load", "error"),
    [
        (lambda r: 1 / 0, ZeroDivisionError),
        (lambda r: r["absent"], KeyError),
        (lambda r: r.get_into("absent", np.zeros(1)), KeyError),
        (lambda r: r.get_into("u", np.zeros(99)), ckpt.MismatchError),
        (lambda r: r.get_into("u", np.zeros(0)), ckpt.MismatchError),
        (lambda r: r.get_into("u", np.zeros(100, "f4")), ckpt.MismatchError),
        (lambda r: r.get_into("u", np.zeros(100, ">f8")), TypeError),
        (lambda r: r.get_rows_into("u", np.zeros(1), ids=[0, 1]), ckpt.ArgumentError),
        (lambda r: r.get_rows_into("u", np.zeros(2)[::-1], ids=[0, 1]), ckpt.ArgumentError),
        (lambda r: r.get_into("u", [0.0] * 100), TypeError),
        (lambda r: r.get_into("u", np.frombuffer(bytes(800))), ckpt.ArgumentError),
        (lambda r: r.get_into("u", np.ndarray(100, float, np.zeros(1), 0, [0])), ValueError),
    ],
)
def test_a_mistake_in_the_program_is_no_reason_to_fall_back(three, load, error):
    with ckpt.open(three) as f:
        with pytest.raises(error):
            f.restart(load)
        assert f.refused == []


def test_a_chosen_step_is_read_in_a_with_block(path):
    with ckpt.open(path, "x") as f:
        with f.begin(1) as w:
            w.put("u", noise(1))
            w.put_file("mine", b"a")
            w.put_file("ours", b"b", shared=True)
        u = np.zeros(100)
        with f.select(1) as r:
            r.get_into("u", u)
            r.fetch()
            assert_same(u, noise(1))
            assert [file.read() for file in r.assigned_files()] == [b"a"]
            copy = r.route("ours")
            assert copy.read_bytes() == b"b"
        assert not copy.exists()
        with pytest.raises(ValueError, match="closed"):
            r.get_into("u", u)
