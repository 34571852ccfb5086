"""serial.py [OPTION=VALUE]...: writes an array with the installed package, and reads it back."""

import sys
import tempfile
from importlib.metadata import entry_points

import numpy as np

import ckpt

squares = np.arange(1000) ** 2
for option in ["codec=zlib", *sys.argv[1:]]:
    name, value = option.split("=")
    with tempfile.TemporaryDirectory() as directory:
        with ckpt.open(f"{directory}/run.ckpt", "a", **{name: value}) as f, f.begin(1) as w:
            w.put("squares", squares)
        with ckpt.open(f"{directory}/run.ckpt") as f:
            np.testing.assert_array_equal(f[1]["squares"][:], squares)
assert "ckpt" in entry_points(group="xarray.backends").names
print("read back")
