"""What h5py, netCDF4 and xarray find in the export of a program's own container."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from compare import convert, run
from numpy.testing import assert_array_equal

import ckpt

FIELD = np.arange(24.0).reshape(2, 3, 4)
GRID = {"dims": "z y x", "origin": [10, 20, 30], "spacing": [1, 0.5, 0.25], "units": "K"}


def write_run():
    with ckpt.open("a.ckpt", "x", sync=False) as f:
        for number in 1, 2:
            with f.begin(number) as w:
                w.attrs["time"] = number / 2
                w.put("fields/u", number * FIELD, attrs=GRID)
                w.put("fields/wet", FIELD > 5, attrs={"dims": "z,y,x"})
                w.put("fields/flux", np.ones((3, 5), "f4"), attrs={"dims": "y x"})
                w.put("fields/by level", np.ones((number, 4), "i2"), attrs={"dims": "level x"})
                w.put("level", np.arange(number) + 7)
                w.put("names", np.array([b"H", b"argon"]), attrs={"dims": "species"})
                w.put("labels", np.array([b"H", b"argon"]))
                w.put("half", np.array([0.5, 2], "f2"), attrs={"dims": "species", "on": True})
                w.attrs["tiny"] = np.float16(0.25)
                w.put("wave", np.array([1j]))
                w.put_file("deck", b"input")
                w.attrs_of("fields")["kind"] = "mesh"
                w.attrs_of("other")["kind"] = "none"


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_netcdf_and_xarray_find_the_dimensions_by_name(options):
    write_run()
    assert convert("to-hdf5", "a.ckpt", "a.h5", *options, ranks=2).stderr == ""
    with netCDF4.Dataset("a.h5") as f:
        assert f["step_2/fields/u"].dimensions == ("z", "y", "x")
        assert f["step_2/fields/flux"].dimensions == ("y", "x_5")
        assert f["step_1/fields/by level"].shape == (1, 4)
        assert f["step_2/fields/by level"].get_dims()[0].group().path == "/step_2"
        assert f["step_2/labels"].dimensions == ("dim0_2",)
        assert "x_5" not in f["step_2/fields"].variables
    with xr.open_datatree("a.h5", engine="netcdf4") as tree:
        u = tree["step_2/fields/u"]
        assert (u.dims, u.units) == (("z", "y", "x"), "K")
        assert u.sel(z=11, y=20.5, x=30.75) == 2 * FIELD[1, 1, 3]
        assert_array_equal(tree["step_2/fields/by level"].level, [7, 8])
        assert_array_equal(tree["step_1/fields/wet"], FIELD > 5)
        assert_array_equal(tree["step_1/half"], [0.5, 2])
        assert tree["step_1/names"].dims == ("species",)
        assert_array_equal(tree["step_1/names"], [b"H", b"argon"])
        assert_array_equal(tree["step_1/labels"], ["H", "argon"])
        assert tree["step_1"].attrs["time"] == 0.5


def test_h5py_finds_the_types_and_the_scales():
    write_run()
    convert("to-hdf5", "a.ckpt", "a.h5", "--steps", "2", "--bare")
    with h5py.File("a.h5") as f:
        assert [f[name].dtype for name in ("fields/wet", "labels")] == ["?", "S5"]
        assert f.attrs["tiny"].dtype == "f2"
        assert f["labels"].asstr()[1] == "argon"
        assert f["half"].attrs["on"] is np.True_
        assert h5py.h5ds.is_attached(f["fields/wet"].id, f["fields/x"].id, 2)
        assert_array_equal(f["fields/u"].dims[1][0], [20, 20.5, 21])
    assert b"ckpt." not in Path("a.h5").read_bytes()
    assert "--steps" in convert("to-hdf5", "a.ckpt", "b.h5", "--bare", status=2).stderr


def test_the_scales_of_an_export_do_not_come_back_as_entries():
    write_run()
    convert("to-hdf5", "a.ckpt", "a.h5")
    assert convert("from-hdf5", "a.h5", "b.ckpt").stderr == ""
    run("ckpt-inspect", "diff", "a.ckpt", "b.ckpt")


def test_names_that_cannot_be_dimensions_are_told_and_replace_nothing():
    with ckpt.open("a.ckpt", "x", sync=False) as f, f.begin(1) as w:
        w.put("few", FIELD, attrs={"dims": "y x"})
        w.put("path", FIELD, attrs={"dims": "z ../y x"})
        w.put("u", FIELD[0], attrs={"dims": "y x"})
        w.put("x", np.arange(4), attrs={"NAME": "mine"})
        w.put("y", np.arange(3), attrs={"dims": "n"})
    said = convert("to-hdf5", "a.ckpt", "a.h5").stderr
    assert "few: its attribute dims" in said
    assert "path: its attribute dims" in said
    with netCDF4.Dataset("a.h5") as f:
        assert f["step_1/u"].dimensions == ("y_3", "x_4")
    convert("from-hdf5", "a.h5", "b.ckpt")
    run("ckpt-inspect", "diff", "a.ckpt", "b.ckpt")


def test_only_the_chosen_entries_are_exported_with_the_attributes_above_them():
    write_run()
    convert("to-hdf5", "a.ckpt", "a.h5", "--only", "*/fl?x", "--only", "deck")
    with h5py.File("a.h5") as f:
        assert list(f["step_1"]) == ["deck", "fields"]
        assert list(f["step_1/fields"]) == ["flux", "x", "y"]
        assert (f["step_1"].attrs["time"], f["step_1/fields"].attrs["kind"]) == (0.5, "mesh")
    assert (
        "no entry matches" in convert("to-hdf5", "a.ckpt", "b.h5", "--only", "v", status=3).stderr
    )
    assert not Path("b.h5").exists()


@pytest.mark.parametrize("ranks", [0, 3])
def test_a_compressed_export_is_smaller_and_holds_the_same(ranks):
    smooth = np.add.outer(np.arange(1301.0), np.arange(2003.0))
    with ckpt.open("a.ckpt", "x", sync=False) as f, f.begin(1) as w:
        for first in range(0, 2003, 700):
            w.put("u", smooth[:, first : first + 700], shape=smooth.shape, start=(0, first))
        w.put_file("log", b"line\n" * 90000)
    convert("to-hdf5", "a.ckpt", "a.h5", "--compress", ranks=ranks)
    assert Path("a.h5").stat().st_size < smooth.nbytes / 10
    with h5py.File("a.h5") as f:
        assert_array_equal(f["step_1/u"], smooth)
        assert f["step_1/log"][()].tobytes() == b"line\n" * 90000


def test_what_a_program_changes_after_an_import_is_what_is_exported():
    with h5py.File("in.h5", "w") as f:
        f["u"] = f["v"] = np.arange(3, dtype=">i2")
        f["u"].attrs.update(time=[0.5], step=[4])
    convert("from-hdf5", "in.h5", "a.ckpt")
    with ckpt.open("a.ckpt", "a", sync=False) as f:
        kept = dict(f[0]["u"].attrs)
        with f.begin(1) as w:
            w.put("u", np.array([5, 6, 7], "i2"), attrs={**kept, "time": 0.75})
            w.put("v", np.ones(4), attrs=kept)
    convert("to-hdf5", "a.ckpt", "a.h5", "--steps", "1", "--bare")
    with h5py.File("a.h5") as f:
        assert (f["u"].dtype, list(f["u"])) == (">i2", [5, 6, 7])
        assert (f["u"].attrs["time"], f["u"].attrs["step"].shape) == (0.75, (1,))
        assert_array_equal(f["v"], np.ones(4))
        assert sorted(f["v"].attrs) == ["step", "time"]
