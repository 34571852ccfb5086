"""An open ckpt_container: its lock, its readers, and how its ranks stay in step.

Invariant: every collective call begins with a rendezvous, which is one small reduction. A rank that
an exception takes out of a `with` block joins one too. Whatever call the others have reached, they
learn of the exception there, and all ranks end that block's scope at once. So no rank waits in a
call that another has skipped.
"""

import os
import sys
import threading
import traceback
import warnings
import zlib
from collections.abc import Callable
from ctypes import c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

from . import _c
from ._c import Status, lib
from ._errors import (
    AbortedError,
    ArgumentError,
    Error,
    MismatchError,
    NoFileError,
    NotFoundError,
    check,
    failure,
    last_message,
    to_status,
)

if TYPE_CHECKING:
    from ._transport import Transport

# A step's reader holds a cache of index pages and, in a series, an open file.
MOST_PEEKS = 8
PATIENCE_SECONDS = 10.0


class Scope:
    """A container, writer or reader, which all ranks open and end together.

    `end` takes its pointer and whether all went well. `fail` has it remember a status.
    """

    def __init__(
        self, what: str, end: Callable[[c_void_p, bool], int], fail: Callable[..., int] | None
    ) -> None:
        self.what = what
        self.end = end
        self.fail = fail
        self.pointer = c_void_p()
        self.borrowed: list[object] = []  # memory that the library points into
        self.outcome: Error | None = None  # once it has ended, and the same on all ranks

    def get(self) -> c_void_p:
        if not self.pointer:
            raise self.outcome or ArgumentError(f"{self.what} is closed")
        return self.pointer


