"""Read, write and edit ckpt containers, alone or on an mpi4py communicator.

with ckpt.open("run.ckpt") as f:
    plane = f[f.steps[-1]]["fields/u"][10, :, ::2]
"""

from ._c import lib as _lib
from ._container import Container, open
from ._errors import (
    AbortedError,
    ArgumentError,
    BusyError,
    CorruptError,
    Error,
    ExistsError,
    LimitError,
    MismatchError,
    NoFileError,
    NoMemoryError,
    NoSpaceError,
    NotFoundError,
    RejectedError,
    RestartWarning,
    StaleError,
    StorageError,
    TilingError,
    VersionError,
)
from ._reader import Reader
from ._step import Array, Block, File, Group, Step
from ._writer import Writer

__version__: str = _lib.ckpt_version().decode()

__all__ = [
    "AbortedError",
    "ArgumentError",
    "Array",
    "Block",
    "BusyError",
    "Container",
    "CorruptError",
    "Error",
    "ExistsError",
    "File",
    "Group",
    "LimitError",
    "MismatchError",
    "NoFileError",
    "NoMemoryError",
    "NoSpaceError",
    "NotFoundError",
    "Reader",
    "RejectedError",
    "RestartWarning",
    "StaleError",
    "Step",
    "StorageError",
    "TilingError",
    "VersionError",
    "Writer",
    "open",
]

# Tracebacks, pickles and help() show these by the names that users know.
for _name in __all__:
    globals()[_name].__module__ = __name__
