"""Indexing a stored array gives what NumPy gives, and reads little more than that."""

import itertools
import math
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from support import assert_same, bytes_read, noise, write

import ckpt

SHAPES = [(), (0,), (1,), (3000,), (4, 0, 3), (37, 61), (9, 11, 70), (3, 4, 5, 6), (2,) * 7]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Arrays in uneven blocks and small chunks, each beside its values, and in two steps."""
    arrays = {}
    for dtype, shape in itertools.product(["f8", "S5"], SHAPES):
        values = np.arange(1, math.prod(shape) + 1).reshape(shape)
        arrays[f"{dtype} {shape}"] = values.astype(dtype)
    with ckpt.open(tmp_path_factory.mktemp("indexing") / "a.ckpt", "x", chunk="4K") as f:
        for number in 1, 2:
            with f.begin(number) as w:
                for name, array in arrays.items():
                    halves = [(slice(0, n // 3), slice(n // 3, n)) for n in array.shape]
                    for part in itertools.product(*halves):
                        start = [half.start for half in part]
                        w.put(name, array[(*part, ...)], shape=array.shape, start=start)
        yield [(f[1][name], array) for name, array in arrays.items()]


@st.composite
def any_keys(draw, shape):
    """Keys with arrays in any position. Some are wrong."""
    key, axis = [], 0
    points = draw(npst.array_shapes(min_dims=1, max_dims=2, min_side=0, max_side=4))
    while axis < len(shape) and draw(st.integers(0, 9)):
        size = shape[axis]
        index = st.integers(-size, max(size - 1, 0))
        item = draw(
            st.one_of(
                index,
                st.slices(size),
                npst.arrays(np.int16, points, elements=index),
                npst.arrays(np.int64, points[-1:], elements=index).map(np.ndarray.tolist),
                npst.arrays(bool, st.sampled_from([shape[axis:][:1], shape[axis:][:2]])),
                st.sampled_from([None, ..., size, [size]]),
            )
        )
        key.append(item)
        is_mask = isinstance(item, np.ndarray) and item.dtype == bool
        axis += item.ndim if is_mask else item is not None and item is not ...
    return tuple(key)


def compare(array, values, key, scratch):
    try:
        expected = values[key]
    except IndexError:
        with pytest.raises(IndexError):
            array[key]
        return
    with mock.patch("ckpt._indexing.SCRATCH_BYTES", scratch):
        assert_same(array[key], expected)
    history = array.step.container.history(array.name, key)
    assert_same(history, np.stack([np.asarray(expected, values.dtype)] * 2))


scratch_sizes = st.sampled_from([200, 4 << 20])


@given(data=st.data(), scratch=scratch_sizes)
def test_basic_indexing_is_numpys(stored, data, scratch):
    array, values = data.draw(st.sampled_from(stored))
    compare(array, values, data.draw(npst.basic_indices(values.shape, allow_newaxis=True)), scratch)


@given(data=st.data(), scratch=scratch_sizes)
def test_advanced_indexing_is_numpys(stored, data, scratch):
    array, values = data.draw(st.sampled_from([pair for pair in stored if pair[1].size > 1]))
    compare(array, values, data.draw(any_keys(values.shape)), scratch)


@pytest.mark.parametrize(
    "key",
    [
        (np.int8(1), np.array(2), np.uint64(3), 4),
        (1, slice(None), [0, 2]),
        (slice(None), [0, 2], ..., [1, 3], slice(None)),
        (slice(None), [0, 2], None, [1, 3]),
        (slice(None), 1, [[0], [2]], [1, 3]),
        (slice(None, None, -2), [3, 3, 0], slice(4, 0, -3)),
        (slice(-(2**70), 2**70, 2**65),),
        ([],),
    ],
)
def test_odd_keys(stored, key):
    array, values = stored[SHAPES.index((3, 4, 5, 6))]
    assert_same(array[key], values[key])


@pytest.mark.parametrize(
    "key", [1.5, "x", [0.5], (0, 0, 0), (..., ...), 37, 2**70, True, np.array([2**64 - 1], "u8")]
)
def test_a_bad_key_is_an_index_error(stored, key):
    with pytest.raises(IndexError):
        stored[SHAPES.index((37, 61))][0][key]


def test_an_array_stands_in_for_numpys(stored):
    array, values = stored[SHAPES.index((37, 61))]
    assert (array.shape, array.ndim, array.size) == ((37, 61), 2, 37 * 61)
    assert (len(array), array.dtype, array.nbytes) == (37, values.dtype, values.nbytes)
    assert_same(np.asarray(array, "f4"), values.astype("f4"))
    assert_same(np.array(list(array)), values)
    assert np.mean(array) == values.mean()
    assert sum(array[block.slices].sum() for block in array.blocks) == values.sum()
    assert array.blocks[-1] == ckpt.Block((12, 20), (25, 41), 0)
    assert array.blocks_in(np.s_[-1, 19:21]) == [np.s_[12:37, 0:20], np.s_[12:37, 20:61]]
    with pytest.raises(ValueError, match="ambiguous"):
        bool(array)


def test_a_selection_costs_only_the_chunks_that_it_touches(path):
    values = noise(1, (64, 128, 512))
    write(path, {1: {"u": values}}, chunk="4K")
    with ckpt.open(path) as f:
        before = bytes_read()
        u = f[1]["u"]
        assert bytes_read() - before < 100_000
        u[..., 0]  # reads the whole index
        for key, chunks in [
            ((5, 5, 5), 1),
            ((slice(None, None, 16), slice(None, None, 32)), 16),
            (([0, 63, 30], [127, 0, 64], [0, 1, 2]), 3),
        ]:
            before = bytes_read()
            assert_same(u[key], values[key])
            assert bytes_read() - before < (chunks + 1) * 4096

        tracemalloc.start()
        thinned = u[:, :, ::64]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_same(thinned, values[:, :, ::64])
        assert peak < values.nbytes / 4
