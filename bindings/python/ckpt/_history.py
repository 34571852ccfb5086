"""One selection from the arrays of one name in many steps."""

from ctypes import c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._c import lib
from ._errors import MismatchError, NotFoundError
from ._indexing import Selection
from ._step import Array
from ._values import encode, make_box, type_of

if TYPE_CHECKING:
    from ._container import Container


def _array(container: "Container", number: int, name: str) -> Array:
    array = container[number][name]
    if not isinstance(array, Array):
        raise MismatchError(f"{container.path}: step {number}: {name!r} is not an array")
    return array


def _read_alike(first: Array, numbers: list[int], start: list[int], out: NDArray[Any]) -> list[int]:
    """Reads a box from the steps whose entry equals `first`'s. Gives the positions of the others.

    To make a Step and an Array of each would take longer than to read a small one.
    """
    step, name, entry, reader = first.step, encode(first.name), _c.Entry(), c_void_p()
    facts = memoryview(entry).cast("B")[_c.Entry.is_array.offset : _c.Entry.untiled.offset + 1]
    request = name, type_of(out.dtype), make_box(out[0, ...], first.shape, start)
    address, stride, others = out.ctypes.data, out.strides[0], []
    with step._lock:
        lib.ckpt_find_entry(step._reader(), name, entry)
        expected, container = facts.tobytes(), step.container._handle.container.get()
        for i, number in enumerate(numbers):
            try:
                if (
                    lib.ckpt_peek(container, number, reader)
                    or lib.ckpt_find_entry(reader, name, entry)
                    or facts.tobytes() != expected
                    or lib.ckpt_read_array(reader, *request, address + i * stride)
                ):
                    others.append(i)
            finally:
                lib.ckpt_end_peek(reader)
                reader.value = None
    return others


def read_history(container: "Container", numbers: list[int], name: str, key: Any) -> NDArray[Any]:
    if not numbers:
        raise NotFoundError(f"{container.path}: there is no step to read {name!r} from")
    first = _array(container, numbers[0], name)
    selection = Selection(key, first.shape)
    out = np.empty((len(numbers), *selection.layout), first.dtype)
    left = list(range(len(numbers)))
    if selection.start is not None and not first.untiled:
        left = _read_alike(first, numbers, selection.start, out)
    for i in left:
        array = _array(container, numbers[i], name)
        if (array.shape, array.dtype) != (first.shape, first.dtype):
            raise MismatchError(f"{array!r} cannot be stacked on {first!r}")
        array._read(selection, out[i, ...])
    return np.asarray(selection.finish(out))
