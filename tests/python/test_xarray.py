"""The xarray back end."""

import pickle

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same, bytes_read, noise, write

import ckpt
from ckpt.xarray_backend import CkptBackend

U = noise(1, (3, 200, 300))


def open_dataset(path, **how):
    return xr.open_dataset(path, engine=CkptBackend, cache=False, **how)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("xarray") / "run.ckpt"
    grid = {"dims": "y x\0", "origin": [10, 0], "spacing": [2, 0.5], "units": "K\0"}
    with ckpt.open(path, "x") as f:
        for i in range(3):
            with f.begin(100 * i) as w:
                w.put("fields/u", U[i], attrs=grid)
                w.put("particles", np.arange(i + 1))
                w.put("step", i)
                w.put_file("deck", "x")
                if i > 0:
                    w.put("late", np.int16(i))
                w.attrs.update(time=0.5 * i, dt=2.0**-i, code="heat")
    return path


def test_steps_attributes_and_grids_become_coordinates(run):
    with open_dataset(run) as ds:
        assert set(ds.data_vars) == {"fields/u", "particles", "step_", "late"}
        assert ds.step.values.tolist() == [0, 100, 200]
        assert ds.time.values.tolist() == [0, 0.5, 1]
        assert ds.dt.values.tolist() == [1, 0.5, 0.25]
        assert ds.attrs == {"code": "heat"}
        u = ds["fields/u"]
        assert (u.dims, u.units) == (("step", "y", "x"), "K")
        assert u.sel(step=100, y=14, x=1.5) == U[1, 2, 3]


def test_what_a_step_lacks_is_nan(run):
    nan = np.nan
    with open_dataset(run) as ds:
        assert_same(ds.late.values, np.array([nan, 1, 2], "f4"))
        assert_same(ds.particles.values, np.array([[0, nan, nan], [0, 1, nan], [0, 1, 2]]))
        assert_same(ds.particles[:, [2, 0]].values, np.array([[nan, 0], [nan, 0], [2, 0]]))


def test_opening_reads_no_values(run):
    open_dataset(run).close()
    before = bytes_read()
    with open_dataset(run) as ds:
        assert bytes_read() - before < U[0].nbytes / 2
        assert ds["fields/u"][2, 0, 0] == U[2, 0, 0]
        assert bytes_read() - before < U[0].nbytes


@pytest.fixture(scope="module")
def lazy(run):
    with open_dataset(run, group="fields") as ds:
        yield ds.u.variable


def indices(size):
    index = st.integers(-size, size - 1)
    ascending = st.builds(slice, index, index, st.integers(1, 5))
    return (
        index | ascending | st.just(slice(None, None, -2)) | st.lists(index, max_size=3, min_size=1)
    )


@given(key=st.tuples(*map(indices, U.shape)))
def test_indexing_is_xarrays(lazy, key):
    assert_same(lazy[key].values, xr.Variable(lazy.dims, U)[key].values)


def test_steps_and_variables_can_be_chosen(run):
    with open_dataset(run, steps=[200], drop_variables=["late", "fields/u", "step"]) as ds:
        assert list(ds.data_vars) == ["particles"]
        assert_same(ds.particles.values, np.array([[0, 1, 2]]))
    with pytest.raises(KeyError, match="absent"):
        open_dataset(run, group="absent")


def test_a_dataset_can_be_pickled(run):
    with open_dataset(run) as ds:
        copy = pickle.loads(pickle.dumps(ds))
    assert_same(copy["fields/u"].values, U)


def test_holes_fill_values_coordinate_arrays_and_clashing_dimensions(path):
    with ckpt.open(path, "x") as f, f.begin(1) as w:
        w.put("holed", [0, 1], shape=3, start=1, untiled=True, attrs={"dims": "x"})
        w.put("marked", [-9, 5, 6], attrs={"dims": "x", "_FillValue": -9})
        w.put("x", [0.1, 0.2, 0.4], attrs={"dims": "x"})
        w.put("y", ["a", "b"], attrs={"dims": "x"})
    with open_dataset(path) as ds:
        assert_same(ds.holed.values, np.array([[np.nan, 0, 1]]))
        assert_same(ds.marked.values, np.array([[np.nan, 5, 6]]))
        assert ds.marked.sel(x=0.4) == 6
        assert (ds.y.dims, ds.y.values.tolist()) == (("step", "x_2"), [[b"a", b"b"]])


def test_arrays_that_do_not_stack_are_left_out_with_a_warning(path):
    write("s_%T.ckpt", {1: {"u": [1], "v": 1}, 2: {"u": [[1]], "v": 2.5}})
    with pytest.warns(UserWarning, match="'u' is left out"), open_dataset("s_%T.ckpt") as ds:
        assert list(ds.data_vars) == ["v"]
        assert ds.v.values.tolist() == [1, 2.5]
