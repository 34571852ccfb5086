"""Writing and editing in one process."""

import errno
import os
import pickle
import signal
import sys
import threading
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import assert_same, damage, noise, run, write

import ckpt

TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "?", "S3"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with ckpt.open(tmp_path_factory.mktemp("writing") / "a.ckpt", "x", sync=False) as f:
        yield f


@pytest.fixture
def f(path):
    with ckpt.open(path, "x", sync=False) as f:
        yield f


@st.composite
def views(draw):
    """Arrays with any strides: negative, zero, unaligned, and such that elements overlap."""
    dtype = np.dtype(draw(st.sampled_from([name for name in TYPES if name != "?"])))
    shape = draw(npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5))
    stride = st.integers(-40, 40) | st.integers(-2, 2).map(lambda n: n * dtype.itemsize)
    memory = np.random.default_rng(0).integers(1, 100, 2000, np.uint8)
    return np.ndarray(shape, dtype, memory, 1000, [draw(stride) for _ in shape])


@given(view=views(), copy=st.booleans())
def test_any_strides_are_stored_as_numpy_sees_them(shared, view, copy):
    with shared.begin(1, replace=True) as w:
        w.put("u", view, copy=copy)
    assert_same(shared[1]["u"][...], view)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, 1:-1],
        lambda a: a.view([("x", "f4"), ("y", "i4")])["y"],
        lambda a: np.broadcast_to(a[0], a.shape),
        lambda a: np.broadcast_to(7.0, a.shape),
    ],
)
def test_a_strided_array_is_not_copied(f, view):
    array = view(noise(1, (1000, 500)))
    tracemalloc.start()
    with f.begin(1) as w:
        w.put("u", array)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 20
    assert_same(f[1]["u"][...], array)


def test_every_type_comes_back(f):
    arrays = {name: np.arange(6).reshape(2, 3).astype(name) for name in TYPES}
    with f.begin(1) as w:
        for name, array in arrays.items():
            w.put(name, array, attrs={} if name == "S3" else {"row": array[1], "one": array[1, 0]})
        w.put("swapped", np.array([1, 2], ">i4"))
        w.put("words", ["é", "two"])
        w.put("long long", np.array([3], np.longlong))
    for name, array in arrays.items():
        assert_same(f[1][name][...], array)
        if name != "S3":
            assert_same(f[1][name].attrs["row"], array[1])
            assert_same(f[1][name].attrs["one"], array[1, 0])
    assert f[1]["swapped"][:].tolist() == [1, 2]
    assert f[1]["words"][:].tolist() == ["é".encode(), b"two"]
    assert f[1]["long long"][0] == 3


def test_bfloat16_is_stored_as_it_is_and_read_as_float32(f):
    values, out = np.array([1.5, -3e38, 0], ml_dtypes.bfloat16), np.ones(3, ml_dtypes.bfloat16)
    with f.begin(1) as w:
        w.put("u", values, attrs={"first": values[0]})
    f.restart(lambda r: r.get_into("u", out))
    assert (f[1].nbytes, out.tobytes()) == (6, values.tobytes())
    assert_same(f[1]["u"][::-1], values[::-1].astype("f4"))
    assert_same(f[1]["u"].attrs["first"], np.float32(1.5))


def test_attributes_behave_as_a_dictionary_until_the_commit(f):
    spacing = np.array([0.5, 9, 0.25])
    with f.begin(1) as w:
        w.attrs.update(time=1, gone=2, text="é\0\udcff", none=[], spacing=spacing[::2])
        w.attrs["time"] += 1
        del w.attrs["gone"]
        spacing[:] = 0
        w.put("u", np.zeros((1, 1)), attrs={"dims": ("y", "x")})
        for bad in [[1, 2], [3, 4]], ["a", "b"], None:
            with pytest.raises(TypeError):
                w.attrs["bad"] = bad
    attrs = {key: np.array(value, object).tolist() for key, value in f[1].attrs.items()}
    assert attrs == {"time": 2, "text": "é\0\udcff", "none": [], "spacing": [0.5, 0.25]}
    assert f[1]["u"].attrs["dims"] == "y x"
    with pytest.raises(ValueError, match="closed"):
        w.attrs["late"] = 1


def test_temporaries_live_until_the_commit(f):
    with f.begin(1) as w:
        for i in range(20):
            w.put("u", noise(i, 50_000), shape=(20, 50_000), start=(i, 0))
            w.put("joined", [[i, i]], joined=True)
            w.put_file(f"file{i}", str(i) * 10_000)
    assert_same(f[1]["u"][:], np.array([noise(i, 50_000) for i in range(20)]))
    assert f[1]["joined"][:, 1].tolist() == list(range(20))
    assert f[1]["file3"].read() == b"3" * 10_000


def test_a_buffer_may_change_only_after_a_copy_or_a_flush(f):
    buffer = np.ones(10)
    with f.begin(1) as w:
        w.put("copied", buffer, copy=True)
        buffer += 1
        w.put("flushed", buffer)
        w.flush()
        buffer += 1
    assert (f[1]["copied"][0], f[1]["flushed"][0]) == (1, 2)
    with pytest.raises(ckpt.ArgumentError, match="changed"), f.begin(2) as w:
        w.put("u", buffer)
        buffer += 1
    assert f.steps == [1]


