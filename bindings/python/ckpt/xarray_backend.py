"""xarray.open_dataset(path, engine="ckpt"): each array is a lazy variable, stacked along `step`."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray, BackendEntrypoint, CachingFileManager
from xarray.core import indexing

import ckpt


def _open(path: str, **_how: object) -> ckpt.Container:
    return ckpt.open(path)


class _Stack(BackendArray):
    """The arrays of one name. What a step lacks of the largest of them is padded, as holes are."""

    def __init__(
        self, manager: CachingFileManager[Any], steps: list[int], found: dict[int, ckpt.Array]
    ) -> None:
        arrays = list(found.values())
        shapes = {array.shape for array in arrays}
        self._manager = manager
        self._name = arrays[0].name
        self._steps = np.array([(number, number in found) for number in steps], np.int64)
        self.shape = (len(steps), *map(max, zip(*shapes, strict=True)))
        self.dtype = np.result_type(*{array.dtype for array in arrays})
        self._fill = arrays[0].attrs.get("_FillValue", b"" if self.dtype.kind == "S" else None)
        has_gaps = len(found) < len(steps) or len(shapes) > 1 or any(a.untiled for a in arrays)
        if has_gaps and self._fill is None:
            self.dtype, self._fill = np.result_type(self.dtype, np.float32), np.nan

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        # xarray gives integers, ascending slices, and at most one ascending array.
        is_single = [np.ndim(k) == 0 and not isinstance(k, slice) for k in key]
        wanted = [slice(k, k + 1) if one else k for k, one in zip(key, is_single, strict=True)]
        counts = [
            len(range(n)[k] if isinstance(k, slice) else k)
            for k, n in zip(wanted, self.shape, strict=True)
        ]
        out = np.empty(counts, self.dtype)
        if self._fill is not None:
            out[...] = self._fill
        container = self._manager.acquire()
        for i, (number, is_present) in enumerate(self._steps[wanted[0]].tolist()):
            if not is_present:
                continue
            array = container[number][self._name]
            inside = tuple(
                k if isinstance(k, slice) else k[k < n]
                for k, n in zip(wanted[1:], array.shape, strict=True)
            )
            values = (array.masked if array.untiled else array.__getitem__)((*inside, ...))
            corner: tuple[Any, ...] = (i, *map(slice, values.shape), ...)
            np.copyto(out[corner], np.ma.getdata(values), where=~np.ma.getmask(values))
        return out[(*(0 if one else slice(None) for one in is_single), ...)]


def _is_constant(values: list[Any]) -> bool:
    return all(np.array_equal(value, values[0]) for value in values[1:])


class _Builder:
    """Collects the variables of a Dataset. Their names are those of the arrays, from the group."""

    def __init__(self, container: ckpt.Container, steps: list[int], group: str) -> None:
        self.steps = steps
        self.arrays: dict[str, dict[int, ckpt.Array]] = defaultdict(dict)
        self.step_attrs: dict[str, dict[int, Any]] = defaultdict(dict)
        self.variables: dict[str, xr.Variable] = {}
        self.coords = {"step": xr.Variable("step", np.array(steps, np.int64))}
        self.attrs: dict[str, Any] = {}
        self._sizes = {"step": -1}
        has_group = not group
        for number in steps:
            step = container[number]
            node = step.get(group) if group else step
            if not isinstance(node, ckpt.Group):
                continue
            has_group = True
            for key, value in {**step.attrs, **node.attrs}.items():
                self.step_attrs[key][number] = value
            for name, entry in node.items():
                if isinstance(entry, ckpt.Array):
                    self.arrays[name][number] = entry
        if not has_group:
            raise ckpt.NotFoundError(f"{container.path}: no step has a directory {group!r}")

    def _free(self, name: str) -> str:
        while name in self.coords or name in self.variables:
            name += "_"
        return name

    def _dimensions(self, attrs: Mapping[str, Any], shape: tuple[int, ...]) -> list[str]:
        """Unnamed dimensions are shared by axis and size. A name is never given two sizes."""
        given = attrs.get("dims")
        names = given.replace(",", " ").split() if isinstance(given, str) else []
        if len(set(names)) != len(shape) or len(names) != len(shape):
            names = [f"dim{axis}_{size}" for axis, size in enumerate(shape)]
        for axis, size in enumerate(shape):
            while self._sizes.setdefault(names[axis], size) != size:
                names[axis] += f"_{size}"
        return names

    def add_arrays(self, manager: CachingFileManager[Any], dropped: set[str]) -> None:
        grids: dict[str, list[NDArray[Any]]] = defaultdict(list)
        for name, found in self.arrays.items():
            if name in dropped:
                continue
            if len({(array.ndim, array.dtype.kind == "S") for array in found.values()}) > 1:
                message = (
                    f"{name!r} is left out, since its steps do not stack; choose some by steps="
                )
                warnings.warn(message, stacklevel=2)
                continue
            stack = _Stack(manager, self.steps, found)
            attrs = _without_nuls(next(iter(found.values())).attrs)
            dims = self._dimensions(attrs, stack.shape[1:])
            attrs.pop("dims", None)
            for dim, grid in zip(dims, _grids(attrs, stack.shape[1:]), strict=False):
                grids[dim].append(grid)
            encoding = {"preferred_chunks": {"step": 1}}
            data = indexing.LazilyIndexedArray(stack)
            variable = xr.Variable(["step", *dims], data, attrs, encoding)
            # An array that is named after its dimension is a coordinate, if it never changes.
            if dims == [name] and _is_constant(list(variable.values)):
                self.coords[name] = variable[0]
            else:
                self.variables[self._free(name)] = variable
        for dim, candidates in grids.items():
            if self._free(dim) == dim and _is_constant(candidates):
                self.coords[dim] = xr.Variable(dim, candidates[0])

    def add_step_attrs(self) -> None:
        """`time`, and whatever differs between steps, is a coordinate along `step`."""
        for key, found in self.step_attrs.items():
            values = list(found.values())
            kinds = {(isinstance(value, str), np.shape(value)) for value in values}
            if key != "time" and len(found) == len(self.steps) and _is_constant(values):
                self.attrs[key] = values[0]
            elif len(kinds) > 1:
                warnings.warn(
                    f"attribute {key!r} is left out, since its steps do not stack", None, 2
                )
            else:
                shape = np.shape(values[0])
                absent = "" if isinstance(values[0], str) else np.full(shape, np.nan)
                data = np.array([found.get(number, absent) for number in self.steps])
                dims = ["step", *(f"{key}_dim" for _ in shape)]
                self.coords[self._free(key)] = xr.Variable(dims, data)


def _without_nuls(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """A C program may have put a string's terminator too."""
    return {k: v.rstrip("\0") if isinstance(v, str) else v for k, v in attrs.items()}


