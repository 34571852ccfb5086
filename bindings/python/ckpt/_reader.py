"""A step that all ranks read together."""

import os
import pathlib
from ctypes import c_char_p, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _c
from ._c import Status, lib
from ._errors import ArgumentError, MismatchError, check
from ._handle import Scope
from ._step import File, Step, listed
from ._values import Extents, bits, decode, encode, extents, integers, make_box, row_width, type_of

if TYPE_CHECKING:
    from ._container import Container


def _check_target(name: str, out: object) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"{name!r} must be read into a NumPy array, not {type(out).__name__}")
    is_broadcast = out.size > 1 and not any(out.strides)
    if is_broadcast or not out.flags.writeable:
        raise ArgumentError(f"{name!r} cannot be read into a read-only or broadcast array")


class Reader(Step):
    """A step that all ranks have opened, from Container.restart() or Container.select().

    Indexing reads at once and on this rank alone, as with any Step. The get_ methods are local too,
    but only ask. The values arrive at the next fetch(), or when the reader finishes, and then each
    chunk leaves storage once, however many ranks want it.
    """

    def __init__(self, container: "Container", function: Any, *arguments: object) -> None:
        self._handle = container._handle
        self._scope = Scope(f"a reader of {container.path}", lib.ckpt_finish, lib.ckpt_fail_reader)
        with self._handle.lock:
            self._handle.begin(self._scope, function, *arguments)
            super().__init__(container, lib.ckpt_reader_step(self._scope.pointer).contents)

    def _reader(self) -> c_void_p:
        return self._scope.pointer or super()._reader()

    def get_into(
        self,
        name: str,
        out: NDArray[Any],
        *,
        start: Extents | None = None,
        shape: Extents | None = None,
        convert: bool = False,
        optional: bool = False,
        untiled: bool = False,
    ) -> bool:
        """Asks for a whole array, or for its box at `start`. Any strides will do.

        shape: what the stored array's must be.
        convert: the stored type may be another than that of `out`.
        optional: if there is no such array, give False and leave `out` alone.
        untiled: holes leave `out` alone.
        """
        _check_target(name, out)
        if shape is not None:
            shape = extents(shape, "shape")
        elif start is None:
            shape = out.shape
        start = (0,) * len(shape or ()) if start is None else extents(start, "start")
        # The library takes an extent of 0 to mean any.
        if shape and 0 in shape and getattr(self.get(name), "shape", shape) != shape:
            raise MismatchError(f"{self[name]!r} was asked for with the shape {shape}")
        box = make_box(out, (0,) * len(start) if shape is None else shape, start)
        flags = bits(convert=convert, optional=optional, untiled=untiled)
        return self._ask(lib.ckpt_get_array, name, out, box, out.ctypes.data, flags)

    def get_rows_into(
        self,
        name: str,
        out: NDArray[Any],
        *,
        ids: ArrayLike,
        convert: bool = False,
        optional: bool = False,
    ) -> bool:
        """Asks for the row `ids[i]` of any array as `out[i]`. `out` must be contiguous."""
        _check_target(name, out)
        if not out.flags.c_contiguous:
            raise ArgumentError(f"rows of {name!r} can only be read into a C-contiguous array")
        ids = integers(ids, "ids")
        rows = row_width(out, ids), ids.ctypes.data, len(ids), out.ctypes.data
        flags = bits(convert=convert, optional=optional)
        return self._ask(lib.ckpt_get_rows, name, out, *rows, flags)

    def fetch_ragged(self, name: str, *, ids: ArrayLike) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Collective. The values and offsets of these rows of what put_ragged() stored."""
        ids = integers(ids, "ids")
        offsets = np.zeros(len(ids) + 1, np.int64)
        rows = ids.ctypes.data, len(ids), offsets.ctypes.data
        dtype = self[f"{name}/values"].dtype
        # A first round gives the offsets alone, and with them the room that the values need.
        for is_first in True, False:
            values = np.empty(offsets[-1], dtype)
            self._scope.borrowed.append(offsets)
            room = (None, 0) if is_first else (values.ctypes.data, len(values))
            self._ask(lib.ckpt_get_ragged, name, values, *rows, *room, _c.CONVERT)
            self.fetch()
        return values, offsets

    def _ask(self, function: Any, name: str, out: NDArray[Any], *arguments: Any) -> bool:
        """Makes a get whose last argument is its flags."""
        with self._lock:
            reader = self._scope.get()
            self._scope.borrowed.append(out)
            status = function(reader, encode(name), type_of(out.dtype), *arguments)
            if status == Status.ENOENT and arguments[-1] & _c.OPTIONAL:
                return False
            check(status)
            return True

    def fetch(self) -> None:
        """Collective. Brings what has been asked for."""
        with self._lock:
            self._handle.call(self._scope, lib.ckpt_fetch)
            self._scope.borrowed.clear()

    def assigned_files(self) -> list[File]:
        """This rank's share of the files. Each writer's go to one rank, and shared ones to none."""
        with self._lock:
            entries = listed(lib.ckpt_assigned_files, _c.Entry, self._scope.get())
            return [File(self, decode(entry.name), entry) for entry in entries]

    def route(self, name: str) -> pathlib.Path:
        """The path of a copy of a file, which lasts until the reader finishes."""
        with self._lock:
            path = c_char_p()
            check(lib.ckpt_route_read(self._scope.get(), encode(name), path))
            return pathlib.Path(os.fsdecode(path.value or b""))

    def broadcast(self, name: str) -> pathlib.Path:
        """Collective. As route(), with one read in all and one copy on each node."""
        self._handle.call(self._scope, lib.ckpt_bcast_file, encode(name))
        return self.route(name)

    def finish(self) -> None:
        """Collective. Fetches what is outstanding. The reader is then an ordinary Step."""
        self._handle.end(self._scope)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        self._handle.end(self._scope, error)
