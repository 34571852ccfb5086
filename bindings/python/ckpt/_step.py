"""A step and what it holds, read lazily. Every call here is local."""

# Otherwise the annotations of inner functions would be evaluated at every read.
from __future__ import annotations

import dataclasses
import datetime
import functools
import io
import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from ctypes import POINTER, c_size_t, c_void_p
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _c
from ._c import Status, lib
from ._errors import ArgumentError, NotFoundError, StaleError, TilingError, check, failure
from ._indexing import Selection
from ._values import DTYPES, decode, encode, format_size, make_box, type_of

if TYPE_CHECKING:
    from ._container import Container

MOST_SHOWN = 20


def listed(function: Any, item_type: Any, *arguments: object) -> list[Any]:
    """The items of a call that gives an array and its length. They live as long as the handle."""
    items, count = POINTER(item_type)(), c_size_t()
    check(function(*arguments, items, count))
    return list(items[: count.value])


class _Node:
    """Something that has attributes: an entry, a directory, or the step, whose name is empty."""

    step: Step
    name: str

    @property
    def attrs(self) -> Mapping[str, Any]:
        """Text is a str, one number a NumPy scalar, and any other count of them an array."""
        return MappingProxyType(self.step._attrs_of(self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self.step, self.name)


@dataclasses.dataclass(frozen=True)
class Block:
    """The part of an array that one put gave. `array[block.slices]` reads it."""

    start: tuple[int, ...]
    count: tuple[int, ...]
    writer: int

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(at, at + n) for at, n in zip(self.start, self.count, strict=True))


