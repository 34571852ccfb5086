"""Runs the tools, and compares HDF5 files as h5py sees them."""

import os
import subprocess

import h5py
import numpy as np
from numpy.testing import assert_array_equal

# Open MPI would refuse to run as root, or with more ranks than cores.
LENIENT = [
    "OMPI_ALLOW_RUN_AS_ROOT",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
    "OMPI_MCA_rmaps_base_oversubscribe",
]


def run(*words, ranks=0, status=0):
    launcher = [os.environ["CKPT_MPIEXEC"], "-n", str(ranks)] if ranks else []
    command, env = [*launcher, *map(str, words)], dict.fromkeys(LENIENT, "1") | dict(os.environ)
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done


def convert(*words, **how):
    return run("ckpt-convert", *words, **how)


def below(root, obj):
    return obj.name.removeprefix(root.name).strip("/")


def assert_same_values(a, b, roots):
    assert type(a) is type(b)
    if isinstance(a, h5py.Reference):
        assert bool(a) == bool(b)
        if a:
            found = roots[1][b]
            assert found == roots[1][below(roots[0], roots[0][a]) or "."]
        if a and isinstance(a, h5py.RegionReference):
            assert_array_equal(roots[0][a][a], found[b])
    elif isinstance(a, np.ndarray | np.void):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if a.dtype.names:
            for name in a.dtype.names:
                assert_same_values(a[name], b[name], roots)
        elif a.dtype.kind == "O":
            for x, y in zip(a.flat, b.flat, strict=True):
                assert_same_values(x, y, roots)
        else:
            assert_array_equal(a, b)
    else:
        assert_array_equal(a, b)


def assert_same_type(a, b):
    assert a.copy() == b.copy()
    if isinstance(a, h5py.h5t.TypeStringID):
        assert (a.get_cset(), a.get_strpad()) == (b.get_cset(), b.get_strpad())


def assert_same_attrs(a, b, roots):
    ours = roots[1].name != "/"
    keys = [
        k for k in b.attrs if not ours or not k.startswith("ckpt.") or k.startswith("ckpt.user.")
    ]
    if a.name == "/":  # h5py lists a file's own by name, whatever order it tracks
        assert sorted(a.attrs) == sorted(k.removeprefix("ckpt.user.") for k in keys)
    else:
        assert list(a.attrs) == [k.removeprefix("ckpt.user.") for k in keys], a.name
    for key in keys:
        old = key.removeprefix("ckpt.user.")
        assert a.attrs.get_id(old).shape == b.attrs.get_id(key).shape, key
        assert_same_type(a.attrs.get_id(old).get_type(), b.attrs.get_id(key).get_type())
        assert_same_values(a.attrs[old], b.attrs[key], roots)


def assert_same_dataset(a, b, roots):
    assert_same_type(a.id.get_type(), b.id.get_type())
    assert (a.shape, a.maxshape, a.fletcher32) == (b.shape, b.maxshape, b.fletcher32), a.name
    assert a.chunks in (None, b.chunks)
    if a.compression == "gzip":
        assert (a.shuffle, a.compression_opts) == (b.shuffle, b.compression_opts)
    if a.dtype.kind in "iufS":
        assert_array_equal(a.fillvalue, b.fillvalue)
    assert_same_values(a[()], b[()], roots)


def assert_same_group(a, b, roots, seen):
    assert list(a) == list(b), a.name
    for name in a:
        links = a.get(name, getlink=True), b.get(name, getlink=True)
        assert type(links[0]) is type(links[1])
        if isinstance(links[0], h5py.ExternalLink):
            assert (links[0].filename, links[0].path) == (links[1].filename, links[1].path)
        elif isinstance(links[0], h5py.SoftLink):
            prefix = roots[1].name if links[0].path.startswith("/") else ""
            assert links[1].path == os.path.normpath(prefix.rstrip("/") + links[0].path)
        else:
            assert_same_object(a[name], b[name], roots, seen)


def assert_same_object(a, b, roots, seen):
    assert type(a) is type(b)
    if isinstance(a, h5py.Group) and a in seen:
        assert seen[a] == b
        return
    assert_same_attrs(a, b, roots)
    if isinstance(a, h5py.Group):
        seen[a] = b
        assert_same_group(a, b, roots, seen)
    elif isinstance(a, h5py.Dataset):
        assert_same_dataset(a, b, roots)
    else:
        assert_same_type(a.id, b.id)


def assert_same_file(original, export, group="/"):
    with h5py.File(original) as a, h5py.File(export) as b:
        assert_same_object(a["/"], b[group], (a["/"], b[group]), {})


def assert_comes_back(original, ranks=0):
    """As a step of an export, by itself, and after the export has been imported in its turn."""
    said = convert("from-hdf5", original, "a.ckpt", "--force", ranks=ranks).stderr
    assert convert("to-hdf5", "a.ckpt", "steps.h5", "--force", ranks=ranks).stderr == ""
    assert_same_file(original, "steps.h5", "step_0")
    convert("to-hdf5", "a.ckpt", "bare.h5", "--bare", "--force")
    assert_same_file(original, "bare.h5")
    convert("from-hdf5", "steps.h5", "b.ckpt", "--force")
    convert("to-hdf5", "b.ckpt", "again.h5", "--compress", "--force", ranks=ranks)
    assert_same_file(original, "again.h5", "step_0")
    return said
