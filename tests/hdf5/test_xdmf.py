"""What VTK's XDMF reader, which is ParaView's, finds in an export."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from compare import convert
from numpy.testing import assert_array_equal
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

import ckpt

FIELD = np.arange(24.0).reshape(2, 3, 4)
GRID = {"origin": [10, 20, 30], "spacing": [1, 0.5, 0.25]}


def write_steps(steps):
    """Each step is its attributes, and for each array its values and attributes."""
    with ckpt.open("a.ckpt", "x", sync=False) as f:
        for number, (attrs, arrays) in steps.items():
            with f.begin(number) as w:
                w.attrs.update(attrs)
                for name, (values, of_array) in arrays.items():
                    w.put(name, values, attrs=of_array)


def read_series(path):
    """For each time and array, its values and the positions of its points."""
    reader = vtkXdmfReader(file_name=str(path))
    reader.UpdateInformation()
    series = {}
    for time in reader.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()):
        reader.UpdateTimeStep(time)
        series[time] = dict(arrays_in(reader.GetOutputDataObject(0)))
    return series


def arrays_in(data):
    if data.IsA("vtkMultiBlockDataSet"):
        for i in range(data.GetNumberOfBlocks()):
            yield from arrays_in(data.GetBlock(i))
        return
    points = np.array([data.GetPoint(i) for i in range(data.GetNumberOfPoints())])
    for i in range(data.GetPointData().GetNumberOfArrays()):
        array = data.GetPointData().GetArray(i)
        yield array.GetName(), (vtk_to_numpy(array).copy(), points)


def assert_on_grid(found, values, z=(0,), y=(0,), x=(0,)):
    assert_array_equal(found[0].ravel(), values.ravel())
    assert_array_equal(found[1], [(i, j, k) for k in z for j in y for i in x])


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_values_times_and_axes_arrive_wherever_the_files_are_moved(options):
    large = np.arange(6000, dtype="f4").reshape(10, 20, 30)
    write_steps({n: ({"time": n / 3}, {"mesh/u": (n * large, GRID)}) for n in (1, 2, 10)})
    Path("out").mkdir()
    assert "out/run.xdmf" in convert("to-hdf5", "a.ckpt", "out/run.h5", "--xdmf", *options).stdout
    shutil.move("out", "moved")
    assert sorted(path.name for path in Path("moved").iterdir()) == ["run.h5", "run.xdmf"]
    series = read_series("moved/run.xdmf")
    assert list(series) == [1 / 3, 2 / 3, 10 / 3]
    for n in 1, 2, 10:
        axes = 10 + np.arange(10), 20 + np.arange(20) / 2, 30 + np.arange(30) / 4
        assert_on_grid(series[n / 3]["mesh/u"], n * large, *axes)


def test_each_shape_and_geometry_has_its_own_grid():
    vectors = np.arange(72.0).reshape(2, 3, 4, 3)
    arrays = {
        "u": (FIELD, GRID),
        "unplaced": (FIELD, {}),
        "velocity": (vectors, GRID),
        "pair": (vectors[..., :2], GRID),
        "plane": (FIELD[1], {"origin": [1, 2], "spacing": 2}),
        "flow": (vectors[0], {"spacing": [2, 1]}),
        "line": (FIELD[0, 1], {"spacing": 0.5}),
        "g/stretched": (FIELD[0], {"dims": "y x", "origin": [5, 0]}),
        "x": (np.array([0, 1, 4, 9], "f4"), {"dims": "x"}),
        "list": (np.arange(5), {}),
        "wave": (FIELD * 1j, {}),
    }
    write_steps({5: ({}, arrays), 6: ({}, {"u": (-FIELD, GRID)}), 7: ({}, {})})
    assert convert("to-hdf5", "a.ckpt", "a.h5", "--xdmf", ranks=2).stderr == ""
    series = read_series("a.xdmf")
    assert list(series) == [5, 6]
    found, axes = series[5], ([10, 11], [20, 20.5, 21], [30, 30.25, 30.5, 30.75])
    assert arrays.keys() - found.keys() == {"x", "list", "wave"}
    assert_on_grid(found["u"], FIELD, *axes)
    assert_on_grid(series[6]["u"], -FIELD, *axes)
    assert_on_grid(found["velocity"], vectors, *axes)
    assert_on_grid(found["pair"], vectors[..., :2], *axes)
    assert_on_grid(found["unplaced"], FIELD, range(2), range(3), range(4))
    assert_on_grid(found["plane"], FIELD[1], y=[1, 3, 5], x=[2, 4, 6, 8])
    assert_on_grid(found["flow"], vectors[0], y=[0, 2, 4], x=range(4))
    assert_on_grid(found["line"], FIELD[0, 1], x=[0, 0.5, 1, 1.5])
    assert_on_grid(found["g/stretched"], FIELD[0], y=[5, 6, 7], x=[0, 1, 4, 9])


def test_every_real_type_keeps_its_extremes():
    arrays = {"?": FIELD > 9, "f2": FIELD.astype("f2") / 8, "u8": FIELD.astype("u8") << 59}
    for kind in "i1", "i2", "i4", "i8", "u1", "u2", "u4":
        arrays[kind] = np.array([[np.iinfo(kind).min, np.iinfo(kind).max]] * 2, kind)
    write_steps({n: ({}, {name: (values, {}) for name, values in arrays.items()}) for n in (1, 2)})
    convert("to-hdf5", "a.ckpt", "a.h5", "--xdmf")
    found = read_series("a.xdmf")[2]
    for name, values in arrays.items():
        assert_array_equal(found[name][0], values.ravel(), name)


@pytest.mark.parametrize("out", ["a.h5", "12:00 <&> 5%b.h5"])
def test_names_stay_text(out):
    names = ['"/><Grid a="', "a&b;", "x:y", " padded ", "5%b", "café", "]]>", "a", "a/b"]
    arrays = {name: (FIELD + i, {}) for i, name in enumerate([*names, "bell\a", "\udcff"])}
    write_steps({1: ({}, arrays), 2: ({}, arrays)})
    convert("to-hdf5", "a.ckpt", out, "--xdmf")
    found = read_series(Path(out).with_suffix(".xdmf"))[1]
    assert len(found) == len(arrays)
    for i, name in enumerate([*names, r"bell\x07", r"\xff"]):
        assert_array_equal(found[name][0], FIELD.ravel() + i)


@pytest.mark.parametrize("second", [{}, {"time": 0.5}, {"time": "late"}])
def test_step_numbers_serve_where_times_would_merge_steps(second):
    write_steps({3: ({"time": 0.5}, {"u": (FIELD, {})}), 4: (second, {"u": (-FIELD, {})})})
    assert "step numbers" in convert("to-hdf5", "a.ckpt", "a.h5", "--xdmf").stderr
    assert list(read_series("a.xdmf")) == [3, 4]


def test_a_damaged_step_is_not_described():
    fields = np.random.default_rng(1).random((3, 100, 100))
    write_steps({n: ({}, {"u": (fields[n], {})}) for n in range(3)})
    stored = Path("a.ckpt").read_bytes()
    Path("a.ckpt").write_bytes(stored.replace(fields[1, 0].tobytes(), bytes(800)))
    convert("to-hdf5", "a.ckpt", "a.h5", "--xdmf", ranks=2, status=1)
    assert list(read_series("a.xdmf")) == [0, 2]


def test_a_description_is_not_replaced_without_force():
    write_steps({1: ({}, {"u": (FIELD, {})})})
    Path("a.xdmf").write_text("mine")
    assert "a.xdmf exists" in convert("to-hdf5", "a.ckpt", "a.h5", "--xdmf", status=3).stderr
    assert (Path("a.xdmf").read_text(), Path("a.h5").exists()) == ("mine", False)
