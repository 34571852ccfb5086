"""The library's statuses as exceptions. Most are also the built-in one that a caller expects."""

import errno

from ._c import Status, lib


class Error(Exception):
    """The base of ckpt's exceptions. `status` is the C library's name for the failure."""

    status = "CKPT_EARG"

    # KeyError would quote the message, and OSError put a number before it.
    __str__ = Exception.__str__


class NotFoundError(Error, KeyError):
    """There is no such step or entry."""

    status = "CKPT_ENOENT"


class NoFileError(Error, FileNotFoundError):
    """There is no such container, directory or file."""

    status = "CKPT_ENOENT"
    errno = errno.ENOENT


class ExistsError(Error, FileExistsError):
    """The container, step number or entry name is taken."""

    status = "CKPT_EEXIST"
    errno = errno.EEXIST


class ArgumentError(Error, ValueError):
    """An argument or option is bad, or calls came in the wrong order."""


class MismatchError(Error, ValueError):
    """Ranks disagree, or the type or shape asked for is not the stored one."""

    status = "CKPT_EMISMATCH"


class TilingError(Error, ValueError):
    """An array's blocks overlap or leave a hole."""

    status = "CKPT_ETILING"


class LimitError(Error, ValueError):
    """An argument is past a documented limit."""

    status = "CKPT_ELIMIT"


class CorruptError(Error, OSError):
    """The file is damaged, or is not a container."""

    status = "CKPT_ECORRUPT"


class VersionError(Error, OSError):
    """The container uses a format feature or codec that this build lacks."""

    status = "CKPT_EVERSION"


class StaleError(Error, OSError):
    """A writer removed or replaced the step while it was in use."""

    status = "CKPT_ESTALE"
    errno = errno.ESTALE


class BusyError(Error, BlockingIOError):
    """Another job is writing the container."""

    status = "CKPT_EBUSY"
    errno = errno.EAGAIN


class NoSpaceError(Error, OSError):
    """The file system or quota is full."""

    status = "CKPT_ENOSPC"
    errno = errno.ENOSPC


class StorageError(Error, OSError):
    """Storage or MPI failed."""

    status = "CKPT_EIO"


class NoMemoryError(Error, MemoryError):
    """The library ran out of memory."""

    status = "CKPT_ENOMEM"


class RejectedError(Error, RuntimeError):
    """The program rejected a step. Raise it in a restart to be offered an older checkpoint."""

    status = "CKPT_EREJECTED"


class AbortedError(Error, RuntimeError):
    """Another rank raised an exception, which the message describes."""


class RestartWarning(UserWarning):
    """A restart passed over a checkpoint."""


_CLASSES = {
    Status[kind.status.removeprefix("CKPT_")].value: kind
    for kind in Error.__subclasses__()
    if kind not in (NoFileError, AbortedError)
}


def last_message() -> str:
    message: bytes = lib.ckpt_last_error()
    return message.decode(errors="backslashreplace")


def failure(status: int, missing: type[Error] = NotFoundError) -> Error:
    """The exception for a call that has just failed on this thread."""
    return (missing if status == Status.ENOENT else _CLASSES[status])(last_message())


def check(status: int, missing: type[Error] = NotFoundError) -> None:
    if status:
        raise failure(status, missing)


def to_status(error: BaseException) -> int:
    """Makes `error` the library's last error on this thread, and gives its status."""
    message = f"{type(error).__name__}: {error}"
    lib.ckpt_set_last_error(message.encode(errors="backslashreplace"))
    return Status[error.status.removeprefix("CKPT_")] if isinstance(error, Error) else Status.EARG
