"""What the Python tests share."""

import os
import pathlib
import subprocess

import numpy as np

import ckpt

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("CKPT_BUILD_DIR", SOURCE / "build"))


def run(*command, status=0, **how):
    """Gives what the command printed, on both streams."""
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "timeout": 500, **how}
    done = subprocess.run(command, text=True, check=False, **how)
    assert done.returncode == status, done.stdout
    return done.stdout


def write(path, steps, **options):
    """Appends steps, given as {number: {name: array}}."""
    with ckpt.open(path, "a", sync=False, **options) as f:
        for number, arrays in steps.items():
            with f.begin(number) as w:
                for name, array in arrays.items():
                    w.put(name, array)


def damage(path, array):
    """Flips a bit in the stored bytes of `array`."""
    content = bytearray(path.read_bytes())
    content[content.index(array.tobytes())] ^= 1
    path.write_bytes(content)


def noise(seed, shape=100):
    return np.random.default_rng(seed).random(shape)


def assert_same(got, expected):
    assert type(got) is type(expected)
    np.testing.assert_array_equal(got, expected, strict=True)


def bytes_read():
    """By this process so far, through system calls."""
    return int(pathlib.Path("/proc/self/io").read_text().split()[1])
