"""A step that is being written."""

import contextlib
import os
import pathlib
from collections.abc import Iterator, Mapping, MutableMapping
from ctypes import c_char_p, c_void_p
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c
from ._c import lib
from ._errors import ArgumentError, NoFileError, RejectedError, check, to_status
from ._handle import Scope
from ._values import (
    Extents,
    Path,
    bits,
    encode,
    encode_path,
    extents,
    integers,
    make_box,
    row_width,
    storable,
    type_of,
)

if TYPE_CHECKING:
    from ._container import Container


class _Attributes(MutableMapping[str, Any]):
    """Copies each value when it is set. The library gets the last one, at the commit."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._values: dict[str, str | NDArray[Any]] = {}

    def __setitem__(self, key: str, value: Any) -> None:
        self._scope.get()
        encode(key)
        if isinstance(value, bytes):
            value = value.decode(errors="surrogateescape")
        elif key == "dims" and isinstance(value, list | tuple):
            if any(len(name.replace(",", " ").split()) != 1 for name in value):
                raise ArgumentError(f"dims is {value}, but each must be one word")
            value = " ".join(value)
        if not isinstance(value, str):
            value = storable(value).copy()
            if value.ndim > 1 or type_of(value.dtype) == _c.TEXT:
                raise TypeError(
                    f"attribute {key!r} is not a string, a number or a flat list of numbers; put "
                    "it as an array"
                )
        self._values[key] = value

    def __getitem__(self, key: str) -> Any:
        value = self._values[key]
        return value if isinstance(value, str) else value[()]

    def __delitem__(self, key: str) -> None:
        self._scope.get()
        del self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))

    def put(self, owner: bytes | None) -> None:
        for key, value in self._values.items():
            if isinstance(value, str):
                value = np.frombuffer(value.encode(errors="surrogateescape"), "S1")
            values = type_of(value.dtype), value.ctypes.data, value.size
            check(lib.ckpt_put_attr(self._scope.get(), owner, encode(key), *values))


class Writer:
    """A step that is being written, from Container.begin().

    A `with` block commits it at its end. An exception on any rank drops it on all.

    Puts are local. Unless `copy` is set they borrow the data, which must not change until the
    next flush or commit. A put that fails makes the commit fail too.
    """

    def __init__(
        self, container: "Container", number: int, label: str, flags: int, background: bool
    ) -> None:
        self.container = container
        self.number = number
        self._handle = container._handle
        self._scope = Scope(
            f"the writer of step {number} of {container.path}",
            lib.ckpt_commit_async if background else lib.ckpt_commit,
            lib.ckpt_fail_writer,
        )
        self._attrs: dict[bytes | None, _Attributes] = {}
        self._handle.begin(self._scope, lib.ckpt_begin, number, encode(label), flags)

    @property
    def attrs(self) -> MutableMapping[str, Any]:
        """The step's attributes: strings, numbers and flat lists of numbers."""
        return self.attrs_of("")

    def attrs_of(self, name: str) -> MutableMapping[str, Any]:
        """The attributes of an entry or a directory. Ranks that set one must set it alike."""
        return self._attrs.setdefault(encode(name) or None, _Attributes(self._scope))

    @contextlib.contextmanager
    def _putting(self, name: str, attrs: Mapping[str, Any] | None) -> Iterator[c_void_p]:
        with self._handle.lock:
            writer = self._scope.get()
            try:
                yield writer
                if attrs:
                    self.attrs_of(name).update(attrs)
            except BaseException as error:
                lib.ckpt_fail_writer(writer, to_status(error))
                raise

    def _borrow(self, array: NDArray[Any], copy: bool) -> int:
        if not copy:
            self._scope.borrowed.append(array)
        return array.ctypes.data

    def put(
        self,
        name: str,
        data: ArrayLike,
        *,
        shape: Extents | None = None,
        start: Extents | None = None,
        attrs: Mapping[str, Any] | None = None,
        copy: bool = False,
        shared: bool = False,
        joined: bool = False,
        untiled: bool = False,
    ) -> None:
        """Puts a whole array, or the block at `start` of an array of `shape`. Any strides will do.

        shared: every rank may put this whole array, and it is stored once.
        joined: the blocks are stacked along the first axis, by rank and then in call order.
        untiled: the blocks may leave holes or overlap.
        """
        with self._putting(name, attrs) as writer:
            array = storable(data)
            if start is not None and shape is None:
                raise ArgumentError(f"{name!r}: a put with start also needs shape")
            shape = array.shape if shape is None else extents(shape, "shape")
            start = (0,) * len(shape) if start is None else extents(start, "start")
            # A counter is too easily changed before the commit, and costs nothing to copy.
            copy = copy or array.ndim == 0
            flags = bits(copy=copy, shared=shared, joined=joined, untiled=untiled)
            block = type_of(array.dtype), make_box(array, shape, start), self._borrow(array, copy)
            check(lib.ckpt_put_array(writer, encode(name), *block, flags | _c.ANY_STRIDES))

    def put_rows(
        self,
        name: str,
        data: ArrayLike,
        *,
        ids: ArrayLike,
        total: SupportsIndex,
        attrs: Mapping[str, Any] | None = None,
        copy: bool = False,
    ) -> None:
        """Puts `data[i]` as the row `ids[i]` of an array of two dimensions and `total` rows.

        The ids of all ranks cover 0 to `total` - 1 once. Data that is not contiguous is copied.
        """
        with self._putting(name, attrs) as writer:
            array, ids = np.require(storable(data), None, "C"), integers(ids, "ids")
            stored = type_of(array.dtype), *extents(total, "total"), row_width(array, ids)
            rows = ids.ctypes.data, len(ids), self._borrow(array, copy)
            check(lib.ckpt_put_rows(writer, encode(name), *stored, *rows, bits(copy=copy)))

    def put_ragged(
        self,
        name: str,
        values: ArrayLike,
        *,
        offsets: ArrayLike,
        ids: ArrayLike,
        total: SupportsIndex,
        attrs: Mapping[str, Any] | None = None,
        copy: bool = False,
    ) -> None:
        """As put_rows(), where row i is `values[offsets[i] : offsets[i + 1]]`."""
        with self._putting(name, attrs) as writer:
            array = np.require(storable(values), None, "C")
            offsets, ids = integers(offsets, "offsets"), integers(ids, "ids")
            if array.ndim != 1 or array.dtype.kind == "S":
                raise TypeError(f"{name!r}: the values must be a flat list of numbers")
            if len(offsets) != len(ids) + 1 or offsets[-1] > len(array):
                raise ArgumentError(
                    f"{name!r}: {len(ids)} rows need {len(ids) + 1} offsets, up to {len(array)}"
                )
            stored = type_of(array.dtype), *extents(total, "total")
            rows = ids.ctypes.data, len(ids), self._borrow(offsets, copy), self._borrow(array, copy)
            check(lib.ckpt_put_ragged(writer, encode(name), *stored, *rows, bits(copy=copy)))

    def put_file(
        self,
        name: str,
        data: str | bytes | bytearray | memoryview | NDArray[Any],
        *,
        attrs: Mapping[str, Any] | None = None,
        copy: bool = False,
        shared: bool = False,
    ) -> None:
        """Puts a file from a contiguous buffer, or from a string as UTF-8."""
        with self._putting(name, attrs) as writer:
            if isinstance(data, np.ndarray) and data.dtype.hasobject:
                raise TypeError(f"{name!r}: the bytes of Python objects are only addresses")
            content = data.encode(errors="surrogateescape") if isinstance(data, str) else data
            array = np.frombuffer(content, np.uint8)
            address, flags = self._borrow(array, copy), bits(copy=copy, shared=shared)
            check(lib.ckpt_put_file(writer, encode(name), address, array.size, flags))

    def put_path(
        self,
        name: str,
        path: Path,
        *,
        attrs: Mapping[str, Any] | None = None,
        copy: bool = False,
        shared: bool = False,
    ) -> None:
        """Puts a file from the file system."""
        with self._putting(name, attrs) as writer:
            source = os.path.join(os.getcwdb(), encode_path(path))
            flags = bits(copy=copy, shared=shared)
            check(lib.ckpt_put_path(writer, encode(name), source, flags), NoFileError)

    def route(self, name: str, *, shared: bool = False) -> pathlib.Path:
        """A path for any library to create. The commit packs what is there, and removes it."""
        with self._putting(name, None) as writer:
            path = c_char_p()
            check(
                lib.ckpt_route_write(writer, encode(name), bits(shared=shared), path), NoFileError
            )
            return pathlib.Path(os.fsdecode(path.value or b""))

    def flush(self) -> None:
        """Collective. Takes what has been put, so that it may change or be freed."""
        with self._handle.lock:
            self._handle.call(self._scope, lib.ckpt_flush)
            self._scope.borrowed.clear()

    def commit(self) -> None:
        """Collective. Makes the step durable and visible, or raises and leaves it absent."""
        with self._handle.lock:
            try:
                while self._scope.pointer and self._attrs:
                    owner, attrs = self._attrs.popitem()
                    attrs.put(owner)
            except BaseException as error:
                self._handle.end(self._scope, error)
                raise
            self._handle.end(self._scope)

    def abort(self) -> None:
        """Collective, in place of commit(). Drops the step; ranks that commit get RejectedError."""
        self._handle.end(self._scope, RejectedError(f"step {self.number} was aborted"))
        self._scope.outcome = None

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        if error is None:
            self.commit()
        else:
            self._handle.end(self._scope, error)

    def __repr__(self) -> str:
        state = "open" if self._scope.pointer else "closed"
        return f"<ckpt.Writer of step {self.number} of {self.container.path!r}: {state}>"
