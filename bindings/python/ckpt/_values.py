"""Python's values as the library's arguments, and back.

ctypes wraps integers round and cuts strings at a NUL without a word, so both are checked here.
"""

import math
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c
from ._errors import ArgumentError, LimitError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Extents: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | NDArray[np.integer[Any]]

DTYPES: dict[int, np.dtype[Any]] = {
    _c.I8: np.dtype("i1"),
    _c.I16: np.dtype("i2"),
    _c.I32: np.dtype("i4"),
    _c.I64: np.dtype("i8"),
    _c.U8: np.dtype("u1"),
    _c.U16: np.dtype("u2"),
    _c.U32: np.dtype("u4"),
    _c.U64: np.dtype("u8"),
    _c.F16: np.dtype("f2"),
    _c.F32: np.dtype("f4"),
    _c.F64: np.dtype("f8"),
    _c.C64: np.dtype("c8"),
    _c.C128: np.dtype("c16"),
    _c.BOOL: np.dtype("?"),
}
_TYPES = {dtype: code for code, dtype in DTYPES.items()}
# NumPy lacks bfloat16, and a float32 holds each of its values exactly.
DTYPES[_c.BF16] = DTYPES[_c.F32]


def _without_nul(text: bytes) -> bytes:
    if b"\0" in text:
        raise ArgumentError(f"{decode(text)!r} holds a NUL character")
    return text


def encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return _without_nul(name.encode(errors="surrogateescape"))


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def encode_path(path: Path) -> bytes:
    return _without_nul(os.fsencode(path))


def step_number(number: SupportsIndex) -> int:
    value = operator.index(number)
    if not -(2**63) <= value < 2**63:
        raise LimitError(f"the step number {value} does not fit in 64 bits")
    return value


def bits(**flags: object) -> int:
    """The library's flags of these names, for those that are true."""
    return sum(getattr(_c, name.upper()) for name, is_set in flags.items() if is_set)


def options_text(text: str, options: Mapping[str, object]) -> bytes:
    settings = [text]
    for key, value in options.items():
        if isinstance(value, bool | np.bool_):
            value = "on" if value else "off"
        elif isinstance(value, bytes | os.PathLike):
            value = os.fsdecode(value)
        if '"' in str(value):
            raise ArgumentError(f"the option {key} cannot hold a double quote")
        if value is not None:
            settings.append(f'{key}="{value}"')
    return encode(" ".join(settings))


def extents(values: Extents, what: str) -> tuple[int, ...]:
    listed = tuple(map(operator.index, np.atleast_1d(np.asarray(values, object))))
    if not all(0 <= value < 2**63 for value in listed):
        raise ArgumentError(f"{what} is {listed}, but each must be from 0 to 2**63 - 1")
    return listed


def integers(values: ArrayLike, what: str) -> NDArray[np.int64]:
    """A flat list, such as of ids, as the library takes it."""
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise TypeError(f"{what} must be a flat list of integers")
    return np.require(array, np.int64, ["C", "A"])


def row_width(rows: NDArray[Any], ids: NDArray[np.int64]) -> int:
    if rows.shape[:1] != ids.shape:
        raise ArgumentError(f"there are {len(ids)} ids for an array of shape {rows.shape}")
    return math.prod(rows.shape[1:]) * (rows.itemsize if rows.dtype.kind == "S" else 1)


def type_of(dtype: np.dtype[Any]) -> int:
    if dtype in _TYPES:
        return _TYPES[dtype]
    if dtype.kind == "S":
        return _c.TEXT
    if dtype.name == "bfloat16":
        return _c.BF16
    advice = "take each field by itself, as in a['x']" if dtype.names else "convert it by astype()"
    raise TypeError(f"ckpt has no element type for {dtype}; {advice}")


def storable(data: object) -> NDArray[Any]:
    """`data` as an array. It is copied only if the stored bytes have to differ from its own."""
    if isinstance(data, np.ma.MaskedArray):
        raise TypeError("ckpt would lose the mask; put data.filled(), and a _FillValue attribute")
    array = np.asarray(data)
    if array.dtype.kind == "U":
        # Four bytes hold any character, so ranks that have one dtype get one width.
        return np.char.encode(array, "utf-8", "surrogateescape").astype(f"S{array.itemsize}")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def make_box(array: NDArray[Any], shape: Sequence[int], start: Sequence[int]) -> _c.Box:
    """The box of `array` at `start`. It is one element thick along leading axes that it lacks."""
    ndims = len(shape)
    lacking = ndims - array.ndim
    if lacking < 0 or len(start) != ndims:
        raise ArgumentError(
            f"data of shape {array.shape} cannot lie at {tuple(start)} in an array of {ndims} "
            "dimensions"
        )
    count = (1,) * lacking + array.shape
    strides = (array.itemsize,) * lacking + array.strides
    if array.dtype.kind == "S":
        ndims += 1
        shape, start = (*shape, array.itemsize), (*start, 0)
        count, strides = (*count, array.itemsize), (*strides, 1)
    if ndims > _c.MAX_DIMS:
        raise LimitError(f"an array has at most {_c.MAX_DIMS} dimensions, or one less of strings")
    box = _c.Box(ndims)
    box.shape[:ndims] = shape
    box.start[:ndims] = start
    box.count[:ndims] = count
    box.stride[:ndims] = strides
    return box


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{size:.{unit != 'B':d}f} {unit}"