def test_a_file_is_put_from_a_path(f, path):
    path.with_name("deck").write_text("x")
    with f.begin(1) as w:
        w.put_path("deck", "deck")
        os.chdir("/")
    assert f[1]["deck"].read() == b"x"


def test_an_exception_or_an_abort_drops_the_step(f):
    with pytest.raises(ZeroDivisionError), f.begin(1) as w:
        w.put("u", [1])
        w.flush()
        raise ZeroDivisionError
    with f.begin(2, background=True) as w:
        w.abort()
    with f.begin(3, background=True) as w:
        w.put("u", [1])
    f.wait()
    assert f.test()
    assert f.steps == [3]


@pytest.mark.parametrize(
    ("put", "error"),
    [
        (lambda w: w.put("../u", 1), ckpt.ArgumentError),
        (lambda w: w.put("u\0v", 1), ckpt.ArgumentError),
        (lambda w: w.put(3, 1), TypeError),
        (lambda w: w.put("u", [object()]), TypeError),
        (lambda w: w.put("u", np.zeros(2, "f4,f4")), TypeError),
        (lambda w: w.put("u", np.ma.masked_equal([1, 2], 1)), TypeError),
        (lambda w: w.put("u", np.zeros((1,) * 9)), ckpt.LimitError),
        (lambda w: w.put("u", [1], start=0), ckpt.ArgumentError),
        (lambda w: w.put("u", [1], shape=2**64 + 1, start=0), ckpt.ArgumentError),
        (lambda w: w.put("u", [1], shape=2, start=-1), ckpt.ArgumentError),
        (lambda w: w.put("u", [1], shape=2, start=2), ckpt.ArgumentError),
        (lambda w: w.put("u", [1], shape=2, start=0.5), TypeError),
        (lambda w: w.put("u", [[1]], shape=1, start=0), ckpt.ArgumentError),
        (lambda w: w.put_rows("u", [1], ids=[0, 1], total=2), ckpt.ArgumentError),
        (lambda w: w.put_rows("u", [1], ids=[0.5], total=1), TypeError),
        (lambda w: w.put_ragged("u", [1], offsets=[0, 2], ids=[0], total=1), ckpt.ArgumentError),
        (lambda w: w.put_ragged("u", [1], offsets=[0], ids=[0], total=1), ckpt.ArgumentError),
        (lambda w: w.put_file("u", np.zeros(4)[::2]), ValueError),
        (lambda w: w.put_path("u", "absent"), FileNotFoundError),
    ],
)
def test_a_bad_put_raises_and_loses_the_step_even_if_that_is_caught(f, put, error):
    w = f.begin(1)
    with pytest.raises(error):
        put(w)
    with pytest.raises(ckpt.Error):
        w.commit()
    assert f.steps == []


def test_statuses_become_fitting_exceptions(f, path):
    def raises(kind, status, function, *arguments, **keywords):
        with pytest.raises(kind) as caught:
            function(*arguments, **keywords)
        assert caught.value.status == status
        assert str(pickle.loads(pickle.dumps(caught.value))) == caught.value.args[0]
        return caught.value

    f.begin(1).commit()
    path.with_name("text").write_text("not a container")
    assert raises(FileNotFoundError, "CKPT_ENOENT", ckpt.open, "absent").errno == errno.ENOENT
    raises(OSError, "CKPT_ECORRUPT", ckpt.open, "text")
    raises(BlockingIOError, "CKPT_EBUSY", ckpt.open, path, "a")
    raises(FileExistsError, "CKPT_EEXIST", ckpt.open, "text", "x")
    raises(ValueError, "CKPT_EARG", ckpt.open, path, "r+")
    raises(ValueError, "CKPT_EARG", ckpt.open, path, kep=2)
    raises(ValueError, "CKPT_EARG", ckpt.open, path, stage_dir='a" keep="1')
    raises(KeyError, "CKPT_ENOENT", f.__getitem__, 2)
    raises(KeyError, "CKPT_ENOENT", f[1].__getitem__, "u")
    raises(ckpt.ExistsError, "CKPT_EEXIST", f.begin, 1)
    raises(ValueError, "CKPT_ELIMIT", f.begin, 2**63)
    w = f.begin(2)
    w.put("u", [1], shape=2, start=0)
    raises(ValueError, "CKPT_ETILING", w.commit)
    w = f.begin(2)
    w.attrs["huge"] = np.zeros(1 << 20)
    raises(ValueError, "CKPT_ELIMIT", w.commit)
    step = f[1]
    f.close()
    raises(ValueError, "CKPT_EARG", step.__getitem__, "u")
    raises(ValueError, "CKPT_EARG", f.begin, 3)


