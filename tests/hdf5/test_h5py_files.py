"""Files that h5py writes come back from a container as they were."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from compare import assert_comes_back, assert_same_file, convert, run
from numpy.testing import assert_array_equal

TEXT = h5py.string_dtype()
COLOUR = h5py.enum_dtype({"red": 1, "green": 2, "blue": 300}, basetype=">i2")
PADDED = np.dtype([("flag", "?"), ("x", ">f8"), ("m/s", "f2", (2,)), ("tag", "S3")], align=True)
NESTED = np.dtype([("id", "u4"), ("parts", [("z", "c8"), ("n", ">i2", (3,))], (2, 2))])
MIXED = np.dtype([("b", "i1"), ("name", TEXT), ("list", h5py.vlen_dtype("f4")), ("q", "g")])


def noise(dtype, shape):
    rng = np.random.default_rng(1)
    values = np.zeros(shape, dtype)
    if values.dtype.names:
        for name in values.dtype.names:
            values[name] = noise(values[name].dtype, values[name].shape)
    else:
        values[...] = rng.uniform(0, 2 if values.dtype.kind == "b" else 100, values.shape).astype(
            "i1" if values.dtype.kind in "bS" else "f8"
        )
    return values


def ragged(rows, dtype):
    values = np.empty(len(rows), h5py.vlen_dtype(np.dtype(dtype)))
    for i, row in enumerate(rows):
        values[i] = np.array(row, dtype)
    return values


VALUES = {
    **{kind: noise(kind, (2, 3)) for kind in ["?", "i1", ">u8", "f2", ">f2", ">f4", "c16", ">c8"]},
    "long double": np.array([1, 2], "g") / 3,
    "complex long double": np.array([1 + 2j], "G") / 3,
    "enumeration": np.array([1, 300, 7], COLOUR),
    "opaque": np.array([b"\0\1\2", b"abc"], "V3"),
    "date": np.array(["2027-01-02"], "M8[D]").astype(h5py.opaque_dtype(np.dtype("M8[D]"))),
    "one number": np.array([0.5]),
    "scalar": np.array(7, ">i4"),
    "empty": np.zeros((0, 3), ">f4"),
    "letters": np.array(["r", "z"], "S1"),
    "fixed strings": np.array([[b"", b"a\0b"], [b"full", b"x"]], "S4"),
    "fixed string": np.array(b"ab", "S5"),
    "fixed UTF-8": np.array(["é".encode()], h5py.string_dtype("utf-8", 4)),
    "strings": np.array([["r", "z"], ["", "café"]], TEXT),
    "no strings": np.zeros(0, TEXT),
    "string": np.array("one", TEXT),
    "bytes": np.array([b"\xff"], h5py.string_dtype("ascii")),
    "padded compound": noise(PADDED, 3),
    "nested compound": noise(NESTED, (2, 1)),
    "one member": noise([("only", "f8")], 2),
    "sequences": ragged([[1, 2, 3], [], [4]], "i4"),
    "sequences of compounds": ragged([[(1, 2.5)], [(3, 4.5), (5, 6.5)]], "i2,f8"),
    "mixed compound": np.array(
        [(1, "a", np.ones(2, "f4"), 0.1), (2, "", np.ones(1, "f4"), 3)], MIXED
    ),
}


def entries(container="a.ckpt"):
    listed = json.loads(run("ckpt-inspect", "ls", container, "--json").stdout)
    return {entry["name"]: (entry["type"], entry["shape"]) for entry in listed}


@pytest.mark.parametrize("ranks", [0, 2])
def test_every_type_comes_back_as_a_dataset_and_as_an_attribute(ranks):
    with h5py.File("in.h5", "w") as f:
        for name, values in VALUES.items():
            for owner in f, f.require_group("g"), f.create_dataset(name, data=values):
                owner.attrs[name] = values
        f["null"] = f.attrs["null"] = h5py.Empty(">f4")
        f.attrs["null text"] = h5py.Empty(TEXT)
        f.create_dataset("vectors", (2,), np.dtype(("f4", (3,))))[...] = noise("f4", (2, 3))
    assert assert_comes_back("in.h5", ranks) == ""


def test_programs_find_the_values_in_types_of_their_own():
    with h5py.File("in.h5", "w") as f:
        f.update(VALUES)
        f["scalar"].attrs.update(third=np.longdouble(1) / 3, axes=["r", "z"], one=[0.5])
    convert("from-hdf5", "in.h5", "a.ckpt")
    expected = {
        "?": ("bool", [2, 3]),
        ">f2": ("f16", [2, 3]),
        "enumeration": ("i16", [3]),
        "opaque": ("u8", [2, 3]),
        "letters": ("text", [2, 1]),
        "strings": ("text", [2, 2, 5]),
        "padded compound/m%2Fs": ("f16", [3, 2]),
        "nested compound/parts/n": ("i16", [2, 1, 2, 2, 3]),
        "sequences/offsets": ("i64", [4]),
        "sequences/values": ("i32", [4]),
    }
    assert expected.items() <= entries().items()
    for name, values in {
        "enumeration": "1 300 7",
        "strings": '[0,1,0] "z"',
        "sequences/offsets": "0 3 3 4",
        "scalar": 'axes = "r\\x00z"\n',
    }.items():
        assert values in run("ckpt-inspect", "dump", "a.ckpt", name).stdout
    assert (
        "third = 0.3333333333333333 (f64)" in run("ckpt-inspect", "dump", "a.ckpt", "scalar").stdout
    )


def test_a_plain_file_needs_no_record():
    with h5py.File("in.h5", "w") as f:
        f["g/u"] = np.arange(4.0)
        f["g/u"].attrs.update(units="m", scale=2.0, range=[1, 2])
    assert_comes_back("in.h5")
    assert b"ckpt.hdf5" not in Path("a.ckpt").read_bytes()


@pytest.mark.parametrize("ordered", [False, True])
def test_groups_links_named_types_and_their_order_come_back(ordered):
    with h5py.File("other.h5", "w") as f:
        f["d"] = 1
    with h5py.File("in.h5", "w", track_order=ordered, userblock_size=512) as f:
        group = f.create_group("z/inner", track_order=ordered)
        for name in "qwertyuiopasdf":
            group.attrs[name] = group[name] = ord(name)
        f.create_group("z/inner/unordered", track_order=False).update(b=1, a=2)
        f.create_group("empty/and/below")
        f["absolute"] = h5py.SoftLink("/z/inner/q")
        f["z/relative"] = h5py.SoftLink("inner")
        f["top"] = h5py.SoftLink("/")
        f["dangling"] = h5py.SoftLink("/nowhere")
        f["external"] = h5py.ExternalLink("other.h5", "/d")
        f["twin"], f["z/inner/loop"], f["same"] = group, f["/"], group["w"]
        f["type"] = PADDED
        f["type"].attrs["about"] = "a row"
        f.create_dataset("rows", data=noise(PADDED, 2), dtype=f["type"])
        f.attrs["ckpt.hdf5"] = f.attrs["ckpt.label"] = "mine"
        f["rows"].attrs["dims"] = "not scales"
        f.id.set_comment(b"rows", b"remark")
    with open("in.h5", "r+b") as file:
        file.write(b"MATLAB")
    assert "a link into other.h5" in assert_comes_back("in.h5")
    assert Path("bare.h5").read_bytes()[:512] == Path("in.h5").read_bytes()[:512]
    with h5py.File("steps.h5") as f:
        assert f["step_0/absolute"][()] == ord("q")
        assert f.id.get_comment(b"step_0/rows") == b"remark"


def test_references_and_dimension_scales_lead_where_they_did():
    with h5py.File("in.h5", "w") as f:
        u = f.create_dataset("g/u", data=noise("f8", (3, 4)))
        f["axes/y"], f["axes/x"], f["axes/other x"] = np.arange(3), np.arange(4), -np.arange(4)
        for axis, name in (0, "y"), (1, "x"), (1, "other x"):
            f["axes"][name].make_scale(name)
            u.dims[axis].attach_scale(f["axes"][name])
        u.dims[0].label = "height"
        f["objects"] = np.array([u.ref, f.ref, f["axes"].ref, h5py.Reference()], h5py.ref_dtype)
        regions = [u.regionref[1:, ::2], u.regionref[u[()] > 50], h5py.RegionReference()]
        f["regions"] = np.array(regions, h5py.regionref_dtype)
        f.attrs.update(favourite=u.ref, corner=regions[0])
    assert_comes_back("in.h5", ranks=2)
    assert 'dims = "y x"' in run("ckpt-inspect", "dump", "a.ckpt", "g/u").stdout
    assert '"/g/u"' in run("ckpt-inspect", "dump", "a.ckpt", "objects").stdout


def test_chunks_filters_limits_and_fill_values_come_back():
    values = np.tile(noise("f4", (50, 10)), 50)
    with h5py.File("in.h5", "w") as f:
        f.create_dataset("gzip", data=values, compression=6, shuffle=True, fletcher32=True)
        f.create_dataset("lzf", data=values, compression="lzf", shuffle=True)
        f.create_dataset("szip", data=values, compression="szip")
        f.create_dataset("scaled", data=values, scaleoffset=2)
        f.create_dataset("chunked", data=values.astype(">f4"), chunks=(7, 33))
        f.create_dataset("table", data=noise(PADDED, 9000))
        f.create_dataset("growing", data=values, maxshape=(None, 600), fillvalue=np.nan)
        f.create_dataset("not yet", (0, 2), "i2", maxshape=(None, 2))
        f.create_dataset("unwritten", (5,), "S2", fillvalue=b"-")
        f.create_dataset("unfilled", (500,), "f4", chunks=(9,), fill_time="never")[3] = 1
        f.create_dataset("words", data=["a", "bc"] * 9, dtype=TEXT, compression="lzf", chunks=(4,))
    assert_comes_back("in.h5", ranks=2)


def test_a_vast_sparse_table_keeps_its_holes():
    with h5py.File("in.h5", "w") as f:
        f.create_dataset("t", (1 << 32,), PADDED, chunks=(100,))[5000:5200] = noise(PADDED, 200)
    convert("from-hdf5", "in.h5", "a.ckpt")
    convert("to-hdf5", "a.ckpt", "out.h5", "--bare")
    with h5py.File("in.h5") as a, h5py.File("out.h5") as b:
        assert_array_equal(a["t"][4900:5300], b["t"][4900:5300])
    assert Path("out.h5").stat().st_size < 1 << 20


def test_many_strings_of_uneven_length_take_about_their_own_size():
    with h5py.File("in.h5", "w") as f:
        f["log"] = np.array(["x" * (9 << 20 if i == 77 else i % 9) for i in range(3000)], TEXT)
        f["names"] = np.array([str(i) * 200 for i in range(21000)], TEXT).reshape(7, 3, 1000)
        f["rows"] = ragged([range(i * 900) for i in range(70)], "f8")
    assert_comes_back("in.h5", ranks=2)
    assert entries()["log/offsets"] == ("i64", [3001])
    assert Path("a.ckpt").stat().st_size < 1.5 * Path("in.h5").stat().st_size


def test_an_attribute_that_is_too_large_for_a_container_still_comes_back():
    with h5py.File("in.h5", "w", track_order=True) as f:
        f.attrs["large"] = noise("f8", (1200, 1000))
    assert "attribute large is too large" in assert_comes_back("in.h5")


def test_a_selection_gives_some_members_of_a_compound_as_plain_datasets():
    with h5py.File("in.h5", "w") as f:
        f["g/t"] = noise(PADDED, 3)
        f["g/t"].attrs["one"] = [0.5]
    convert("from-hdf5", "in.h5", "a.ckpt")
    convert("to-hdf5", "a.ckpt", "whole.h5", "--only", "g/t/*")
    assert_same_file("in.h5", "whole.h5", "step_0")
    convert("to-hdf5", "a.ckpt", "part.h5", "--only", "g/t/x")
    with h5py.File("part.h5") as f:
        assert list(f["step_0/g/t"]) == ["x"]
        assert_array_equal(f["step_0/g/t/x"], noise(PADDED, 3)["x"])


def test_what_is_empty_scalar_or_unwritten_comes_back():
    with h5py.File("in.h5", "w") as f:
        f.attrs.update({"é": "", "fixed": np.bytes_(""), "list": [], "void": np.void(b"\0a")})
        f.update(table=h5py.Empty("f4,i2"), text=h5py.Empty(TEXT), letter=np.array(b"a"))
        f.create_dataset("no rows", (0,), h5py.vlen_dtype("i4"))
        f.create_dataset("one row", (), h5py.vlen_dtype("i4"))[()] = np.arange(3)
        f.create_dataset("filled", (3,), "f4,i2", fillvalue=np.array((1, 2), "f4,i2"))
        f.create_dataset("unwritten", (2,), [("names", TEXT, (2,)), ("to", h5py.ref_dtype)])
        f["eight"] = np.full((1,) * 8, "a", TEXT)
    assert assert_comes_back("in.h5") == ""
