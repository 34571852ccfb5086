"""Makes the library's MPI calls through mpi4py, so that one build serves every MPI."""

from collections.abc import Generator
from typing import Any

from mpi4py import MPI

from . import _c
from ._errors import ArgumentError

_OPERATIONS = {_c.SUM: MPI.SUM, _c.MAXIMUM: MPI.MAX}


class Transport:
    """A duplicate of a communicator. After an `error`, which the caller raises, all calls fail."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        if not isinstance(comm, MPI.Intracomm):
            raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
        self.check_running()
        if comm == MPI.COMM_NULL:
            raise ArgumentError("the communicator is null")
        self.error: BaseException | None = None
        self._channels: dict[int, MPI.Comm] = {0: comm.Dup()}
        self._requests: dict[tuple[int, int], MPI.Request] = {}
        server = self._serve()
        next(server)
        self.for_c = _c.Transport(comm.rank, comm.size, _c.Perform(server.send))

    @staticmethod
    def check_running() -> None:
        if not MPI.Is_initialized() or MPI.Is_finalized():
            raise ArgumentError("MPI is not running; close a container before MPI.Finalize()")

    def free(self) -> None:
        while self._channels and not MPI.Is_finalized():
            self._channels.popitem()[1].Free()

    def _serve(self) -> Generator[bool, Any, None]:
        # A signal's handler may raise on the entry to a function, before any `try` in it. ctypes
        # would swallow that, and return rubbish to C. A generator resumes inside its `try`.
        try:
            while True:
                self._perform((yield True).contents)
        except GeneratorExit:
            return
        except BaseException as error:
            self.error = error
        while True:
            yield False

    def _perform(self, call: _c.Call) -> None:
        kind = call.kind
        if kind in (_c.CALL_SPLIT, _c.CALL_SPLIT_BY_NODE):
            self._split(call)
            return
        if kind == _c.CALL_TEST:
            call.done = self._requests[call.channel, call.request].Test()
            return
        comm, data = self._channels[call.channel], MPI.buffer.fromaddress(call.data or 0, call.size)
        if kind == _c.CALL_RECEIVE:
            status = MPI.Status()
            message = comm.Improbe(MPI.ANY_SOURCE if call.peer < 0 else call.peer, call.tag, status)
            if message is not None:
                message.Recv((data, MPI.BYTE))
                call.done, call.peer, call.size = True, status.source, status.Get_count()
        elif kind == _c.CALL_SEND:
            request = comm.Issend((data, MPI.BYTE), call.peer, call.tag)
            self._requests[call.channel, call.request] = request
        elif kind == _c.CALL_BARRIER:
            self._requests[call.channel, call.request] = comm.Ibarrier()
        elif kind == _c.CALL_BROADCAST:
            comm.Bcast((data, MPI.BYTE), call.peer)
        elif kind == _c.CALL_REDUCE:
            comm.Allreduce(MPI.IN_PLACE, (data, MPI.UINT64_T), _OPERATIONS[call.how])
        elif kind == _c.CALL_SCAN:
            MPI.Intracomm(comm).Exscan(MPI.IN_PLACE, (data, MPI.UINT64_T), _OPERATIONS[call.how])
        else:
            raise NotImplementedError(f"the library asked for a call of unknown kind {kind}")

    def _split(self, call: _c.Call) -> None:
        whole = self._channels[0]
        if call.kind == _c.CALL_SPLIT_BY_NODE:
            part = whole.Split_type(MPI.COMM_TYPE_SHARED, whole.rank)
        else:
            part = whole.Split(MPI.UNDEFINED if call.tag < 0 else call.tag, whole.rank)
        if part != MPI.COMM_NULL:
            self._channels[call.channel] = part
            call.peer, call.size = part.rank, part.size