def test_options_are_keywords_or_text(path):
    stage = path.with_name("a stage")
    stage.mkdir()
    with ckpt.open(path, "w", options="codec=zlib", keep=2, stage_dir=stage, align=None) as f:
        for number in range(4):
            with f.begin(number) as w:
                w.put("u", np.arange(10**6))
                routed = w.route("log")
                routed.write_text("x")
        assert f.steps == [2, 3]
    assert stage in routed.parents
    assert path.stat().st_size < 8 * 10**6


def test_edits(path):
    write(path, {n: {"u": noise(n, 100_000)} for n in range(1, 9)})
    with ckpt.open(path, "a") as f:
        kept = f[4]["u"]
        f.truncate(6)
        with pytest.raises(KeyError):
            f.drop(1, 99)
        f.drop(2, 3)
        f.mark_failed(6)
        assert (f.steps, f.current, "failed" in f[6].flags) == ([1, 4, 5, 6], 5, True)
        f.set_current(4)
        f.pin(1)
        assert (f.current, "pinned" in f[1].flags) == (4, True)
        size = path.stat().st_size
        f.compact()
        assert path.stat().st_size < size - 1_500_000
        assert_same(kept[:], noise(4, 100_000))
        f.verify()


def test_a_signal_makes_a_checkpoint_due(path):
    with ckpt.open(path, "x", every="1h", signal="USR1") as f:
        assert f.due() == (False, False)
        signal.raise_signal(signal.SIGUSR1)
        assert f.due() == (True, True)


@pytest.mark.parametrize("subfiles", [0, 1])
def test_parity_heals_a_read_and_repairs_the_container(path, subfiles):
    values = noise(1, 1_200_000)
    write(path, {1: {"u": values}}, parity="4+1", subfiles=subfiles)
    holder = max((p for p in path.parent.rglob("*") if p.is_file()), key=os.path.getsize)
    damage(holder, values[900_000:900_010])
    with ckpt.open(path, "a") as f:
        assert_same(f[1]["u"][:], values)
        with pytest.raises(ckpt.CorruptError):
            f.verify()
        f.repair()
        f.verify()


def test_a_local_step_can_be_read_and_drained(path):
    os.mkdir("node")
    values = noise(1, 1_200_000)
    write(path, {1: {"u": values}}, local_dir="node", drain=0)
    with ckpt.open(path, "a", local_dir="node", drain=0) as f:
        assert "local" in f[1].flags
        assert_same(f[1]["u"][:], values)
        with f.begin(2) as w:
            w.put("u", -values)
        u = f[2]["u"]
        assert_same(u[:], -values)
        f.drain()
        assert ("local" in f[2].flags, f.bypassed) == (False, None)
        assert_same(u[:], -values)
    with ckpt.open(path, "a", local_dir="absent") as f:
        f.begin(3).commit()
        assert "absent" in f.bypassed


def test_an_array_with_holes_may_be_far_larger_than_memory(f):
    with f.begin(1) as w:
        w.put("u", [[1.0]], shape=(2**62, 2**62), start=(2**61, 5), untiled=True)
    u = f[1]["u"]
    assert u.blocks_in(...) == [np.s_[2**61 : 2**61 + 1, 5:6]]
    assert_same(u[:: 2**61, 5], np.array([np.nan, 1]))


def test_looking_at_an_old_checkpoint_does_not_abandon_the_newer_ones(path):
    write(path, {1: {"u": 1}, 2: {"u": 2}})
    with ckpt.open(path, "a", keep=2) as f:
        assert f[1]["u"][()] == 1
        f.begin(3).commit()
        assert f.steps == [2, 3]


def test_a_forgotten_commit_is_reported(f, path):
    f.begin(1).put("u", 1)
    with pytest.warns(RuntimeWarning, match="step 1"):
        f.close()
    assert ckpt.open(path).steps == []


def test_a_container_that_is_let_go_is_closed(path):
    ckpt.open(path, "x").begin(1, background=True).commit()
    assert ckpt.open(path, "a").steps == [1]


FORKS = """
import os, ckpt
f = ckpt.open("run.ckpt", "x")
if os.fork() == 0:
    raise SystemExit
os.wait()
f.begin(1).commit()
print(ckpt.open("run.ckpt").refresh(), f.steps)
"""


def test_a_forked_child_leaves_its_parents_container_open(path):
    assert run(sys.executable, "-W", "ignore", "-c", FORKS) == "True [1]\n"


def test_other_threads_run_during_io(f):
    """With no switch on a timer, the counter moves only while a call has let go of the GIL."""
    values, ticks, stop = noise(1, 4_000_000), [], threading.Event()
    w = f.begin(1)
    w.put("u", values)

    def count():
        while not stop.wait(0.0001):
            ticks.append(None)

    def lets_others_run(function):
        before = len(ticks)
        function()
        return len(ticks) > before

    interval, counter = sys.getswitchinterval(), threading.Thread(target=count)
    sys.setswitchinterval(1000)
    counter.start()
    try:
        assert lets_others_run(w.commit)
        u = f[1]["u"]
        assert any(lets_others_run(lambda: u[:]) for _ in range(50))
    finally:
        stop.set()
        counter.join()
        sys.setswitchinterval(interval)
