"""Looking at steps, lazily, and while a job writes them."""

import concurrent.futures
import datetime
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import SOURCE, assert_same, damage, noise, run, write

import ckpt


@pytest.fixture
def f(path):
    with ckpt.open(path, "x") as f:
        with f.begin(100, "warm", output=True) as w:
            w.put("fields/u", np.ones((2, 3)), attrs={"units": "K"})
            w.put_file("input.deck", "dt = 0.1\n")
            w.attrs["time"] = 1.5
            w.attrs_of("fields")["grid"] = [2, 3]
        f.begin(-7, checkpoint=False).commit()
    with ckpt.open("run.ckpt") as f:
        yield f


def test_containers_and_steps_are_mappings(f):
    assert (f.steps, list(f), len(f), f.current) == ([-7, 100], [-7, 100], 2, 100)
    assert [key in f for key in (100, np.int32(100), 5, "u", 2**64 + 100)] == [1, 1, 0, 0, 0]
    step = f[100]
    assert (list(step), len(step)) == (["fields/u", "input.deck"], 2)
    assert (step.label, step.flags, step.writers) == ("warm", {"checkpoint", "output"}, 1)
    assert abs(datetime.datetime.now().astimezone() - step.committed).total_seconds() < 3600
    assert step.attrs == {"time": 1.5}
    assert list(step["fields"]) == ["u"]
    assert step["fields"]["u"].attrs == {"units": "K"}
    assert step["fields"].attrs["grid"].tolist() == [2, 3]
    assert [key in step for key in ("fields/u", "field", "fields/u\0", 3)] == [1, 0, 0, 0]
    assert f[-7]
    assert dict(f[-7]) == {}


def test_reprs_say_what_is_there(f):
    step = f[100]
    assert repr(f) == "<ckpt.Container 'run.ckpt', mode 'r': 2 steps [-7, 100], current 100>"
    assert repr(step).splitlines() == [
        "<ckpt.Step 100 of 'run.ckpt': 'warm', checkpoint, output, 2 entries, 57 B>",
        "  attrs['time']  1.5",
        "  'fields/u'     float64 (2, 3), 48 B",
        "  'input.deck'   file, 9 B",
    ]
    assert repr(step["fields/u"]) == "<ckpt.Array 'fields/u' of step 100: float64 (2, 3), 48 B>"
    f.close()
    assert repr(f) == "<ckpt.Container 'run.ckpt': closed>"
    assert repr(step).endswith("57 B>")


def test_a_repr_is_short_and_holds_no_control_character(path):
    write(path, {1: {f"\x1b[2J{i}": i for i in range(500)}})
    text = repr(ckpt.open(path)[1])
    assert "\x1b" not in text
    assert text.endswith("and 480 more")


def test_a_file_reads_as_bytes_or_as_a_stream(path):
    content, values = noise(1, 100_000).tobytes(), noise(2)
    with ckpt.open(path, "x") as f:
        with f.begin(1) as w:
            w.put_file("big", content)
            w.put_file("empty", b"")
            np.savez(w.route("saved.npz"), values=values)
        big = f[1]["big"]
        assert (big.size, big.read(), f[1]["empty"].read()) == (len(content), content, b"")
        assert big.read(2**62, offset=799_990) == content[799_990:]
        assert big.read(5, offset=10**6) == b""
        with big.open() as stream:
            assert [stream.read(3), stream.read(), stream.read()] == [content[:3], content[3:], b""]
        assert_same(np.load(f[1]["saved.npz"].open())["values"], values)


def test_holes_never_pass_for_values(path):
    with ckpt.open(path, "x") as f:
        with f.begin(1) as w:
            w.put("real", [0.0, 1.0], shape=4, start=1, untiled=True)
            w.put("whole", [0, 1], shape=4, start=1, untiled=True)
            w.put("filled", [0, 1], shape=4, start=1, untiled=True, attrs={"_FillValue": -9})
        step = f[1]
        assert_same(step["real"][:], np.array([np.nan, 0, 1, np.nan]))
        assert step["filled"][::-1].tolist() == [-9, 1, 0, -9]
        assert step["whole"][1:3].tolist() == [0, 1]
        assert step["whole"].masked().tolist() == [None, 0, 1, None]
        with pytest.raises(ckpt.TilingError, match="masked"):
            step["whole"][[0, 1]]


def test_history_stacks_the_steps_that_it_is_given(path):
    write(path, {n: {"u": np.arange(4) + n, "v": np.zeros(n)} for n in (1, 2, 3)})
    with ckpt.open(path) as f:
        assert f.history("u", -1).tolist() == [4, 5, 6]
        assert f.history("u", np.s_[:2], steps=[3, 1]).tolist() == [[3, 4], [1, 2]]
        with pytest.raises(ckpt.MismatchError, match="step 2"):
            f.history("v", 0)
        with pytest.raises(KeyError, match="step 1"):
            f.history("w")
        with pytest.raises(KeyError, match="9"):
            f.history("u", steps=[1, 9])


