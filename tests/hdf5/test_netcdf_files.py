"""netCDF-4 files come back from a container with their dimensions and types."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from compare import assert_comes_back, convert, run
from numpy.testing import assert_array_equal


def write_model(path, nx=4):
    with netCDF4.Dataset(path, "w") as f:
        f.setncatts({"title": "", "axes": ["r", "z"], "version": np.float32(0.5)})
        for name, length in {"time": None, "x": nx, "y": 3, "unused": 81, "width": 5}.items():
            f.createDimension(name, length)
        f.createVariable("x", "f4", "x")[:] = np.arange(nx) / 2
        u = f.createVariable("u", "f8", ("time", "y", "x"), zlib=True, fill_value=-1.0)
        u[1] = np.arange(3 * nx).reshape(3, nx)
        u.units = "m"
        f.createVariable("short", "i2", "time")[0] = 5
        f.createVariable("never written", ">f4", "y", endian="big")
        f.createVariable("steps", "i8")[...] = 12
        f.createVariable("y", "u1", "x")[:] = 1  # has a dimension's name, but is no coordinate
        f.createVariable("names", "S1", ("y", "width"))[:] = (
            np.array([b"H", b"Fe", b"argon"]).view("S1").reshape(3, 5)
        )
        f.createVariable("words", str, "y")[1] = "café"
        inner = f.createGroup("a/inner")
        f.createGroup("empty")
        inner.createDimension("n", 2)
        inner.createVariable("n", "f4", ("n", "x"))[:] = 2  # a coordinate of two dimensions
        inner.createVariable("v", "i4", ("x", "n"))[:] = 3
        sky = inner.createEnumType("u1", "sky", {"clear": 0, "cloudy": 1})
        inner.createVariable("weather", sky, "n", fill_value=0)[:] = [1, 0]
        pair = inner.createCompoundType(np.dtype([("a", "i2"), ("b", "f8", 2)]), "pair")
        inner.createVariable("pairs", pair, "n")[:] = np.ones(2, pair.dtype)
        inner.createVariable("lists", inner.createVLType("i4", "list"), "n")[1] = np.arange(
            3, dtype="i4"
        )


def described(group):
    """All that netCDF tells of a group, in its order."""

    def attrs(owner):
        return [(k, repr(owner.getncattr(k))) for k in owner.ncattrs() if not k.startswith("ckpt.")]

    return (
        attrs(group),
        [(name, len(d), d.isunlimited()) for name, d in group.dimensions.items()],
        [
            (name, v.dimensions, repr(v.datatype), attrs(v), repr(v[...]))
            for name, v in group.variables.items()
        ],
        [(name, described(inner)) for name, inner in group.groups.items()],
    )


@pytest.mark.parametrize("ranks", [0, 2])
def test_netcdf_finds_all_as_it_was(ranks):
    write_model("in.nc")
    assert assert_comes_back("in.nc", ranks) == ""
    with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset("bare.h5") as b:
        assert described(a) == described(b)
    with netCDF4.Dataset("in.nc") as a, netCDF4.Dataset("steps.h5") as b:
        assert described(a) == described(b["step_0"])
    with netCDF4.Dataset("bare.h5", "a") as f:
        f["u"][2] = 7
        assert f["u"].shape == (3, 3, 4)


def test_a_bare_dimension_is_no_array_and_variables_name_their_dimensions():
    write_model("in.nc")
    convert("from-hdf5", "in.nc", "a.ckpt")
    listed = run("ckpt-inspect", "ls", "a.ckpt").stdout
    assert "unused" not in listed
    assert "text 3x5 " in listed
    assert "length = 81" in run("ckpt-inspect", "dump", "a.ckpt", "unused").stdout
    assert 'dims = "time y x"' in run("ckpt-inspect", "dump", "a.ckpt", "u").stdout


def test_files_of_different_sizes_keep_their_own_dimensions_as_steps_of_one_export():
    for nx in 4, 6:
        write_model(f"{nx}.nc", nx)
        convert("from-hdf5", f"{nx}.nc", "a.ckpt", "--append", "--number", nx)
    convert("to-hdf5", "a.ckpt", "out.h5")
    for nx in 4, 6:
        with netCDF4.Dataset(f"{nx}.nc") as a, netCDF4.Dataset("out.h5") as b:
            assert described(a) == described(b[f"step_{nx}"])


def test_a_selection_keeps_the_names_of_its_dimensions():
    write_model("in.nc")
    convert("from-hdf5", "in.nc", "a.ckpt")
    convert("to-hdf5", "a.ckpt", "out.h5", "--only", "u", "--only", "x", "--only", "names")
    with xr.open_dataset("out.h5", group="step_0", engine="netcdf4") as found:
        assert found.u.dims == ("time", "y", "x")
        assert_array_equal(found.x, [0, 0.5, 1, 1.5])
        assert_array_equal(found.names, [b"H", b"Fe", b"argon"])


def test_a_file_of_the_classic_model_comes_back():
    data = xr.Dataset({"t": (("time", "x"), np.eye(2))}, {"time": np.array([0, 1], "M8[D]")})
    data.to_netcdf("in.nc", format="NETCDF4_CLASSIC", engine="netcdf4", unlimited_dims=["time"])
    assert_comes_back("in.nc")
    xr.testing.assert_identical(
        xr.load_dataset("bare.h5", engine="netcdf4"), xr.load_dataset("in.nc")
    )
