"""NumPy's indexing, over a function that reads boxes.

A selection that is a box goes straight into the result. Any other is halved until each part's
bounding box is small and wastes no whole chunk. That box is read, and NumPy picks from it.
"""

import math
import operator
from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# What is wanted of one axis: an ascending range, or one coordinate for each of a list of points.
Axis: TypeAlias = range | NDArray[np.intp]
# Fills its second argument with the box that starts at its first.
ReadBox: TypeAlias = Callable[[Sequence[int], NDArray[Any]], None]

SCRATCH_BYTES = 4 << 20
_FORWARDS, _BACKWARDS = slice(None), slice(None, None, -1)


def _item(index: Any) -> Any:
    """One part of a key as None, ..., a slice, an int, or an array of integers or booleans."""
    if index is None or index is ... or type(index) in (int, slice):
        return index
    array = np.asarray(index)
    if array.size == 0 and not isinstance(index, np.ndarray):
        return array.astype(np.intp)
    if array.ndim > 0 and array.dtype.kind in "iub":
        return array
    if array.dtype.kind != "b" and hasattr(index, "__index__"):
        return operator.index(index)
    raise IndexError(
        "only integers, slices, ..., None, and arrays of integers or booleans are valid indices"
    )


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def _position(index: int, axis: int, size: int) -> int:
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return index % size


class Selection:
    """What `key` selects of an array of `shape`.

    Values are gathered in an array of `layout`. That has one axis for the points, if the key has
    arrays, and then one for each range. finish() gives it the shape that NumPy would.
    """

    def __init__(self, key: Any, shape: tuple[int, ...]) -> None:
        self.start: list[int] | None = []
        """Of the box, if the selection is one, and runs forwards."""
        self._axes: list[Axis] = []
        self._directions: list[slice] = []  # of the ranges
        self._sliced: list[int] = []  # the result's axes, less those of the points
        self._points: tuple[int, ...] | None = None  # their shape
        self._points_at = 0  # their place among the result's axes

        items = [*map(_item, key)] if isinstance(key, tuple) else [_item(key)]
        kinds = [*map(type, items)]
        self._is_scalar = kinds.count(int) == len(items) == len(shape)
        self.layout = (1,) * len(shape)
        if self._is_scalar:
            self.start = [*map(_position, items, range(len(shape)), shape)]
            return
        left = len(shape) - sum(map(_axes_taken, items))
        if left < 0:
            raise IndexError(f"too many indices for an array of {len(shape)} dimensions")
        if kinds.count(EllipsisType) > 1:
            raise IndexError("an index can only have a single ellipsis ('...')")
        if left > 0 and EllipsisType not in kinds:
            items.append(...)

        places = []  # of the integers and arrays: in the key, and among the result's axes
        for position, item in enumerate(items):
            if item is None:
                self._sliced.append(1)
            elif item is ...:
                for _ in range(left):
                    self._add_slice(slice(None), shape)
            elif type(item) is slice:
                self._add_slice(item, shape)
            else:
                places.append((position, len(self._sliced)))
                self._add_coordinates(item, shape)

        self.layout = tuple([len(axis) for axis in self._axes if type(axis) is range])
        if len(self.layout) < len(shape):
            self.start = None
            self.layout = (self._broadcast_points(shape), *self.layout)
            # NumPy leaves the points in place only if their indices stand side by side.
            if places[-1][0] - places[0][0] + 1 == len(places):
                self._points_at = places[0][1]

    def _add_range(self, wanted: range) -> None:
        self._axes.append(wanted if wanted.step > 0 else wanted[::-1])
        self._directions.append(_FORWARDS if wanted.step > 0 else _BACKWARDS)
        if wanted.step != 1:
            self.start = None
        elif self.start is not None:
            self.start.append(wanted.start)

    def _add_slice(self, item: slice, shape: tuple[int, ...]) -> None:
        wanted = range(shape[len(self._axes)])[item]
        self._add_range(wanted)
        self._sliced.append(len(wanted))

    def _add_coordinates(self, item: int | NDArray[Any], shape: tuple[int, ...]) -> None:
        axis = len(self._axes)
        if isinstance(item, int):
            position = _position(item, axis, shape[axis])
            self._add_range(range(position, position + 1))
        elif item.dtype != bool:
            self._axes.append(item)
        elif item.shape == shape[axis : axis + item.ndim]:
            self._axes.extend(item.nonzero())
        else:
            raise IndexError(f"a mask of shape {item.shape} does not fit {shape} at axis {axis}")

    def _broadcast_points(self, shape: tuple[int, ...]) -> int:
        arrays = {d: axis for d, axis in enumerate(self._axes) if not isinstance(axis, range)}
        shapes = [array.shape for array in arrays.values()]
        try:
            self._points = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"index arrays of shapes {shapes} do not broadcast") from None
        count = math.prod(self._points)
        for d, array in arrays.items():
            if count > 0:
                _position(int(array.min()), d, shape[d])
                _position(int(array.max()), d, shape[d])
            flat = np.broadcast_to(array.astype(np.intp), self._points).ravel()
            self._axes[d] = np.where(flat < 0, flat + shape[d], flat)
        return count

    def gather(self, read: ReadBox, gaps: Callable[[], Sequence[float]], out: NDArray[Any]) -> None:
        """Fills `out`, which has the shape `layout`.

        `gaps` gives for each axis how many indices must be left out in a row to save a chunk.
        """
        if out.size == 0:
            return
        if self.start is not None:
            read(self.start, out)
            return
        directions: tuple[Any, ...] = (..., *self._directions)
        rows = None if self._points is None else np.arange(len(out))
        _gather(read, gaps(), self._axes, out[directions], rows)

    def finish(self, gathered: NDArray[Any]) -> Any:
        """`gathered` may have leading axes before those of `layout`, which stay in front."""
        leading = gathered.shape[: gathered.ndim - len(self.layout)]
        if self._points is None:
            return gathered.reshape((*leading, *self._sliced))[() if self._is_scalar else ...]
        points = np.arange(len(self._points)) + len(leading)
        shaped = gathered.reshape((*leading, *self._points, *self._sliced))
        return np.moveaxis(shaped, points.tolist(), (points + self._points_at).tolist())


