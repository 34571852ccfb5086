"""Opening a container, and what is done to it as a whole."""

import contextlib
import os
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import POINTER, c_bool, c_char_p, c_int64, c_size_t, sizeof, string_at
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._c import Status, lib
from ._errors import (
    ArgumentError,
    CorruptError,
    Error,
    LimitError,
    NotFoundError,
    RejectedError,
    RestartWarning,
    StaleError,
    check,
)
from ._handle import Handle
from ._history import read_history
from ._reader import Reader
from ._step import Step
from ._values import Path, bits, decode, encode_path, options_text, step_number
from ._writer import Writer

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

_MODES = {"r": _c.READ, "x": _c.CREATE, "w": _c.OVERWRITE, "a": _c.APPEND}

_STEP_FIELDS = np.dtype(
    {
        "names": ["serial", "time_ns", "number"],
        "formats": ["u8", "i8", "i8"],
        "offsets": [_c.Step.serial.offset, _c.Step.time_ns.offset, _c.Step.number.offset],
        "itemsize": sizeof(_c.Step),
    }
)


def open(
    path: Path,
    mode: Literal["r", "x", "w", "a"] = "r",
    comm: "Intracomm | None" = None,
    options: str = "",
    **more_options: object,
) -> "Container":
    """Opens a container, or a series if the file's name holds %T.

    mode: "r" reads, "x" creates, "w" starts empty, and "a" appends or creates. All can read.
    comm: an mpi4py communicator, whose ranks all make this call; None for this process alone.
    Options are those of the C library, as keywords (keep=2, sync=False) or as its text.
    """
    return Container(path, mode, comm, options, more_options)