class Handle:
    """Hold `lock` for any use of a pointer, since the library runs without the GIL."""

    def __init__(self, name: str, transport: "Transport | None") -> None:
        self.lock = threading.RLock()
        self.transport = transport
        self.container = Scope(name, self._close, None)
        self.is_parallel = transport is not None and transport.for_c.size > 1
        self._scopes = [self.container]  # those that are open, oldest first
        self._peeks: dict[object, c_void_p] = {}  # least recently used first
        self._process = os.getpid()

    def open(self, path: bytes, mode: int, options: bytes) -> None:
        arguments = path, mode, options, self.container.pointer
        if not self.transport:
            check(lib.ckpt_open_serial(*arguments), NoFileError)
        elif status := lib.ckpt_open_with(self.transport.for_c, *arguments):
            self.transport.free()
            raise self.transport.error or failure(status, NoFileError)

    def _close(self, pointer: c_void_p, _valid: bool) -> int:
        self._end_peeks()
        status: int = lib.ckpt_close(pointer)
        if self.transport:
            self.transport.free()
        return status

    def finalise(self) -> None:
        """Closes the container, unless that takes other ranks, or this is a forked child."""
        if not self.container.pointer or self._process != os.getpid():
            return
        if self.is_parallel:
            message = f"{self.container.what} was not closed"
            warnings.warn(message, ResourceWarning, stacklevel=1)
            return
        self.transport = None
        self.end(self.container)

    # ---- Local readers ----

    def peek(self, owner: object, number: int) -> tuple[c_void_p, bool]:
        """The reader that `owner` has of a step, and whether it has just been opened."""
        pointer = self._peeks.pop(owner, None)
        is_new = pointer is None
        if pointer is None:
            if len(self._peeks) == MOST_PEEKS:
                self.end_peek(next(iter(self._peeks)))
            pointer = c_void_p()
            check(lib.ckpt_peek(self.container.get(), number, pointer))
        self._peeks[owner] = pointer
        return pointer, is_new

    def end_peek(self, owner: object) -> None:
        lib.ckpt_end_peek(self._peeks.pop(owner))

    def _end_peeks(self) -> None:
        while self._peeks:
            self.end_peek(next(iter(self._peeks)))

    # ---- Collective calls ----

    def call(
        self, scope: Scope, function: Any, *arguments: object, missing: type[Error] = NotFoundError
    ) -> None:
        with self.lock:
            pointer = scope.get()
            # A reader would hold on to the file of a step that this call removes.
            self._end_peeks()
            self._rendezvous(function.__name__)
            status = function(pointer, *arguments)
            self._check_transport()
            check(status, missing)

    def begin(self, scope: Scope, function: Any, *arguments: object) -> None:
        """As call() on the container, for a function whose last argument takes a new pointer."""
        with self.lock:
            try:
                self.call(self.container, function, *arguments, scope.pointer)
            finally:
                if scope.pointer:
                    self._scopes.append(scope)

    def end(self, scope: Scope, error: BaseException | None = None) -> None:
        """Ends a scope, unless it has ended. `error` is on its way out of it, on this rank."""
        with self.lock:
            if error is not None:
                if scope.pointer:
                    self._leave(scope, error)
                return
            if scope.pointer:
                self._rendezvous(f"the end of scope {self._scopes.index(scope)}")
                inner = self._scopes[1:] if scope is self.container else []
                for forgotten in reversed(inner):
                    self._end(forgotten, False)
                self._end(scope, True)
                self._check_transport()
                for forgotten in inner:
                    message = f"{forgotten.what} was still open at the close, and came to nothing"
                    warnings.warn(message, RuntimeWarning, stacklevel=3)
            if scope.outcome:
                raise scope.outcome

    def _end(self, scope: Scope, valid: bool) -> None:
        self._scopes.remove(scope)
        pointer, scope.pointer = scope.pointer, c_void_p()
        if status := scope.end(pointer, valid):
            scope.outcome = failure(status)
        scope.borrowed.clear()

    def _check_transport(self) -> None:
        if self.transport and self.transport.error:
            error, self.transport.error = self.transport.error, None
            raise error

    # ---- The rendezvous ----

    def _rendezvous(self, purpose: str) -> None:
        if not self.is_parallel:
            return
        mark = zlib.crc32(purpose.encode())
        leaving, highest, lowest = self._maxima(0, mark, 2**32 - mark)
        if leaving:
            raise self._abandon(leaving, None)
        if highest + lowest != 2**32:
            raise MismatchError(
                f"{self.container.what}: the ranks made different collective calls; this one "
                f"reached {purpose}"
            )

    def _leave(self, scope: Scope, error: BaseException) -> None:
        leaving = len(self._scopes) - self._scopes.index(scope)
        if self.is_parallel:
            # The others may be waiting for this rank in the program's own MPI calls. The job then
            # hangs, and the exception would never be seen.
            alarm = threading.Timer(PATIENCE_SECONDS, self._report_waiting, [error])
            alarm.start()
            try:
                leaving = self._maxima(leaving, 0, 0)[0]
            finally:
                alarm.cancel()
        self._abandon(leaving, error)
        # Such as the failure of a background commit, which nothing else would report.
        if scope is self.container and scope.outcome:
            warnings.warn(str(scope.outcome), RuntimeWarning, stacklevel=4)

    def _report_waiting(self, error: BaseException) -> None:
        report = "".join(traceback.format_exception(error))
        print(
            f"{self.container.what}: a rank is waiting for the others after this:\n{report}",
            file=sys.stderr,
            flush=True,
        )

    def _maxima(self, *own: int) -> list[int]:
        assert self.transport
        self.transport.check_running()
        values = (c_uint64 * len(own))(*own)
        ranks = lib.ckpt_ranks_of(self.container.pointer)
        if lib.ckpt_reduce(ranks, Status.OK, values, len(own), _c.MAXIMUM):
            # No other rank can be reached, so every call returns at once, and all is left.
            return [len(self._scopes), 0, 0]
        return list(values)

    def _abandon(self, count: int, error: BaseException | None) -> Error:
        """Ends the last `count` scopes. Gives the exception for a rank that has no `error`."""
        own = Status.OK if error is None else to_status(error)
        status = lib.ckpt_agree(lib.ckpt_ranks_of(self.container.pointer), own)
        message = last_message()
        # Only these two tell a restart to try an older checkpoint.
        is_verdict = status in (Status.ECORRUPT, Status.EREJECTED)
        agreed = failure(status) if is_verdict else AbortedError(message)
        for scope in self._scopes[-count:][::-1]:
            if scope.fail:
                lib.ckpt_set_last_error(message.encode())
                scope.fail(scope.pointer, status)
            self._end(scope, False)
        self._check_transport()
        return agreed