def _grids(attrs: Mapping[str, Any], shape: tuple[int, ...]) -> list[NDArray[Any]]:
    """The coordinates along each axis, from the attributes `origin` and `spacing`."""
    if "origin" not in attrs and "spacing" not in attrs:
        return []
    try:
        origin = np.broadcast_to(np.asarray(attrs.get("origin", 0), float), len(shape))
        spacing = np.broadcast_to(np.asarray(attrs.get("spacing", 1), float), len(shape))
    except ValueError:  # the program means something else by these names
        return []
    return [origin[d] + spacing[d] * np.arange(size) for d, size in enumerate(shape)]


class CkptBackend(BackendEntrypoint):
    description = "Open ckpt containers and series, with a dimension for their steps"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        is_path = isinstance(filename_or_obj, str | os.PathLike)
        return is_path and os.fsdecode(filename_or_obj).endswith(".ckpt")

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        steps: Iterable[int] | None = None,
        group: str = "",
        mask_and_scale: bool = True,
        decode_times: bool = True,
        decode_timedelta: bool | None = False,
        decode_coords: bool = True,
    ) -> xr.Dataset:
        """`steps` chooses some steps, and `group` the arrays under one directory."""
        dropped = {drop_variables} if isinstance(drop_variables, str) else set(drop_variables or ())
        path = os.path.abspath(os.path.expanduser(os.fsdecode(filename_or_obj)))
        manager = CachingFileManager(_open, path, mode="r")
        with manager.acquire_context() as container:
            numbers = container.steps if steps is None else [int(number) for number in steps]
            builder = _Builder(container, numbers, group.strip("/"))
            builder.add_arrays(manager, dropped)
            builder.add_step_attrs()
        dataset: xr.Dataset = xr.decode_cf(
            xr.Dataset(builder.variables, builder.coords, builder.attrs),
            concat_characters=False,
            mask_and_scale=mask_and_scale,
            decode_times=decode_times,
            decode_timedelta=decode_timedelta,
            decode_coords=decode_coords,
            drop_variables=dropped,
        )
        dataset.set_close(manager.close)
        return dataset