def test_history_sees_holes_that_only_later_steps_have(path):
    write(path, {1: {"u": [1.0, 2.0]}})
    with ckpt.open(path, "a") as f:
        with f.begin(2) as w:
            w.put("u", [3.0], shape=2, start=0, untiled=True)
        assert_same(f.history("u", 1), np.array([2, np.nan]))


def test_many_steps_of_a_series_hold_few_files_open(path):
    write("s_%T.ckpt", {n: {"u": n} for n in range(60)})
    before = len(os.listdir("/proc/self/fd"))
    arrays = [step["u"] for step in ckpt.open("s_%T.ckpt").values()]
    assert [array[()] for array in arrays] == list(range(60))
    assert len(os.listdir("/proc/self/fd")) - before < 20
    del arrays
    assert len(os.listdir("/proc/self/fd")) == before


def test_a_step_never_gives_the_values_of_its_replacement(path):
    write(path, {1: {"u": [1]}, 2: {"u": [2]}})
    with ckpt.open(path, "a") as f:
        replaced, dropped = f[1]["u"], f[2]["u"]
        with f.begin(1, replace=True) as w:
            w.put("u", [10])
        del f[2]
        for array in replaced, dropped, replaced:
            with pytest.raises(ckpt.StaleError):
                array[0]
        assert f[1]["u"][0] == 10


def test_damage_is_named_and_stays_local(path):
    write(path, {1: {"bad": noise(1), "good": noise(2)}, 2: {}})
    damage(path, noise(1))
    with ckpt.open(path) as f:
        step = f[1]
        with pytest.raises(ckpt.CorruptError, match=r'run\.ckpt: step 1: entry "bad": checksum'):
            step["bad"][0]
        assert_same(step["good"][:], noise(2))
        f.verify(2)
        with pytest.raises(OSError, match="bad"):
            f.verify()


@pytest.mark.parametrize("codec", ["none", "zlib"])
def test_a_read_that_is_large_enough_for_threads_gives_values_or_damage(path, codec):
    values = noise(1, (1500, 1000))
    values[:1400] = np.arange(1400)[:, None]
    write(path, {1: {"u": values}}, codec=codec if codec == "none" else f"{codec}:1")
    with ckpt.open(path) as f:
        for key in np.s_[...], np.s_[:, 7], np.s_[::-1, 3:-3]:
            assert_same(f[1]["u"][key], values[key])
        content = bytearray(path.read_bytes())
        content[len(content) * 3 // 4] ^= 1
        path.write_bytes(content)
        with pytest.raises(ckpt.CorruptError):
            f[1]["u"][:, 7]
        with pytest.raises(ckpt.CorruptError, match="step 1"):
            f.history("u")


JOB = """
import sys, ckpt
with ckpt.open("run.ckpt", "a") as f:
    print("open", flush=True)
    for line in sys.stdin:
        with f.begin(int(line), replace=True) as w:
            w.put("u", int(line))
"""


def test_follow_yields_each_commit_until_the_job_ends(path):
    write(path, {5: {"u": 5}})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", JOB], **pipes) as job:
        assert job.stdout.readline() == "open\n"
        orders, seen = [7, 6, 7], []
        for step in ckpt.open(path).follow(0.01):
            seen.append(step["u"][()])
            if orders:
                print(orders.pop(0), file=job.stdin, flush=True)
            else:
                job.stdin.close()
    assert seen == [5, 7, 6, 7]


def test_threads_may_share_a_container(path):
    write(path, {n: {"u": noise(n, 50_000)} for n in range(20)})
    with ckpt.open(path) as f, concurrent.futures.ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: f[n % 20]["u"][:].sum(), range(200)))
    assert sums == [noise(n, 50_000).sum() for n in range(20)] * 10


def test_an_array_can_be_sent_to_another_process(f, path):
    path.with_name("u.pickle").write_bytes(pickle.dumps(f[100]["fields/u"]))
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[:].sum())"
    assert run(sys.executable, "-c", code, path.with_name("u.pickle"), cwd="/") == "6.0\n"


@pytest.mark.parametrize("golden", sorted(SOURCE.glob("spec/golden/*.ckpt")), ids=lambda p: p.name)
def test_golden_files_read_as_the_tool_prints_them(golden):
    with ckpt.open(golden) as f:
        assert f.steps or golden.name == "empty.ckpt"
        for step in f.values():
            assert repr(step).startswith(f"<ckpt.Step {step.number} ")
            # The bytes of a step that was not drained are not in the file.
            for name in [] if "local" in step.flags else list(step)[:12]:
                entry = step[name]
                assert all(isinstance(key, str) for key in entry.attrs)
                if entry.size > 1 << 24 or getattr(entry, "untiled", False):
                    continue
                command = ["ckpt-inspect", "cat", "--step", str(step.number), golden, "--", name]
                printed = subprocess.check_output(command)
                got = entry.read() if isinstance(entry, ckpt.File) else entry[...].tobytes()
                if len(got) == 2 * len(printed):  # bfloat16 is read as float32
                    got = np.frombuffer(got, "u2")[1::2].tobytes()
                assert got == printed or (not printed and not any(got)), name