class Array(_Node):
    """A stored array. Indexing it, as NumPy does, reads only the chunks that hold those values."""

    def __init__(self, step: Step, name: str, entry: _c.Entry) -> None:
        self.step = step
        self.name = name
        self.shape: tuple[int, ...] = tuple(entry.shape[: entry.ndims])
        self.untiled: bool = entry.untiled
        """Whether its blocks leave holes or overlap."""
        self.dtype: np.dtype[Any]
        self._width: int | None = None
        if entry.type == _c.TEXT:
            self.shape, self._width = self.shape[:-1], self.shape[-1]
            self.dtype = np.dtype(f"S{self._width or 1}")
        else:
            self.dtype = DTYPES[entry.type]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @functools.cached_property
    def blocks(self) -> tuple[Block, ...]:
        """By writer, and then in the order of the puts."""
        with self.step._lock:
            reader, name = self.step._reader(), encode(self.name)
            return tuple(
                self._block(box, writer)
                for writer in range(self.step.writers)
                for box in listed(lib.ckpt_writer_blocks, _c.Box, reader, name, writer)
            )

    def blocks_in(self, key: Any) -> list[tuple[slice, ...]]:
        """The slices of the blocks that meet a box, given by slices. It lists no other block."""
        selection = Selection(key, self.shape)
        if selection.start is None:
            raise IndexError("a box takes only integers, and slices with no step")
        if 0 in selection.layout:
            return []
        within = make_box(np.empty((), self.dtype), self.shape, selection.start)
        within.count[: self.ndim] = selection.layout
        with self.step._lock:
            arguments = self.step._reader(), encode(self.name), within
            boxes = listed(lib.ckpt_array_blocks, _c.Box, *arguments)
            return [self._block(box, -1).slices for box in boxes]

    def _block(self, box: _c.Box, writer: int) -> Block:
        return Block(tuple(box.start[: self.ndim]), tuple(box.count[: self.ndim]), writer)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        # Many rows at a time, since each read takes a whole chunk.
        count = len(self)
        rows = max(1, (1 << 20) * count // max(self.nbytes, 1))
        return (row for first in range(0, count, rows) for row in self[first : first + rows])

    def __bool__(self) -> bool:
        # NumPy refuses an array of more values than one, so those need not be read.
        return bool(self[...] if self.size <= 1 else np.empty(2))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a stored array cannot be read without a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        """Holes give the attribute _FillValue, or else NaN. Without either they are an error."""
        selection = Selection(key, self.shape)
        out = np.empty(selection.layout, self.dtype)
        self._read(selection, out)
        return selection.finish(out)

    def masked(self, key: Any = ...) -> np.ma.MaskedArray[Any, Any]:
        """As `array[key]`, with the holes masked."""
        selection = Selection(key, self.shape)
        out = np.empty(selection.layout, self.dtype)
        holes = self._read_and_find_holes(selection, out)
        return np.ma.MaskedArray(selection.finish(out), selection.finish(holes))

    def _read(self, selection: Selection, out: NDArray[Any]) -> None:
        if not self.untiled:
            self._gather(selection, out, None)
        elif "_FillValue" in self.attrs:
            fill = self.attrs["_FillValue"]
            self._gather(selection, out, encode(fill) if isinstance(fill, str) else fill)
        elif self.dtype.kind in "fc":
            self._gather(selection, out, np.nan)
        elif self._read_and_find_holes(selection, out).any():
            raise TilingError(
                f"step {self.step.number}: part of {self.name!r} was never written, and it has no "
                "_FillValue; read it with masked()"
            )

    def _read_and_find_holes(self, selection: Selection, out: NDArray[Any]) -> NDArray[np.bool_]:
        if not self.untiled:
            self._gather(selection, out, None)
            return np.zeros(out.shape, bool)
        # A hole is what keeps either of two values that were there before the read.
        zero, one, other = np.zeros((), out.dtype), np.ones((), out.dtype), np.empty_like(out)
        self._gather(selection, out, zero)
        self._gather(selection, other, one)
        return np.asarray((out == zero) & (other == one))

    def _gather(self, selection: Selection, out: NDArray[Any], fill: object) -> None:
        if self._width == 0:
            out[...] = b""
            return
        name, element_type = encode(self.name), type_of(self.dtype)

        def read(start: Sequence[int], into: NDArray[Any]) -> None:
            if fill is not None:
                into[...] = fill
            box = make_box(into, self.shape, start)
            if status := lib.ckpt_read_array(reader, name, element_type, box, into.ctypes.data):
                raise self.step._failure(status)

        def gaps() -> list[float]:
            elements = lib.ckpt_chunk_bytes(reader) / self.dtype.itemsize
            return [elements / math.prod(self.shape[d + 1 :]) for d in range(self.ndim)]

        with self.step._lock:
            reader = self.step._reader()
            selection.gather(read, gaps, out)

    def _describe(self) -> str:
        return f"{self.dtype} {self.shape}, {format_size(self.nbytes)}" + ", untiled" * self.untiled

    def __repr__(self) -> str:
        return f"<ckpt.Array {self.name!r} of step {self.step.number}: {self._describe()}>"


class File(_Node):
    """A stored file."""

    def __init__(self, step: Step, name: str, entry: _c.Entry) -> None:
        self.step = step
        self.name = name
        self.size: int = entry.size
        self.writer: int = entry.writer
        """The rank that put it."""
        self.shared: bool = entry.shared

    def read(self, size: int = -1, *, offset: int = 0) -> bytes:
        """At most `size` bytes from `offset` on; all of them if `size` is negative."""
        with self.open() as stream:
            stream.seek(offset)
            left = max(self.size - offset, 0)
            return stream.read(left if size < 0 else min(size, left))

    def open(self) -> io.BufferedReader:
        """A binary file object, for pickle, numpy.load, h5py and their like."""
        return io.BufferedReader(_Stream(self))

    def _describe(self) -> str:
        return f"file, {format_size(self.size)}"

    def __repr__(self) -> str:
        return f"<ckpt.File {self.name!r} of step {self.step.number}: {format_size(self.size)}>"


class _Stream(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self.name = file.name
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._file.size)[whence]
        if position < 0:
            raise ArgumentError(f"the position {position} lies before the start of {self.name!r}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        step, into = self._file.step, np.frombuffer(buffer, np.uint8)
        size = min(into.size, self._file.size - self._position)
        if size <= 0:
            return 0
        with step._lock:
            arguments = encode(self.name), self._position, size, into.ctypes.data
            if status := lib.ckpt_read_file(step._reader(), *arguments):
                raise step._failure(status)
        self._position += size
        return size

    def readall(self) -> bytes:
        # The inherited method would read 8 KiB at a time.
        rest = self._file.read(offset=self._position)
        self._position += len(rest)
        return rest


def entry_of(step: Step, name: str, entry: _c.Entry) -> Array | File:
    return (Array if entry.is_array else File)(step, name, entry)


class Group(_Node, Mapping[str, Any]):
    """A directory: the arrays and files under it at any depth, by their names from there.

    The name of a directory is a key too, though it is not listed, and gives a Group.
    """

    def __init__(self, step: Step, name: str) -> None:
        self.step = step
        self.name = name

    # A Mapping would compare the contents.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return True

    @property
    def _prefix(self) -> str:
        return self.name + "/" if self.name else ""

    def __getitem__(self, name: str) -> Any:
        """An Array, a File or a Group."""
        if not isinstance(name, str) or not name or "\0" in name:
            raise NotFoundError(f"{name!r} is not the name of an entry")
        step, name, entry = self.step, self._prefix + name, _c.Entry()
        with step._lock:
            status = lib.ckpt_find_entry(step._reader(), encode(name), entry)
            if not status:
                return entry_of(step, name, entry)
            error = step._failure(status)
        if status == Status.ENOENT and (step._names_under(name + "/") or step._attrs_of(name)):
            return Group(step, name)
        raise error

    def __iter__(self) -> Iterator[str]:
        return iter(self.step._names_under(self._prefix))

    def __len__(self) -> int:
        return len(self.step._names_under(self._prefix))

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)

    def _describe_contents(self) -> str:
        if self.step.container.closed:
            return ""
        rows = [(f"attrs[{key!r}]", _abridge(value)) for key, value in self.attrs.items()]
        names = self.step._names_under(self._prefix)
        left_out = max(len(rows) - MOST_SHOWN, 0) + max(len(names) - MOST_SHOWN, 0)
        rows[MOST_SHOWN:] = [(repr(name), self[name]._describe()) for name in names[:MOST_SHOWN]]
        width = max((len(name) for name, _ in rows), default=0)
        lines = [f"\n  {name:{width}}  {text}" for name, text in rows]
        return "".join(lines) + (f"\n  and {left_out} more" if left_out else "")

    def __repr__(self) -> str:
        return f"<ckpt.Group {self.name!r} of step {self.step.number}>{self._describe_contents()}"


def _abridge(value: Any) -> str:
    if isinstance(value, str):
        return repr(value[:60]) + "..." * (len(value) > 60)
    return np.array2string(np.asarray(value), threshold=8, max_line_width=1000)


class Step(Group):
    """One step: a mapping from names to arrays and files, with attributes.

    It stays the step that it was. Once a writer removes or replaces that, reads raise StaleError.
    """

    name = ""

    def __init__(self, container: Container, info: _c.Step, owner: object = None) -> None:
        self.container = container
        self.number: int = info.number
        self.label = decode(info.label)
        self._info = _c.Step.from_buffer_copy(info)  # whose label does not outlive this call
        self._owner = owner or object()  # of a reader in the handle, which must not hold `self`
        self._lock = container._handle.lock
        # The library keeps each answer until its reader ends, so no question is asked twice.
        self._names: dict[str, list[str]] = {}
        self._attrs: dict[str, dict[str, Any]] = {}

    @property
    def step(self) -> Step:  # type: ignore[override]
        return self

    @property
    def serial(self) -> int:
        """Its place in the order of commits."""
        return int(self._info.serial)

    @property
    def writers(self) -> int:
        """How many ranks wrote it."""
        return int(self._info.writers)

    @property
    def nbytes(self) -> int:
        return int(self._info.bytes)

    @property
    def committed(self) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(self._info.time_ns / 1e9, datetime.timezone.utc)

    @property
    def flags(self) -> frozenset[str]:
        """Those of "checkpoint", "output", "failed", "local" and "pinned" that it has."""
        names = "checkpoint", "output", "failed", "local", "pinned"
        return frozenset(name for name in names if self._info.flags & getattr(_c, name.upper()))

    def __len__(self) -> int:
        return int(self._info.entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return _same_step, (self.container, self.number, _identity(self._info))

    def __repr__(self) -> str:
        facts = [
            *([repr(self.label)] if self.label else []),
            *sorted(self.flags),
            f"{len(self)} {'entry' if len(self) == 1 else 'entries'}",
            format_size(self.nbytes),
        ]
        title = f"<ckpt.{type(self).__name__} {self.number} of {self.container.path!r}"
        try:
            return f"{title}: {', '.join(facts)}>{self._describe_contents()}"
        except OSError as error:
            return f"{title}: {error}>"

    def _reader(self) -> c_void_p:
        """Valid while the caller holds `_lock`, and asks for no other step's reader."""
        handle = self.container._handle
        try:
            reader, is_new = handle.peek(self._owner, self.number)
        except NotFoundError:
            raise _gone(self.container, self.number) from None
        if is_new and _identity(lib.ckpt_reader_step(reader).contents) != _identity(self._info):
            handle.end_peek(self._owner)
            raise _gone(self.container, self.number)
        return reader

    def _failure(self, status: int) -> Exception:
        """For the calls of ckpt_tools.h, whose messages name only the entry."""
        error = failure(status)
        return type(error)(f"{self.container.path}: step {self.number}: {error}")

    def _names_under(self, prefix: str) -> list[str]:
        with self._lock:
            if prefix not in self._names:
                start = encode(prefix)
                entries = listed(lib.ckpt_list, _c.Entry, self._reader(), start)
                self._names[prefix] = [decode(entry.name[len(start) :]) for entry in entries]
            return self._names[prefix]

    def _attrs_of(self, name: str) -> dict[str, Any]:
        with self._lock:
            if name not in self._attrs:
                reader, owner = self._reader(), encode(name) or None
                self._attrs[name] = {
                    decode(attr.key): _read_attr(reader, owner, attr)
                    for attr in listed(lib.ckpt_list_attrs, _c.Attr, reader, owner)
                }
            return self._attrs[name]


def _read_attr(reader: c_void_p, owner: bytes | None, attr: _c.Attr) -> Any:
    is_text = attr.type == _c.TEXT
    values = np.empty(attr.count, "S1" if is_text else DTYPES[attr.type])
    wanted = type_of(values.dtype), values.ctypes.data, attr.count
    check(lib.ckpt_read_attr(reader, owner, attr.key, *wanted, _c.CONVERT))
    if is_text:
        return decode(values.tobytes())
    values.flags.writeable = False
    return values[0] if attr.count == 1 else values


def _identity(info: _c.Step) -> tuple[int, int]:
    # A container that is overwritten counts its serials afresh.
    return info.serial, info.time_ns


def _gone(container: Container, number: int) -> StaleError:
    return StaleError(f"{container.path}: step {number} has been removed or replaced")


def _same_step(container: Container, number: int, identity: tuple[int, int]) -> Step:
    step = container.get(number)
    if step is None or _identity(step._info) != identity:
        raise _gone(container, number)
    return step