class Container(Mapping[int, Step]):
    """A mapping from step numbers to steps, from ckpt.open().

    Methods are local unless they say that they are collective. Threads may share a container, and
    take turns in it.
    """

    def __init__(
        self,
        path: Path,
        mode: str,
        comm: "Intracomm | None",
        options: str,
        more_options: Mapping[str, object],
    ) -> None:
        transport = None
        if comm is not None:
            from ._transport import Transport

            transport = Transport(comm)
        self._handle = Handle(str(path), transport)
        try:
            if mode not in _MODES:
                raise ArgumentError(f"the mode is {mode!r}, but must be 'r', 'x', 'w' or 'a'")
            name, settings = encode_path(path), options_text(options, more_options)
            self._location = name if os.path.isabs(name) else os.path.join(os.getcwdb(), name)
        except Exception:
            # The other ranks are in the library's open, which fails on all if one has no path.
            with contextlib.suppress(Error):
                self._handle.open(b"", _c.READ, b"")
            raise
        self.path = os.fsdecode(path)
        self.mode = mode
        self.refused: list[str] = []
        """Why restart() passed over each checkpoint that it did."""
        self._rank = 0 if comm is None else comm.rank
        weakref.finalize(self, self._handle.finalise)
        self._handle.open(name, _MODES[mode], settings)

    def close(self) -> None:
        """Collective. Waits for a background commit, and raises if that failed."""
        self._handle.end(self._handle.container)

    @property
    def closed(self) -> bool:
        return not self._handle.container.pointer

    def __enter__(self) -> "Container":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        self._handle.end(self._handle.container, error)

    # A Mapping would compare the contents.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        """The copy is open for reading, and in its own process alone."""
        return open, (self._location,)

    def __repr__(self) -> str:
        title = f"<ckpt.Container {self.path!r}"
        if self.closed:
            return f"{title}: closed>"
        try:
            steps, current = self.steps, self.current
        except OSError as error:
            return f"{title}: {error}>"
        shown = [*steps[:3], "...", *steps[-3:]] if len(steps) > 7 else steps
        return (
            f"{title}, mode {self.mode!r}: {len(steps)} step{'s' * (len(steps) != 1)} "
            f"[{', '.join(map(str, shown))}]{f', current {current}' * (current is not None)}>"
        )

    def _local(self, function: Any, *arguments: object) -> int:
        with self._handle.lock:
            return int(function(self._handle.container.get(), *arguments))

    def _collective(self, function: Any, *arguments: object) -> None:
        self._handle.call(self._handle.container, function, *arguments)

    # ---- Looking ----

    def _list(self) -> NDArray[np.void]:
        steps, count = POINTER(_c.Step)(), c_size_t()
        with self._handle.lock:
            check(self._local(lib.ckpt_list_steps, steps, count))
            return np.frombuffer(string_at(steps, count.value * sizeof(_c.Step)), _STEP_FIELDS)

    @property
    def steps(self) -> list[int]:
        """The step numbers, ascending."""
        numbers: list[int] = self._list()["number"].tolist()
        return numbers

    @property
    def current(self) -> int | None:
        """The number of the checkpoint that a restart tries first."""
        number = c_int64()
        status = self._local(lib.ckpt_get_current, number)
        if status == Status.ENOENT:
            return None
        check(status)
        return number.value

    def __iter__(self) -> Iterator[int]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self._list())

    @staticmethod
    def _key(number: Any) -> int:
        try:
            return step_number(number)
        except (TypeError, LimitError):
            raise NotFoundError(f"{number!r} is not a step number, as in f[100]['u']") from None

    def __contains__(self, number: object) -> bool:
        try:
            check(self._local(lib.ckpt_find_step, self._key(number), _c.Step()))
        except NotFoundError:
            return False
        return True

    def __getitem__(self, number: SupportsIndex) -> Step:
        with self._handle.lock:
            owner = object()
            reader, _ = self._handle.peek(owner, self._key(number))
            return Step(self, lib.ckpt_reader_step(reader).contents, owner)

    def history(
        self, name: str, key: Any = ..., *, steps: Iterable[SupportsIndex] | None = None
    ) -> NDArray[Any]:
        """`self[step][name][key]` for each of `steps`, or for all, stacked along a first axis."""
        numbers = self.steps if steps is None else [*map(self._key, steps)]
        return read_history(self, numbers, name, key)

    def verify(self, *numbers: SupportsIndex) -> None:
        """Checks every byte of these steps, or of the whole container. Raises CorruptError."""
        if not numbers:
            check(self._local(lib.ckpt_verify_records, None))
        for number in numbers or self.steps:
            check(self._local(lib.ckpt_verify_step, step_number(number), None))

    # ---- Following another job ----

    def refresh(self) -> bool:
        """Collective. Sees newer commits, and tells whether a writer has the container open."""
        is_active = c_bool()
        self._collective(lib.ckpt_refresh, is_active)
        return is_active.value

    def follow(self, interval: float = 0.2) -> Iterator[Step]:
        """Collective. Yields the steps in the order of their commits, until no job is writing.

        It looks for new ones every `interval` seconds, and misses those that come and go between.
        """
        seen: set[tuple[int, int, int]] = set()
        while True:
            is_active = self.refresh()
            present = set(self._list().tolist())
            for serial, _, number in sorted(present - seen):
                try:
                    step = self[number]
                except (NotFoundError, StaleError):
                    continue
                # Otherwise it has been replaced since the listing, and comes in a later round.
                if step.serial == serial:
                    yield step
            seen = present
            if not is_active:
                return
            time.sleep(interval)

    # ---- Writing ----

    def begin(
        self,
        number: SupportsIndex,
        label: str = "",
        *,
        checkpoint: bool = True,
        output: bool = False,
        pinned: bool = False,
        replace: bool = False,
        background: bool = False,
    ) -> Writer:
        """Collective. Starts a step.

        checkpoint: it is offered for restart.
        output, pinned: the option `keep` never removes it.
        replace: it takes the place of a step of this number, once it commits.
        background: the commit returns once the data is copied; wait() gives the outcome.
        """
        flags = bits(checkpoint=checkpoint, output=output, pinned=pinned, replace=replace)
        return Writer(self, step_number(number), label, flags, background)

    def wait(self) -> None:
        """Collective. Completes the background commit, if there is one."""
        self._collective(lib.ckpt_wait)

    def test(self) -> bool:
        """Collective. Completes the background commit if that takes no waiting, and says so."""
        is_done = c_bool()
        self._collective(lib.ckpt_test, is_done)
        return is_done.value

    def due(self) -> tuple[bool, bool]:
        """Collective. Whether to checkpoint now, and whether to stop after that.

        The options `every`, `mtbf`, `signal` and `walltime` decide. Call it at every time step.
        """
        checkpoint, stop = c_bool(), c_bool()
        self._collective(lib.ckpt_due, checkpoint, stop)
        return checkpoint.value, stop.value

    def drain(self) -> None:
        """Collective. Copies the newest checkpoint, and all output, from `local_dir` to storage."""
        self._collective(lib.ckpt_drain)

    @property
    def bypassed(self) -> str | None:
        """Why the last step that could not use `local_dir` could not; None if there was none."""
        why = c_char_p()
        with self._handle.lock:
            return decode(why.value or b"") if self._local(lib.ckpt_bypassed, why) else None

    # ---- Restarting ----

    def restart(self, load: Callable[[Reader], object]) -> Step | None:
        """Collective. Calls `load` on the current checkpoint, and gives that step.

        If it is damaged, or `load` raises RejectedError on any rank, the next older one is tried,
        and rank 0 gets a RestartWarning. Any other exception ends the restart. The result is None
        only if there is no checkpoint at all; if none is good, this raises.
        """
        known = len(self.refused)
        while True:
            try:
                reader = Reader(self, lib.ckpt_restart)
            except NotFoundError:
                return None
            finally:
                self._note_refusals()
            try:
                with reader:
                    load(reader)
                break
            except Exception:
                # The outcome is the same on all ranks, whereas the exception is this one's own.
                if not isinstance(reader._scope.outcome, CorruptError | RejectedError):
                    raise
            self._note_refusals()
        for why in self.refused[known:] if self._rank == 0 else ():
            message = f"{self.path}: restarted from step {reader.number}, passing over {why}"
            warnings.warn(message, RestartWarning, stacklevel=2)
        return reader

    def _note_refusals(self) -> None:
        why = c_char_p()
        with self._handle.lock:
            new = 0 if self.closed else self._local(lib.ckpt_refused, why) - len(self.refused)
            if new > 0:
                # The library keeps only the latest reason.
                self.refused += ["a step whose record is damaged"] * (new - 1)
                self.refused.append(decode(why.value or b""))

    def select(self, number: SupportsIndex) -> Reader:
        """Collective. Opens any step on all ranks, for a `with` block, as a restart from it."""
        return Reader(self, lib.ckpt_select, step_number(number))

    # ---- Editing: each is atomic under a crash ----

    def drop(self, *numbers: SupportsIndex) -> None:
        """Collective. Removes these steps, or none if one is absent."""
        values = (c_int64 * len(numbers))(*map(step_number, numbers))
        self._collective(lib.ckpt_drop_steps, values, len(values))

    def __delitem__(self, number: SupportsIndex) -> None:
        self.drop(number)

    def truncate(self, last_kept: SupportsIndex) -> None:
        """Collective. Removes every step with a greater number."""
        self._collective(lib.ckpt_truncate, step_number(last_kept))

    def set_current(self, number: SupportsIndex) -> None:
        """Collective. Makes a checkpoint the one that a restart tries first."""
        self._collective(lib.ckpt_set_current, step_number(number))

    def mark_failed(self, number: SupportsIndex) -> None:
        """Collective. Keeps a step from being offered for restart."""
        self._collective(lib.ckpt_mark_failed, step_number(number))

    def pin(self, number: SupportsIndex, pinned: bool = True) -> None:
        """Collective. Exempts a step from the option `keep`, or ends that."""
        self._collective(lib.ckpt_pin, step_number(number), pinned)

    def compact(self) -> None:
        """Collective. Rewrites the container without its free space."""
        self._collective(lib.ckpt_compact, _c.Meter())

    def repair(self) -> None:
        """Collective. Mends what parity can give back. Raises CorruptError if anything is lost."""
        self._collective(lib.ckpt_repair, None)