def _gather(
    read: ReadBox,
    gaps: Sequence[float],
    axes: list[Axis],
    out: NDArray[Any],
    rows: NDArray[np.intp] | None,
) -> None:
    """`rows` are the places of the points of `axes` along the first axis of `out`."""
    ends = [(a[0], a[-1]) if isinstance(a, range) else (int(a.min()), int(a.max())) for a in axes]
    low = [first for first, _ in ends]
    extent = [last - first + 1 for first, last in ends]
    ranges = [d for d, axis in enumerate(axes) if isinstance(axis, range)]
    if rows is None and tuple(extent) == out.shape:
        read(low, out)
        return

    wide = [d for d in range(len(axes)) if extent[d] > 1]
    sparse = [d for d in wide if extent[d] - len(axes[d]) >= gaps[d] * (len(axes[d]) - 1)]
    if not sparse and (not wide or math.prod(extent) * out.itemsize <= SCRATCH_BYTES):
        box = np.empty(extent, out.dtype)
        read(low, box)
        order = [d for d in range(len(axes)) if d not in ranges] + ranges
        key = [
            slice(None, None, axis.step) if isinstance(axis, range) else axis - first
            for axis, first in zip(axes, low, strict=True)
        ]
        out[... if rows is None else rows] = box.transpose(order)[tuple(key[d] for d in order)]
        return

    d = (sparse or wide)[0]
    axis = axes[d]
    if isinstance(axis, range):
        before = (slice(None),) * (ranges.index(d) + (rows is not None))
        for half in slice(len(axis) // 2), slice(len(axis) // 2, None):
            _gather(read, gaps, [*axes[:d], axis[half], *axes[d + 1 :]], out[(*before, half)], rows)
    else:
        assert rows is not None
        lower = axis < low[d] + extent[d] // 2
        for chosen in lower, ~lower:
            part = [a if isinstance(a, range) else a[chosen] for a in axes]
            _gather(read, gaps, part, out, rows[chosen])
